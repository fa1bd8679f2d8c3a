"""A job is one job under launchers besides those of test_launchers.py, known to ATP or not.

Flux, PALS and PBS are stand-ins: a real launcher starts the ranks, and a shell replaces its
variables by theirs."""

import os
import re
from pathlib import Path

import pytest

from jobs import await_stall, line_of, snapshot
from machines import wait_for
from rehearsal import DOZES, rehearse

REMOTE_CONTROL = "programs/remote_control.c"
HYDRA = ["mpiexec.mpich", "-hosts", "n1:2,n2:1", "-n", 3]
OPEN_MPI = ["mpirun", "-H", "n1:2,n2:1", "-np", 3, "-x", "ATP_STATE_DIR", "-x", "ATP_OUTPUT_DIR"]
NOT_HYDRA = "unset MPI_LOCALRANKID MPI_LOCALNRANKS"
NOT_OPEN_MPI = "unset OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE"
# Stays between the launcher and a rank, and so hides which launcher that is.
GO_BETWEEN = ["/usr/bin/python3", "-S", "-c", """
import os, sys
status = os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:])
sys.exit(status) if status >= 0 else os.kill(os.getpid(), -status)"""]


def after(script):
    return ["sh", "-c", f'{script}; exec "$@"', "sh"]


# By the name that ATP should give the launcher.
STAND_INS = {
    "flux": [*HYDRA, *after(f"{NOT_HYDRA}; export FLUX_JOB_ID=ƒ3ETxsR9H FLUX_JOB_NNODES=2 "
                            "FLUX_TASK_RANK=$PMI_RANK FLUX_JOB_SIZE=$PMI_SIZE")],
    "pals": [*OPEN_MPI, *after(f"{NOT_OPEN_MPI}; export PALS_APID=6f1c PALS_RANKID=$PMIX_RANK")],
    "other-pmi": [*HYDRA, *after(NOT_HYDRA)],
    "other-pmix": [*OPEN_MPI, *after(NOT_OPEN_MPI)],
    "other": [*HYDRA, "-pmi-port"],  # only MPI knows the rank
}


def program_for(build, launch, source, *flags):
    compiler = "mpicc" if launch[0] == "mpirun" else "mpicc.mpich"
    return build(source, "-O1", *flags, compiler=compiler)


def assert_crash(machine, job, rank):
    assert job.wait() != 0
    report = machine.report()
    assert (report.suspects, report["missing"], report["job"]["size"]) == ({rank}, "", 3)
    assert report.at(*line_of(REMOTE_CONTROL, "crash")) == {rank}
    assert job.err.count("ATP:") == 1


@pytest.mark.parametrize("name", STAND_INS)
def test_crash_under_a_stand_in(cluster, build, name):
    machine, launch = cluster(hosts=2), STAND_INS[name]
    job = machine.start(*launch, "atp-run", "--log=log", program_for(build, launch, REMOTE_CONTROL),
                        "order").until(" pid ", 3)
    (machine.work / "order").write_text("crash 2\n")
    assert_crash(machine, job, 2)
    assert f"(launcher: {name})" in "".join(map(Path.read_text, machine.work.glob("log/*")))
    machine.assert_tidy()


@pytest.mark.parametrize("name", ["other-pmi", "other"])
def test_watchdog_ends_a_hang_under_an_unknown_launcher(cluster, build, name):
    machine, launch = cluster(hosts=2), STAND_INS[name]
    job = machine.start(*launch, "atp-run", "--hang-timeout=4",
                        program_for(build, launch, "programs/waits.c"), "sleeper")
    assert job.wait() != 0 and "ATP now aborts the job." in job.err
    assert (machine.report().suspects, machine.report()["missing"]) == ({1}, "")


def test_ranks_that_cannot_be_tied_are_spared_and_told_the_remedy(cluster, build):
    machine, launch = cluster(hosts=2), [*STAND_INS["other-pmi"], *GO_BETWEEN, "atp-run"]
    job = machine.start(*launch, "--hang-timeout=1", "--max-analysis-time=2",
                        program_for(build, launch, "programs/waits.c"), "one")
    job.until("ready", 3).until("The job goes on, since not all hosts answered")
    machine.go()
    assert job.wait() == 0 and job.err.count("Give all ranks the same ATP_JOB_KEY") == 1


