"""The flight recorder, and the culprits that it names."""

from fnmatch import fnmatchcase

import pytest

from jobs import BOTH_ABIS, await_stall, line_of, mpirun, snapshot, waiting
from machines import ranks

PATTERNS = "programs/patterns.c"
USUAL, OTHER = ("{}:{}".format(*line_of(PATTERNS, f"{kind} collective"))
                for kind in ("usual", "other"))


@pytest.mark.parametrize("words, suspects, text", [
    ("halo waitall 1 sleep 3 1", "3", "Rank 3 is not in MPI: it sleeps in compute at {}:{}. Ranks "
     "2,4 wait in MPI_Waitall at * for messages from rank 3 (MPI_Irecv at *, tag 1). Ranks 0-1,5 "
     "wait behind them.".format(*line_of(PATTERNS, "sleeps"))),
    ("halo persistent 200000 sleep 0 5", "0",
     "Rank 1 waits in MPI_Waitall at * for a message from rank 0 (MPI_Recv_init at *, tag 5)"),
    ("halo waitany 1 sleep 5 4", "5", "4 waits in MPI_Waitany at * from rank 5 (*, tag 4)"),
    ("farm waitall 1 sleep 4 2", "4", "Rank 0 waits in MPI_Recv at * for a message from any rank"),
    ("rows waitall 1 collective 2 7", "2", "Collective 2 on communicator 'rows' does not match: "
     f"rank 2 called MPI_Barrier at {OTHER} in agree; ranks 0,4 called MPI_Allreduce at {USUAL}"),
    ("ring sendrecv 1 skip 5 11", "5", "Rank 5 called MPI_Finalize at * without joining the "
     f"MPI_Allreduce at {USUAL} in agree that ranks 0-4 called, as collective 4 on MPI_COMM_WORLD"),
    ("tree waitall 200000 tag 0 7", "0-1", "from rank 0 (tag 7). Rank 0 has sent rank 1 a message "
     "(MPI_Send at *, tag 999, 781 KiB) that no receive matches."),
    ("tree waitall 1 tag 0 7", "0-1", "from rank 0 (tag 7).*Rank 0 has sent rank 1 a message "
     "(MPI_Send at *, tag 999, 4 bytes) that no receive matches."),
    ("ring waitall 1 finalize 2 5", "2", "MPI_Finalize"),
])
def test_pattern(cluster, build, words, suspects, text):
    machine = cluster()
    machine.start("atp-run", *mpirun(machine), build(PATTERNS), *words.split()).until("fault")
    await_stall(machine)
    report = snapshot(machine)
    assert report.proven and report.suspects == ranks(suspects)
    assert fnmatchcase(report.text, f"*{text}*")


@pytest.mark.parametrize("style", ["waitall", "poll"])
def test_wrong_tag_from_a_neighbour_that_has_run_ahead(cluster, build, style):
    machine = cluster()
    machine.start("atp-run", *mpirun(machine), build(PATTERNS), "halo", style, 1, "tag", 2,
                  1).until("fault")
    await_stall(machine)
    report = snapshot(machine)
    assert fnmatchcase(report.text, "*Rank 2 has sent rank 1 a message (MPI_Isend at *, tag 999, *")
    assert report.suspects == {1, 2}


@pytest.mark.parametrize("compiler, launch", [("mpicc", ["mpirun", "--mca", "osc", "pt2pt,sm"]),
                                              ("mpicc.mpich", ["mpiexec.mpich"])])
@pytest.mark.parametrize("name", ["merged", "grouped", "tour.dat", "cells"])
def test_groups_are_the_same_on_all_members(host, build, compiler, launch, name):
    size = 3 if name == "merged" or compiler == "mpicc" else 2  # MPICH spins without yielding
    program = build("programs/tour.c", compiler=compiler)
    host.start("atp-run", *launch, "-np", size, program, name).until("ready", size)
    await_stall(host)
    report = snapshot(host)
    assert f"'{name}'" in report.text
    assert (report.suspects, report.proven) == (({0}, True) if size == 3 else ({0, 1}, False))
    assert not report.activity("inexact")
    assert "balance" not in {record["kind"] for record in report["records"]}


