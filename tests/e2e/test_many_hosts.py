"""Reports are whole on hundreds of hosts."""

import pytest

from jobs import line_of, snapshot
from machines import Report

DOZES = "programs/sites/dozes.c"

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("heavy")]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize("hosts, with_mpi", [(200, False), (60, True)], ids=["200", "60-mpi"])
def test_snapshot_watchdog_and_crash(cluster, build, launcher, hosts, with_mpi):
    machine = cluster(hosts=hosts, slurm=launcher == "srun")
    program = build(DOZES, "-DWITH_MPI") if with_mpi else build(DOZES, compiler="gcc")
    launch = {"srun": ["srun", "-K", f"--mpi={'pmix' if with_mpi else 'none'}", f"-N{hosts}"],
              "mpirun": ["mpirun", "-H", machine.hosts.replace(":2", ""), "-np", hosts]}[launcher]

    def assert_whole(report, trigger):
        assert (report["trigger"], report["missing"]) == (trigger, "")
        assert len(report["hosts"]) == hosts and report.within("main") == set(range(hosts))

    job = machine.start("atp-run", "--hang-timeout=10", *launch, program).until("ready", hosts)
    assert_whole(snapshot(machine, "--samples=1"), "request")
    (machine.work / "hang").touch()
    assert job.wait() != 0 and job.err.count("ATP now aborts the job.") == 1
    watchdogs = machine.report()
    assert_whole(watchdogs, "timeout")
    machine.assert_tidy()

    job = machine.start("atp-run", *launch, program).until("ready", hosts)
    (machine.work / f"crash.{hosts - 2}").touch()
    assert job.wait() != 0 and job.err.count("ATP:") == 1
    (directory,) = set(machine.reports()) - {watchdogs.directory}
    report = Report(directory)
    assert_whole(report, "crash")
    assert report.at(*line_of(DOZES, "crash")) == report.suspects == {hosts - 2}
    machine.assert_tidy()