def test_job_key_ties_them(cluster, build):
    machine, launch = cluster(hosts=2), [*STAND_INS["other-pmi"], *GO_BETWEEN, "atp-run"]
    (machine.work / "order").write_text("crash 2\n")
    job = machine.start(*launch, "--job-key=a", program_for(build, launch, REMOTE_CONTROL), "order")
    assert_crash(machine, job, 2)


def test_two_jobs_with_one_key_never_count_as_stalled(cluster, build):
    machine, launch = cluster(hosts=2), STAND_INS["other-pmi"]
    command = [*launch, "atp-run", "--job-key=a", program_for(build, launch, "programs/waits.c"),
               "sleeper"]
    machine.start(*command).until("ready", 3)
    await_stall(machine)
    machine.start(*command).until("ready", 3)
    (name,) = re.findall(r"(?m)^(\d+) +3 .*waits$", machine.run("atp-dump", "--list").out)
    assert snapshot(machine, "--samples=1", name)["idle_us"] == 0


def test_only_some_ranks_run_under_atp(cluster, build):
    machine, program = cluster(hosts=2), program_for(build, HYDRA, REMOTE_CONTROL)
    (machine.work / "order").write_text("finish\n")
    job = machine.run(*HYDRA[:3], "-pmi-port", "-n", 1, "atp-run", program, "order", ":",
                      "-n", 2, program, "order")
    machine.assert_tidy()
    assert "ATP" not in job.err and not machine.reports()


def test_pbs_job_names_the_launch(cluster, build):
    """Only the first host's ranks have PBS's variables, as when mpirun goes by ssh."""
    machine = cluster(hosts=2)
    machine.start("atp-run", *OPEN_MPI, program_for(build, OPEN_MPI, "programs/waits.c"), "one",
                  PBS_JOBID="4711.server").until("ready", 3)
    assert snapshot(machine, "4711")["missing"] == ""


def test_srun_with_pmi2(cluster, build):
    machine = cluster(hosts=2, slurm=True)
    (machine.work / "order").write_text("crash 2\n")
    job = machine.start("atp-run", "srun", "-K", "--mpi=pmi2", "-N2", "-n3",
                        program_for(build, HYDRA, REMOTE_CONTROL), "order")
    assert_crash(machine, job, 2)


def test_tasks_with_a_world_each_are_one_step(cluster, build):
    machine = cluster(hosts=2, slurm=True)
    job = machine.start("atp-run", "srun", "--mpi=none", "-N2", "-n3",
                        program_for(build, HYDRA, REMOTE_CONTROL), "order").until("rank 0 pid", 3)
    report = snapshot(machine)
    assert (report["job"]["id"], report["job"]["size"], report["missing"]) == ("1.0", 3, "")
    (machine.work / "order").write_text("finish\n")
    assert job.wait() == 0 and "ATP" not in job.err


def assert_spawned_job_is_listed(machine, job):
    def listing():
        text = machine.run("atp-dump", "--list").out
        return text.count("\n") == 3 and text
    job.until("ready", 5)
    listed = wait_for(listing, "both jobs to be listed")
    (parent,) = re.findall(r"(?m)^(\d+) +3 .*spawns$", listed)
    (child,) = re.findall(rf"(?m)^(\d+) +2 .*spawns \(spawned from {parent}\)$", listed)
    assert snapshot(machine, child)["missing"] == ""


def test_spawned_job_is_listed_with_its_parent(cluster, build):
    machine = cluster(hosts=2)
    assert_spawned_job_is_listed(machine, machine.start(
        "atp-run", "mpirun", "-H", "n1:3,n2:2", "-np", 3, build("programs/spawns.c")))


def test_oshrun(cluster, build):
    machine, source = cluster(hosts=2), "programs/shmem.c"
    job = machine.start("atp-run", "oshrun", *OPEN_MPI[1:], "-x", "UCX_TLS=tcp,self",
                        build(source, "-O0", compiler="oshcc")).until("ready", 3)
    machine.let_all_run()
    assert snapshot(machine).at(*line_of(source, "barrier")) == {0, 1}
    machine.go()
    assert job.wait() != 0
    report = machine.report()
    assert (report.at(*line_of(source, "crash")), report["missing"]) == ({2}, "")


