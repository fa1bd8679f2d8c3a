"""Verdicts that say why: the programs of tests/cases/explain, and a mistake of each other kind."""

from fnmatch import fnmatchcase

import pytest

from jobs import BOTH_ABIS, Case, Launcher, await_stall, line_of, snapshot
from machines import ranks, wait_for
from terminal import Terminal

MISTAKES = "programs/recorder/mistakes.c"
LEAK = "explain/communicator_leak.c"  # Open MPI takes many seconds to run out, and MPICH does not
WINDOW_LOCK = "explain/window_lock_kept.c"  # over UCX it hangs before its mistake
# Under MPICH these do not fail, or fail in another way.
ONLY_OPEN_MPI = {f"explain/{name}.c" for name in (
    "doubled_count_hangs", "missing_symbol", "packets_dropped", "spawn_on_one_rank",
    "spawned_worker_stuck")}


def place(mark):
    return "{}:{}".format(*line_of(MISTAKES, mark))


def has_looped(machine):
    records = snapshot(machine, "--samples=1").get("records", [])
    return set().union(*(ranks(each["ranks"]) for each in records
                         if each["kind"] == "loop")) == set(range(6))


def check_case(cluster, build, launcher, name):
    case, machine = Case(name), cluster()
    job = machine.start("atp-run", *launcher.command(machine),
                        *case.command(build, launcher.compiler))
    if case.header["trigger"] != "request":
        job.until("Explore it with")
    elif name.endswith("livelock.c"):
        job.until("ready")
        wait_for(lambda: has_looped(machine), "all ranks to have looped for a while")
        machine.run("atp-dump", "--hang", "--samples=10", job.pid)
    else:
        job.until("ready")
        await_stall(machine, job.pid)
        machine.run("atp-dump", "--hang", job.pid)
    case.check_verdict(machine.report())
    return machine.report()


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name == LEAK))
                                  for name in Case.names("explain")])
def test_case(cluster, build, name):
    check_case(cluster, build, Launcher("openmpi"), name)


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name != LEAK))
                                  for name in Case.names("explain")
                                  if name.endswith(".c") and name not in ONLY_OPEN_MPI])
def test_case_under_mpich(cluster, build, name):
    check_case(cluster, build, Launcher("mpich"), name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in Case.names("explain") + Case.names("hang")
                                  if name not in (LEAK, WINDOW_LOCK)])
def test_case_over_ucx(cluster, build, name):
    check_case(cluster, build, Launcher("ucx"), name)


@pytest.mark.parametrize("name", ["explain/cache_lock_held.c", "explain/critical_reentered.c"])
def test_thread_of_ucx_leaves_a_deadlock_certain(cluster, build, name):
    assert check_case(cluster, build, Launcher("mpich"), name)["verdict"]["causes"][0]["certain"]


def stall(host, build, mistake, compiler="mpicc", launch="mpirun"):
    program = build(MISTAKES, "-O1", compiler=compiler)
    host.start("atp-run", launch, "-np", 4, program, mistake).until("ready", 4)
    await_stall(host)


@pytest.mark.parametrize("compiler, launch", [
    BOTH_ABIS[0], pytest.param(*BOTH_ABIS[1], marks=pytest.mark.slow)])
@pytest.mark.parametrize("mistake, suspects, text", [
    ("leader", "0", f"rank 0 waits in MPI_Intercomm_create at {place('bridges')} * as a leader, "
     "for rank 3 to answer * Rank 3 waits in * whose leader is rank 2."),
    ("root", "0", f"MPI_Scatter at {place('scatters')} *: rank 0 passed root 1; * passed root 0."),
    ("unstarted", "0-1", "Rank 0 made a persistent request that would match (MPI_Send_init at "
     f"{place('prepares')} *), and never started it."),
    ("ibarrier", "3", f"Ranks 0-2 wait in MPI_Wait at * for MPI_Ibarrier at "
     f"{place('starts a barrier')}, on communicator 'solver', which rank 3 has not reached."),
    ("threads", "0-3", "Two threads of rank 0 were in collectives on MPI_COMM_WORLD at once"),
], ids=lambda value: value if value.isalpha() else "")
def test_mistake(host, build, compiler, launch, mistake, suspects, text):
    stall(host, build, mistake, compiler, launch)
    report = snapshot(host)
    assert fnmatchcase(report.text, f"*{text}*"), report.text
    assert report.suspects == ranks(suspects), report.text


def test_record_that_has_overflowed_proves_nothing(host, build):
    stall(host, build, "flood")
    report = snapshot(host)
    assert "The records have overflowed" in report.text and "has sent" not in report.text
    assert not report.proven and 1 in report.suspects


def test_error_in_a_collective_names_both_sizes(host, build):
    host.run("atp-run", "mpirun", "-np", 4, build(MISTAKES, "-O1"), "neighbours", status=None)
    assert fnmatchcase(host.report().text, "*rank 1 gives rank 2 48 bytes (MPI_Neighbor_alltoallv "
                       "at *), but rank 2 expects 32 bytes from rank 1.*")


def test_exhausted_requests_are_counted(host, build):
    host.run("atp-run", "mpirun", "-np", 4, build(MISTAKES, "-O1"), "requests", status=None)
    assert fnmatchcase(host.report().text, "*Rank 2 had at least 60000 requests that were never "
                       f"freed*MPI_Recv_init at {place('leaks')}*")


def test_viewer_shows_the_queues(host, build):
    stall(host, build, "queues")
    host.run("atp-dump", "--hang")
    terminal = Terminal(host, 240, 60).run("atpview", host.output / host.reports()[0].name)
    terminal.until("q quit")
    terminal.enter("#0").until(
        "from rank 1 (tag 1, 8 bytes), MPI_Irecv at mistakes.c:", "done; a wildcard took this",
        f"from rank 2 (tag 2, 16 bytes), MPI_Irecv at {place('stays open')}: unmatched",
        f"to rank 3 (tag 3, 781 KiB), MPI_Isend at {place('stays unsent')}: unmatched",
        f"from rank 1 (tag 9, 24 bytes), MPI_Send at {place('is never asked for')}")
