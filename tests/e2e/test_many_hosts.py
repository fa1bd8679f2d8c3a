"""Reports are whole on hundreds of hosts."""

import pytest

from rehearsal import DOZES, rehearse

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("heavy")]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize("hosts, with_mpi", [(200, False), (60, True)], ids=["200", "60-mpi"])
def test_snapshot_watchdog_and_crash(cluster, build, launcher, hosts, with_mpi):
    machine = cluster(hosts=hosts, slurm=launcher == "srun")
    program = build(DOZES, "-DWITH_MPI") if with_mpi else build(DOZES, compiler="gcc")
    launch = {"srun": ["srun", "-K", f"--mpi={'pmix' if with_mpi else 'none'}", f"-N{hosts}"],
              "mpirun": ["mpirun", "-H", machine.hosts.replace(":2", ""), "-np", hosts]}[launcher]
    # The timeout must outlast MPI_Init, which is slow with all these ranks on one machine.
    rehearse(machine, lambda **settings: machine.start("atp-run", *launch, program, **settings),
             hosts, hosts, hang_timeout=60 if with_mpi else 10)
