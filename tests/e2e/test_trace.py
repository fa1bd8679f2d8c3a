"""atp-run --trace: the archive is valid, exact and in order, however the job ends."""

import re
import shutil
import time
from collections import Counter, defaultdict

import pytest

from jobs import BOTH_ABIS, OVER_UCX, Launcher, lammps, line_of, mpirun
from machines import read, wait_for
from traces import Trace

SOURCE = "programs/trace/traced.c"
slow = pytest.mark.slow


def traced(build, size, *words, options=()):
    return ["atp-run", "--trace", *options, "mpirun", "-np", size, build(SOURCE), *words]


def trace_of(machine):
    """The archive of a job that has failed may come after its end."""
    folder = machine.report().directory / "trace"
    wait_for(lambda: "The trace has" in read(folder.parent / "report.txt"), "the archive")
    return Trace(folder)


def anchor_in(machine):
    """As the job spells it."""
    return f"{machine.output}/{machine.report().directory.name}/trace/traces.otf2"


def expected(machine, kind):
    return Counter((int(path.suffix[1:]), *(int(word) if word[-1].isdigit() else word
                                            for word in line.split()[1:]))
                   for path in machine.work.glob("expected.*")
                   for line in read(path).splitlines() if line.startswith(kind))


def assert_messages_are_exact(machine, trace):
    assert trace.tally(trace.sends) == trace.tally(trace.receives) == expected(machine, "message")
    assert min(trace.latencies()) > 0
    assert not trace.dropped


def profiled(report, field):
    sums = Counter()
    for measure in report.measures("call"):
        sums[measure["name"]] += measure.get(field, 0)
    return sums


@pytest.mark.parametrize("compiler, launcher", BOTH_ABIS)
def test_every_kind_of_message_and_collective(host, build, compiler, launcher):
    job = host.run("atp-run", "--trace", launcher, "-np", 4, build(SOURCE, compiler=compiler),
                   "tour")
    trace, report = trace_of(host), host.report()
    assert_messages_are_exact(host, trace)
    assert not trace.pending and trace.kinds["MPI_REQUEST_CANCELLED"] == 4
    assert Counter((one.rank, one.operation, one.root, one.sent, one.received)
                   for one in trace.collectives
                   if one.operation != "BARRIER") == expected(host, "collective")
    assert trace.counts() == profiled(report, "count") + Counter(MPI_Finalize=4)
    places = {(call.name, call.file, call.line) for call in trace.calls}
    assert ("MPI_Recv", *line_of(SOURCE, "receive")) in places
    assert ("MPI_Finalize", *line_of(SOURCE, "finalize")) in places
    assert re.search(r'2 Members: 3 \(.*\), 1 \(.*\n(STRING.*\n)?COMM .*"odd"', trace.definitions)
    said = (f"The trace has {sum(trace.counts().values())} calls and "
            f"{sum(expected(host, 'message').values())} messages: {anchor_in(host)}\n")
    assert job.err.endswith(said) and report.summary.endswith(said)
    assert {path.name for path in trace.anchor.parent.glob("[!.]*")} == {
        "traces", "traces.def", "traces.otf2"}
    page = host.run("atpview", "--format=html", host.output / report.directory.name)
    assert page.err == "" and "MPI_Waitany" in page.out.partition("<script")[2]
    host.assert_tidy()


def test_small_sends_that_share_a_request_of_ucx(host, build):
    host.run("atp-run", "--trace", "mpirun", "-np", 2, *OVER_UCX, build(SOURCE), "burst", 20)
    trace = trace_of(host)
    assert_messages_are_exact(host, trace)
    assert trace.kinds["MPI_ISEND_COMPLETE"] == 2 * 20 * 3 and not trace.pending


def test_lammps(host):
    host.run("atp-run", "--trace", "mpirun", "-np", 2, *lammps(host, 50))
    trace, report = trace_of(host), host.report()
    assert trace.counts() == profiled(report, "count") + Counter(MPI_Finalize=2)
    assert trace.counts()["MPI_Send"] > 400 and not trace.pending
    assert trace.tally(trace.sends) == trace.tally(trace.receives)
    sizes = profiled(report, "bytes")
    assert sum(end.bytes for ends in trace.sends.values() for end in ends) == (
        sizes["MPI_Send"] + sizes["MPI_Sendrecv"])
    assert min(trace.latencies()) > 0


