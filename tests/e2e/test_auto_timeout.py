"""--hang-timeout=auto acts on a certain deadlock, and on nothing else."""

import re

import pytest

from jobs import await_stall, mpirun, snapshot
from logged import log
from machines import TESTS, ranks, read, wait_for


def start(machine, build, way, *options):
    program = build("programs/recorder/deadlocks.c",
                    TESTS / "bench/programs/hangs/nap.c", "-rdynamic")
    return machine.start("atp-run", "--hang-timeout=auto", "--log=log", *options,
                         *mpirun(machine), program, way).until("ready", 6)


def times_stopped(machine, pid):
    """A thread that only computes gives up its CPU of its own accord only when it is stopped."""
    return re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", read(machine.proc / f"{pid}/status"))[1]


def deadlocked(report):
    assert report["trigger"] == "timeout" and report["verdict"]["certain"]
    (cause,) = [cause for cause in report["verdict"]["causes"] if cause.get("certain")]
    return set().union(*(ranks(claim["ranks"]) for claim in cause["claims"]
                         if claim["kind"] == "cycle"))


def test_late_ranks_are_left_alone_until_they_deadlock(cluster, build):
    machine = cluster()
    job = start(machine, build, "late")
    computing = job.rank_pid(4)
    machine.let_all_run()
    before = times_stopped(machine, computing)
    wait_for(lambda: "no deadlock is certain" in log(machine) + log(machine, "n2"), "a probe")
    assert times_stopped(machine, computing) == before
    assert job.running and job.err == "" and not machine.reports()

    machine.kill("USR1", computing)
    assert job.wait() == 137
    assert deadlocked(machine.report()) == {0, 4} and machine.report()["missing"] == ""
    assert job.err.count("ATP:") == 1 and "ATP now aborts the job." in job.err
    machine.assert_tidy()


def test_deadlock_on_one_host_while_the_others_make_progress(cluster, build):
    machine = cluster()
    job = start(machine, build, "partial", "--hang-action=hold").until("Attach with: atp-gdb")
    assert deadlocked(machine.report()) == machine.report().suspects == {4, 5}
    machine.run("atp-dump", "--release")
    assert job.wait() == 137


def test_a_rank_in_finalize_is_one_that_waits(host, build):
    job = host.start("atp-run", "--hang-timeout=auto", "mpirun", "-np", 2,
                     build("programs/recorder/misuses.c", "-fopenmp"), "unstarted")
    assert job.wait() == 137 and "never started it" in host.report().text


@pytest.mark.parametrize("private", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_deadlock_outside_mpi(cluster, build, private):
    machine = cluster(private=private)
    assert start(machine, build, "locks").wait() == 137
    assert deadlocked(machine.report()) == {0, 1}


@pytest.mark.parametrize("way", ["in_main", "in_finalize"])
def test_what_a_signal_can_end_is_not_certain(host, build, way):
    job = host.start("atp-run", "mpirun", "-np", 2, build("programs/recorder/lookalikes.c"),
                     way).until("ready", 2)
    await_stall(host)
    report = snapshot(host)
    assert not report["verdict"].get("certain") and report.suspects == {0}, report.text
    assert "MPI_Finalize" not in report.text
    host.kill("USR1", job.rank_pid(0))
    assert job.wait() == 0