class Packaged:
    """An MPI from conda-forge, which `tests/run --all` installs."""

    WAYS = {"intel": ("impi_rt", None),  # it has no compiler and no headers
            "mvapich": ("mvapich", "mpicc"),
            "mpich5": ("mpich", "mpicc"),
            "mpich5-abi": ("mpich", "mpicc_abi")}

    def __init__(self, way):
        package, self.compiler = self.WAYS[way]
        self.home = Path(os.environ.get("TEST_MPI_PACKAGES", "/none")) / package
        if not self.home.exists():
            pytest.skip(f"needs {package}, which tests/run --all installs with micromamba")

    def program(self, build, source, *flags):
        if self.compiler:
            return build(source, "-O1", *flags, "-cc=gcc", f"-Wl,-rpath,{self.home}/lib",
                         compiler=self.home / "bin" / self.compiler)
        return build(source, "-O1", *flags, "-I/usr/include/x86_64-linux-gnu/mpich",
                     f"-L{self.home}/lib", f"-Wl,-rpath,{self.home}/lib", "-lmpi", compiler="gcc")

    def start(self, machine, *command, **settings):
        return machine.start(
            "atp-run", self.home / "bin/mpiexec", "-hosts", "n1,n2", "-ppn", 2, "-n", 3, *command,
            I_MPI_HYDRA_BOOTSTRAP="rsh", I_MPI_HYDRA_BOOTSTRAP_EXEC=machine.env["ATP_RSH"],
            I_MPI_FABRICS="ofi", FI_PROVIDER="tcp", UCX_TLS="tcp,self", **settings,
            **({} if self.compiler else {"FI_PROVIDER_PATH": self.home / "lib"}))


@pytest.mark.slow
@pytest.mark.parametrize("way", Packaged.WAYS)
def test_two_jobs_on_the_same_hosts_are_two_jobs(cluster, build, way):
    mpi, machine = Packaged(way), cluster(hosts=2)
    program = mpi.program(build, REMOTE_CONTROL)
    healthy = mpi.start(machine, program, "first").until(" pid ", 3)
    crashing = mpi.start(machine, program, "second").until(" pid ", 3)
    assert len(re.findall(r"(?m)^\d+ +3 ", machine.run("atp-dump", "--list").out)) == 2
    (machine.work / "second").write_text("crash 2\n")
    assert_crash(machine, crashing, 2)
    (machine.work / "first").write_text("finish\n")
    assert healthy.wait() == 0 and "ATP" not in healthy.err
    machine.assert_tidy()


@pytest.mark.slow
@pytest.mark.parametrize("way", Packaged.WAYS)
def test_hang(cluster, build, way):
    mpi, machine = Packaged(way), cluster(hosts=2)
    mpi.start(machine, mpi.program(build, "programs/waits.c"), "sleeper").until("ready", 3)
    has_recorder = way != "mpich5-abi"
    machine.let_all_run()
    if has_recorder:
        await_stall(machine)
    report = snapshot(machine)
    assert (report.suspects, report["missing"], report.proven) == ({1}, "", has_recorder)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["intel", "mpich5"])
def test_job_spawned_by_hydra(cluster, build, way):
    mpi, machine = Packaged(way), cluster(hosts=2)
    program = mpi.program(build, "programs/spawns.c")
    assert_spawned_job_is_listed(machine, mpi.start(machine, program))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["intel", "mvapich", "mpich5"])
def test_all_reports_under_a_packaged_mpi(cluster, build, way):
    mpi, machine = Packaged(way), cluster(hosts=2)
    program = mpi.program(build, DOZES, "-DWITH_MPI")
    rehearse(machine, lambda **settings: mpi.start(machine, program, **settings), 3, 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["flux", "pals", "other-pmi", "pbs", "oshrun"])
def test_all_reports_under_a_stand_in_or_oshrun(cluster, build, name):
    machine, launch = cluster(hosts=2), STAND_INS.get(name, OPEN_MPI)
    program = program_for(build, launch, DOZES, "-DWITH_MPI")
    before = {"pbs": ["env", "PBS_JOBID=4711.server", "atp-run", *launch],
              "oshrun": ["atp-run", "oshrun", *launch[1:]]}.get(name, [*launch, "atp-run"])
    rehearse(machine, lambda **settings: machine.start(*before, program, **settings), 3, 2)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["pmi2", "heterogeneous"])
def test_all_reports_under_srun(cluster, build, layout):
    machine = cluster(hosts=2, slurm=True)
    program = program_for(build, HYDRA, DOZES, *["-DWITH_MPI"] * (layout == "pmi2"))
    words = {"pmi2": ["--mpi=pmi2", "-N2", "-n3", program],
             "heterogeneous": ["--mpi=none", "-N1", "-n2", program, ":", "-N1", program]}[layout]
    rehearse(machine, lambda **settings: machine.start("atp-run", "srun", "-K", *words, **settings),
             3, 2)