def with_clocks(machine, build, clocks):
    """Words that give each host's ranks, and so its agent, a clock: (seconds ahead, parts per
    million that it gains, microseconds that it swings by)."""
    shim = build("programs/trace/drifting_clock.c", "-shared", "-fPIC", compiler="gcc")
    cases = "".join(
        f"{host}) ahead={ahead}; export DRIFT_PPM={drift} SWING_US={swing} "
        f"ORIGIN_NS={time.monotonic_ns() + ahead * 10**9};;\n"
        for host, (ahead, drift, swing) in clocks.items())
    script = machine.work / "clock"
    script.write_text(f'case $(uname -n) in\n{cases}esac\nexec unshare --time --monotonic=$ahead '
                      f'env LD_PRELOAD={shim} atp-run --trace "$@"\n')
    if machine.run("unshare", "--time", "true", status=None).wait():
        pytest.skip("needs time namespaces")
    return ["-x", "ATP_OUTPUT_DIR", "-x", "ATP_STATE_DIR", "sh", script]


def test_crash_on_hosts_whose_clocks_are_seconds_apart(cluster, build):
    machine = cluster()
    clocks = with_clocks(machine, build, {"n1": (100, 0, 0), "n2": (0, 400, 0),
                                          "n3": (700, -400, 3000)})
    start = time.monotonic_ns()
    job = machine.run(*mpirun(machine), *clocks, build(SOURCE), "crash", 150, status=139)
    trace = trace_of(machine)
    assert trace.length < time.monotonic_ns() - start
    assert_messages_are_exact(machine, trace)
    assert job.err.index("Explore it with") < job.err.index(anchor_in(machine))
    assert trace.counts()["MPI_Sendrecv"] == 6 * 300
    for call in trace.calls:
        assert call.is_unfinished == ((call.file, call.line) == line_of(SOURCE, "vain"))
        assert not call.is_unfinished or call.end == trace.length
    assert re.findall(r'Name: "MPI Rank \d" .*Parent: "node::(\w+)"', trace.definitions) == [
        "n1", "n1", "n2", "n2", "n3", "n3"]


@slow
def test_collectives_end_after_all_have_begun(cluster, build):
    machine = cluster()
    clocks = with_clocks(machine, build, {"n1": (9, 0, 9000), "n2": (0, 0, 0), "n3": (4, 500, 0)})
    machine.run(*mpirun(machine), *clocks, build(SOURCE), "tour")
    trace = trace_of(machine)
    assert_messages_are_exact(machine, trace)
    parts = defaultdict(list)
    for one in trace.collectives:
        parts[one.operation, one.comm].append(one)
    joint = [ones for (name, _), ones in parts.items() if name in ("ALLREDUCE", "ALLGATHER")]
    assert len(joint) == 6
    for ones in joint:
        assert max(one.start for one in ones) < min(one.end for one in ones)


def assert_ends_in_the_hang(machine, trace, size):
    assert_messages_are_exact(machine, trace)
    last = {call.rank: call for call in trace.calls}
    assert last[0].name == "MPI_Iprobe"
    for rank in range(1, size):
        assert (last[rank].file, last[rank].line) == line_of(SOURCE, "vain")
        assert last[rank].is_unfinished and last[rank].end == trace.length


@slow
@pytest.mark.parametrize("name", Launcher.NAMES)
def test_hang(cluster, build, name):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    job = machine.run("atp-run", "--trace", "--hang-timeout=2s", *launcher.command(machine),
                      build(SOURCE, compiler=launcher.compiler), "hang", 10, status=None)
    assert machine.report()["trigger"] == "timeout" and "traces.otf2" in job.err
    assert_ends_in_the_hang(machine, trace_of(machine), 6)


def hanging(machine, build):
    job = machine.start(*traced(build, 3, "hang", 10, options=["--ignore-sigterm=0"]))
    job.until("is ready", 3)
    machine.let_all_run()
    return job


@slow
@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_signal(host, build, signal):
    job = hanging(host, build)
    host.kill(signal, job.pid if signal == "TERM" else job.rank_pid(1))
    job.wait()
    assert_ends_in_the_hang(host, trace_of(host), 3)


@slow
def test_job_that_atp_dump_ends(host, build):
    job = hanging(host, build)
    assert "The trace" not in host.run("atp-dump", "--hang", ATP_OUTPUT_DIR="elsewhere").out
    assert "The trace has" in host.run("atp-dump", "--hang", "--kill").out
    job.wait()
    assert_ends_in_the_hang(host, trace_of(host), 3)


