"""A job ends as it should although ATP is a PMIx client, and ends when the user asks for that."""

import re

import pytest

from jobs import Launcher, await_stall, waiting
from machines import read, wait_for

HANGS = "the launcher has not ended the job"
LISTENS = "listening for requests through PMIx"
IN_SCRIPT = ["sh", "-c", '"$@" & echo launcher $!; wait $!; echo status $?', "sh"]


def log(machine):
    return "".join(read(path) for path in machine.work.glob("log/*"))


def unwritable(machine):
    (machine.work / "file").touch()
    return machine.work / "file"


def await_polls(machine, agent):
    """An idle agent wakes only to poll, and to read its ranks' counters."""
    def wakeups():
        return int(re.search(r"\nvoluntary\w+:\s(\d+)", read(machine.proc / f"{agent}/status"))[1])
    before = wakeups()
    wait_for(lambda: wakeups() > before + 8, "the agent to poll")
    machine.let_all_run()


def test_rank_waits_for_a_late_answer_of_pmix(cluster, build):
    """The other host's daemon is stopped, and MPI_Finalize is told not to wait for that host."""
    machine = cluster(hosts=2)
    job = machine.start("atp-run", "--log=log", "mpirun", "-H", "n1,n2",
                        build("programs/waits.c", "-O1"), "await_go",
                        ATP_STATE_DIR=unwritable(machine),
                        OMPI_MCA_async_mpi_finalize=1).until("ready", 2)
    wait_for(lambda: log(machine).count(LISTENS) == 2, "listeners")
    daemon = int(read(machine.proc / str(job.rank_pid(1)) / "stat").split()[3])
    machine.stop(daemon)
    await_polls(machine, *machine.on_host("atp-agent", "n1"))
    first = job.rank_pid(0)
    machine.go()
    wait_for(lambda: "waiting for an answer of PMIx" in log(machine)
             or not machine.process_state(first), "rank 0 to wait or leave")
    has_waited = bool(machine.process_state(first))
    machine.kill("CONT", daemon)
    assert job.wait() == 0
    assert re.sub(r".*Forwarding signal 18.*\n", "", job.err) == "" and has_waited


def ranks_have_ended(machine, pids):
    return all(machine.process_state(pid) in ("", "Z") for pid in pids)


def launcher_pid(job):
    return int(re.search(r"launcher (\d+)", job.until("launcher").out)[1])


def start_in_script(machine, build, launcher, *wrapper):
    """A stopped launcher stands for one that hangs. The script around it must go on."""
    job = waiting(machine, build, "one", launcher, wrapper=[*IN_SCRIPT, *wrapper])
    return job, launcher_pid(job)


def assert_ends_by_force(machine, job):
    pids = [job.rank_pid(rank) for rank in range(6)]
    assert job.wait() == 0 and "status 137" in job.out
    wait_for(lambda: ranks_have_ended(machine, pids), "the ranks to end")


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "openmpi"))
                                  for name in Launcher.NAMES])
def test_watchdog_ends_a_launcher_that_hangs(cluster, build, name):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    job, pid = start_in_script(machine, build, launcher, "atp-run", "--hang-timeout=3",
                               "--hang-action=hold")
    job.until("The job is held")
    machine.stop(pid)
    # Its answer may have to pass through the launcher.
    machine.start("atp-dump", "--release", ATP_MAX_ANALYSIS_TIME=3)
    assert_ends_by_force(machine, job)
    assert job.err.count(HANGS) == 1


@pytest.mark.slow
def test_kill_ends_a_launcher_that_hangs_in_a_job_without_atp(cluster, build):
    machine = cluster()
    job, pid = start_in_script(machine, build, Launcher("openmpi"))
    machine.stop(pid)
    assert HANGS in machine.run("atp-dump", "--hang", "--kill").err
    assert_ends_by_force(machine, job)


def test_mpirun_survives_the_end_of_ranks_in_finalize(cluster, build):
    """It is stopped meanwhile, so that it learns of all deaths at once, as a busy one does."""
    machine = cluster(hosts=1)
    job = machine.start(*IN_SCRIPT, "atp-run", "mpirun", "-H", "n1:4",
                        build("programs/waits.c", "-O1"), "finalize").until("ready", 4)
    pids = [job.rank_pid(rank) for rank in range(4)]
    await_stall(machine)
    machine.stop(launcher_pid(job))
    dump = machine.start("atp-dump", "--hang", "--kill")
    wait_for(lambda: ranks_have_ended(machine, pids), "the ranks to end")
    machine.kill("CONT", launcher_pid(job))
    assert (job.wait(), dump.wait()) == (0, 0)
    assert "status 137" in job.out and HANGS not in job.err + dump.err


@pytest.mark.parametrize("name", ["openmpi5", "slurm"])
def test_helper_finalizes_before_its_rank_ends(cluster, build, name):
    """Under Slurm only a profile makes hosts connect as the job ends."""
    launcher, on_demand = Launcher(name), name == "slurm"
    machine = launcher.cluster(cluster)
    job = waiting(machine, build, "one", launcher, wrapper=["atp-run", "--log=log"],
                  ATP_STATE_DIR=unwritable(machine), ATP_PROFILE=int(on_demand))
    wait_for(lambda: log(machine).count("not seen to be" if on_demand else LISTENS) == 3, "hosts")
    machine.go()
    assert job.wait() == 0
    assert re.fullmatch(r"(?s)ATP: .*: profile\n.*atpview \S+\n" if on_demand else "", job.err)
    wait_for(lambda: log(machine).count("no rank is left") == 3, "the agents to end")
    for rank, path in zip([0, 2, 4], sorted(machine.work.glob("log/*"))):
        assert re.findall(f"finalized|rank {rank} has ended", read(path))[0] == "finalized"
