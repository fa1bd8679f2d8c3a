"""Correct programs with unusual habits come to no harm, and get no false verdict."""

import time

import pytest

from jobs import await_stall, snapshot
from machines import wait_for

HABITS = "programs/transparency.c"
OPEN_MPI, MPICH = ("mpicc", "mpirun"), ("mpicc.mpich", "mpiexec.mpich")


def start(host, build, way, size, *options, mpi=OPEN_MPI):
    return host.start("atp-run", *options, mpi[1], "-np", size, build(HABITS, compiler=mpi[0]), way)


@pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=["openmpi", "mpich"])
def test_probing_for_large_count_calls(host, build, mpi):
    assert start(host, build, "probes", 2, "--profile", mpi=mpi).wait() == 0
    (broadcast,) = host.report().measures("call", "MPI_Bcast")
    assert (broadcast["count"], broadcast["bytes"]) == (2, 8)


@pytest.mark.parametrize("way, mpi", [("jumps", OPEN_MPI), ("sessions", MPICH)])
def test_watchdog_spares_it(host, build, way, mpi):
    job = start(host, build, way, 1, "--hang-timeout=4", mpi=mpi).until("ready")
    due = time.monotonic() + 6
    wait_for(lambda: not job.running or time.monotonic() > due, "the timeout to pass")
    host.go()
    assert job.wait() == 0 and not host.reports()


def test_checkpoint_handler_has_the_whole_stack(host, build):
    assert start(host, build, "checkpoints", 1).wait() == 0


def test_tool_that_links_mpi_does_not_displace_its_rank(host, build):
    assert start(host, build, "runs_tool", 2).wait() == 139
    assert (host.report().suspects, host.report()["missing"]) == ({1}, "")


def test_deadlock_is_not_proven_while_another_thread_could_end_it(host, build):
    job = start(host, build, "threads", 2).until("ready", 2)
    await_stall(host)
    report = snapshot(host)
    assert report.text.startswith("Apparent deadlock") and not report.proven
    host.go()
    assert job.wait() == 0


def test_overlapping_groups_are_told_apart(host, build):
    start(host, build, "overlaps", 5).until("ready", 5)
    await_stall(host)
    report = snapshot(host)
    assert report.proven and report.within("MPI_Allreduce") == {0, 3, 4}
    assert report.suspects == {2} and "does not match" not in report.text