@slow
def test_events_stay_in_the_report_if_the_archive_cannot_be_made(host, build):
    copy = shutil.copytree(host.prefix, host.work / "copy", symlinks=True)
    (copy / "lib/atp/atp-trace").unlink()
    job = host.run(copy / "bin/atp-run", *traced(build, 3, "crash", 10)[1:], status=139)
    report = host.output / host.report().directory.name
    assert f"Make it with: atp-trace {report}/trace" in job.err
    assert "atp-trace" in host.run("atpview", "--format=html", report).err
    host.run("atp-trace", report)
    assert_messages_are_exact(host, trace_of(host))


@slow
@pytest.mark.parametrize("name", ["openmpi", "slurm"])
def test_job_that_is_cancelled_while_it_moves(cluster, build, name):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    job = machine.start("atp-run", "--trace", *launcher.command(machine), build(SOURCE), "ring",
                        10**6)
    wait_for(lambda: all(read(machine.work / f"expected.{rank}").count("\n") > 100
                         for rank in range(6)), "the ring to turn")
    before = expected(machine, "message")
    machine.run(*(["scancel", "--user=root"] if name == "slurm" else ["kill", job.pid]))
    job.wait()
    trace = trace_of(machine)
    assert machine.report()["trigger"] == "profile" and not trace.dropped
    sent = trace.tally(trace.sends)  # a rank notes a message just before it sends it
    assert all(sent[message] >= count - 1 for message, count in before.items())
    assert min(trace.latencies()) > 0


def writer_of(machine):
    return wait_for(lambda: [pid for pid in machine.processes("atp-agent")
                             if "atp-trace" in read(machine.proc / str(pid) / "maps")],
                    "the writer")[0]


def parent_of(machine, pid):
    return int(read(machine.proc / str(pid) / "stat").rpartition(") ")[2].split()[1])


def header_word(folder, index):
    """Of struct event_file_header, in the only event file."""
    (path,) = folder.glob("*.events")
    return int.from_bytes(path.read_bytes()[8 * index:8 * index + 8], "little")


def await_writer(folder, calls=0):
    """Until it has counted so many calls, and then written all that was there."""
    wait_for(lambda: header_word(folder, 2) >= calls, "the writer to catch up")
    for _ in range(2):
        before = header_word(folder, 4)
        wait_for(lambda: header_word(folder, 4) > before, "the writer's next turn")


@slow
def test_archive_is_made_later_when_all_is_killed_at_once(host, build):
    job = hanging(host, build)
    (folder,) = host.output.glob("atp-trace.*")
    await_writer(folder)
    # The agent would report what dies before it. The profiler dies with the agent.
    (agent,) = [pid for pid in host.processes("atp-agent")
                if parent_of(host, pid) not in host.processes("atp-agent")]
    host.stop(agent)
    host.kill("KILL", writer_of(host), agent, job.rank_pid(1))  # and mpirun kills the rest
    job.wait()
    assert "out of memory" in host.run("atp-trace", "--memory=0", folder, status=1).err
    assert "The trace has" in host.run("atp-trace", folder).out
    assert_ends_in_the_hang(host, Trace(folder), 3)
    assert "is made already" in host.run("atp-trace", folder).out
    assert "no events of a trace" in host.run("atp-trace", host.work, status=1).err


def test_limit(host, build):
    job = host.run(*traced(build, 2, "flood", 5000, options=["--max-trace-size=300K"]))
    trace = trace_of(host)
    assert 0 < len(trace.calls) == 2 * 5001 - trace.dropped <= 300 * 1024 / 72
    assert (f"{trace.dropped} calls were dropped: the trace reached its limit of 300 KiB"
            in job.err)
    assert all(latency > 0 for latency in trace.latencies())
    assert trace.kinds["MEASUREMENT_ON_OFF"] == 2


@slow
def test_rank_does_not_wait_for_a_writer_that_hangs(host, build):
    """The agent wakes a child that is stopped, so it has to be stopped as well."""
    turns = 600_000
    job = host.start(*traced(build, 1, "paused", turns)).until("is ready")
    writer = writer_of(host)
    agent = parent_of(host, writer)
    host.stop(agent)
    host.stop(writer)
    host.go()
    job.until("is ready", 2)
    host.kill("CONT", writer, agent)
    await_writer(*host.output.glob("atp-trace.*"), turns)
    (host.work / "go").unlink()
    assert job.wait() == 0
    trace = trace_of(host)
    assert trace.dropped > 0 and len(trace.calls) + trace.dropped == turns + 2
    assert f"{trace.dropped} calls were dropped: the ranks made them faster" in job.err
    assert [call.name for call in trace.calls[-2:]] == ["MPI_Barrier", "MPI_Finalize"]
    assert trace.kinds["MEASUREMENT_ON_OFF"] == 2