@pytest.mark.parametrize("compiler, launch", BOTH_ABIS)
@pytest.mark.parametrize("threads", [1, 3, 70])
def test_tallies_cancel_however_messages_complete(host, build, compiler, launch, threads):
    program = build("programs/traffic.c", compiler=compiler)
    host.start("atp-run", launch, "-np", 2, program, threads, "hang").until("done", 2)
    await_stall(host)
    report = snapshot(host)
    assert report.suspects == {1}
    if threads > 64:
        assert report.activity("inexact") == {0, 1}
    else:
        assert not report.activity("inexact") and "(tag 999)" in report.text
        assert [record["ranks"] for record in report["records"]
                if record["kind"] == "balance"] == ["0"]


@pytest.mark.parametrize("way, call", [("tests", "MPI_Test"), ("probes", "MPI_Iprobe")])
def test_every_look_finds_a_polling_rank_in_its_poll(host, build, way, call):
    host.start("atp-run", "mpirun", "-np", 2, "--mca", "mpi_yield_when_idle", 0,
               build("programs/waits.c", "-O1"), way).until("ready", 2)
    await_stall(host)
    for _ in range(30):
        report = snapshot(host, "--samples=2", "--interval=20ms")
        waits = {(record["call"], record["tag"]) for record in report["records"]
                 if record["kind"] == "receive"}
        assert waits == {(call, 5)} and report.suspects == {1}


@pytest.mark.parametrize("compiler, launch", BOTH_ABIS)
@pytest.mark.parametrize("threads", [[], ["multiple"]], ids=["single", "multiple"])
def test_polls_that_succeed_after_failing_leave_exact_records(host, build, compiler, launch,
                                                              threads):
    program = build("programs/recorder/polls.c", compiler=compiler)
    host.start("atp-run", launch, "-np", 2, program, *threads).until("ready", 2)
    await_stall(host)
    report = snapshot(host)
    assert report.proven and not report.activity("inexact")
    assert {(record["kind"], record["tag"]) for record in report["records"] if "tag" in record
            and record["kind"] != "recent"} == {("receive", 50), ("open_receive", 99)}


def test_rank_with_one_thread_in_mpi_can_be_the_culprit(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "threads")
    await_stall(machine)
    report = snapshot(machine)
    assert report.suspects == {1} and "it sleeps in await_sigusr1" in report.text
    machine.kill("USR1", job.rank_pid(1))
    assert job.wait() == 0


def test_rank_that_sleeps_in_a_handler_inside_mpi(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "all_move", wrapper=[
        "atp-run"], extra=["-x", f"LD_PRELOAD={build('programs/stall.c', '-shared', '-fPIC')}"])
    machine.kill("USR2", job.rank_pid(3))
    await_stall(machine)
    assert snapshot(machine).suspects == {3}


def test_suspects_that_share_a_host(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "all_move")
    machine.stop(job.rank_pid(2), job.rank_pid(3))
    report = snapshot(machine)
    assert report.suspects == {2, 3} and "The suspects are all on host n2." in report.text


def test_moving_job_is_called_moving(cluster, build):
    machine = cluster()
    waiting(machine, build, "all_move")
    report = snapshot(machine, "--samples=20")
    assert report.activity("progressing") == set(range(6))
    assert report.text.startswith("The job is moving") and not report.suspects


def test_recorder_can_be_turned_off(cluster, build):
    machine = cluster()
    waiting(machine, build, "one", ATP_RECORD=0)
    report = snapshot(machine)
    assert report.suspects == {1} and "records" not in report and not report.proven


def test_another_pmpi_tool_sees_every_call(host, build):
    tool = build("programs/counter.c", "-shared", "-fPIC")
    job = host.run("atp-run", "--profile", "mpirun", "-np", 2, "-x", f"LD_PRELOAD={tool}",
                   build(PATTERNS), *"ring waitall 1 none 0 0".split())
    assert job.out.count("the tool saw 3 reductions") == 2
    assert [call["count"] for call in host.report().measures("call", "MPI_Allreduce")] == [6]