def test_polls_are_counted_but_do_not_flood(host, build):
    host.run(*traced(build, 1, "poll", 300_000))
    trace = trace_of(host)
    assert trace.counts() == {"MPI_Iprobe": 300_000, "MPI_Sendrecv": 1, "MPI_Finalize": 1}
    polls = trace.calls[:-2]
    assert all(later.start - earlier.end > 100_000 for earlier, later in zip(polls, polls[1:]))


@slow
@pytest.mark.parametrize("compiler, launcher", BOTH_ABIS)
def test_threads(host, build, compiler, launcher):
    host.run("atp-run", "--trace", launcher, "-np", 2, build(SOURCE, compiler=compiler), "threads",
             100)
    trace = trace_of(host)
    assert_messages_are_exact(host, trace)
    assert len({call.location for call in trace.calls}) == 2 * 4 and not trace.pending


@slow
@pytest.mark.parametrize("compiler, launcher", [("mpifort", "mpirun"),
                                                ("mpifort.mpich", "mpiexec.mpich")])
def test_fortran(host, build, compiler, launcher):
    source = "programs/trace/ring.f90"
    host.run("atp-run", "--trace", launcher, "-np", 2, build(source, compiler=compiler))
    trace = trace_of(host)
    assert trace.tally(trace.sends) == trace.tally(trace.receives) == {
        (0, 1, 4, 24): 1, (1, 0, 4, 24): 1}
    assert {(call.file, call.line) for call in trace.calls if call.name == "MPI_Waitall"} == {
        line_of(source, "wait")}
    assert [(one.operation, one.sent) for one in trace.collectives] == [("ALLREDUCE", 4)] * 2


@slow
def test_rank_that_overwrites_its_events(host, build):
    job = host.run(*traced(build, 2, "scribble", 50))
    assert all(latency > 0 for latency in trace_of(host).latencies())
    assert "overwritten, perhaps by a stray pointer" in job.err


@slow
def test_hosts_that_share_no_directory(cluster, build):
    machine = cluster(private=True)
    job = machine.run("atp-run", "--trace", *mpirun(machine), build(SOURCE), "ring", 5)
    assert "It lacks ranks 2-5, whose events are not here" in job.err
    folder = machine.report().directory / "trace"
    assert {call.rank for call in Trace(folder).calls} == {0, 1}
    (second,), (third,) = (machine.visible(machine.output, host).glob("atp-trace.*/*.events")
                           for host in ("n2", "n3"))
    (folder / second.name).write_bytes(second.read_bytes()[:40])
    shutil.copy(third, folder)
    said = machine.run("atp-trace", machine.output / folder.parent.name).out
    assert re.search(f"1 event file is left out: .*{second.name}.*\nIt lacks ranks 2-3", said)
    assert {call.rank for call in Trace(folder).calls} == {0, 1, 4, 5}
    shutil.copy(second, folder)
    again = machine.run("atp-trace", machine.output / folder.parent.name)
    assert "lacks" not in again.out
    assert_messages_are_exact(machine, Trace(folder))


@slow
def test_disk_is_not_filled(cluster, build):
    machine = cluster(hosts=1)
    machine.run("sh", "-c", "mkdir var/output; mount -t tmpfs -o size=12m none var/output")
    job = machine.run(*traced(build, 1, "flood", 200_000))
    trace = trace_of(machine)
    assert f"{trace.dropped} calls were dropped: the disk was nearly full" in job.err
    assert len(trace.calls) + trace.dropped == 200_001


@slow
@pytest.mark.parametrize("words, reason", [
    (["--record=0"], "There is no trace, since ATP_RECORD is 0."),
    (["--output-dir=/proc/none"], "There is no trace: its events could not be written in /proc"),
    (["prlimit", "--fsize=20000000"], "There is no trace: no rank has recorded its MPI calls")])
def test_one_line_says_why_there_is_none(host, build, words, reason):
    job = host.run(*traced(build, 2, "ring", 1, options=words))
    assert job.err.splitlines()[-1].startswith(reason)
