"""Crashes on the testbed, and what an agent does to the shared directories."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import faults
from faults import Case
from figures import Figure, Figures, median_of, ratio_of_means
from harness import Bench, cpu_seconds, read, wait_for

IDLE_SPAN = 10  # seconds
WATCHED = Case("dozing", hosts=4, notice=1.2)
OTHER_CASES = {
    "the others had stalled before": Case("stalled"),
    "the others go on computing": Case("computing"),
    "ATP_RECORD=0": Case(env={"ATP_RECORD": "0"}),
    "MPICH": Case(launcher="mpiexec.mpich"),
    "Slurm": Case(launcher="srun"),
    "no shared directory": Case(shared=False),
    "all 6 ranks on one host": Case(hosts=1, ranks_per_host=6)}


def latency(bench: Bench, name: str, case: Case, rounds: int, at_most: float = 1,
            share: float | None = None) -> Figures:
    prefixes = [bench.prefix, *filter(None, [bench.release])]
    own, *others = [[run["summary"] for run in runs if run]
                    for runs in faults.measure(bench, case, rounds, *prefixes)]
    yield Figure(f"{name}: complete reports", len(own), f"of {rounds}", at_least=rounds)
    if not own:
        return
    yield median_of("  fault to summary", own, "s")
    yield Figure("  the slowest", max(own), "s", at_most=at_most)
    for release in filter(None, others):
        yield median_of("  the release", release, "s")
        yield ratio_of_means("  mean time, against the release's", own, release, at_most=share)


def three_hosts(bench: Bench) -> Figures:
    """from a fault at a random moment to its summary, 6 ranks in lockstep on 3 hosts"""
    yield from latency(bench, "Open MPI", Case(), bench.runs(40), share=0.5)


def other_cases(bench: Bench) -> Figures:
    """the same for other programs, launchers and sites"""
    for name, case in OTHER_CASES.items():
        yield from latency(bench, name, case, bench.runs(12))


def many_hosts(bench: Bench) -> Figures:
    """the same for 64 sleeping ranks on 32 hosts"""
    yield from latency(bench, "Open MPI", Case("dozing", hosts=32, notice=1.2), bench.runs(5), 2)


def agent_of_last_host(hosts: int) -> int:
    anchor = read(Path(os.environ["CLUSTER_DIR"]) / f"n{hosts}.pid").strip()
    space = os.readlink(f"/proc/{anchor}/ns/uts")
    return next(int(path.name) for path in Path("/proc").glob("[0-9]*")
                if read(path / "comm") == "atp-agent\n" and os.readlink(path / "ns/uts") == space)


def trace_files(agent: int) -> "subprocess.Popen[bytes]":
    tracer = subprocess.Popen(["strace", "-qq", "-f", "-y", "-e", "trace=%file,fcntl", "-o",
                               "trace", "-p", str(agent)])
    wait_for(lambda: "TracerPid:\t0\n" not in read(f"/proc/{agent}/status"), "strace")
    return tracer


def traced_calls() -> list[str]:
    """Those that name the state or output directory, or lock a file there."""
    return [line for line in read("trace").splitlines()
            if re.search(rf'"{Path.cwd()}/var|{Path.cwd()}/var.*F_OFD', line)]


def watch_one_host(prefix: str) -> list[float]:
    job = faults.start(WATCHED, prefix)
    time.sleep(1)
    agent = agent_of_last_host(WATCHED.hosts)
    before = cpu_seconds(agent)
    time.sleep(IDLE_SPAN)
    load = 100 * (cpu_seconds(agent) - before) / IDLE_SPAN
    tracer = trace_files(agent)
    time.sleep(IDLE_SPAN / 2)
    idle = len(traced_calls())
    if not faults.finish(WATCHED, job, rank=2) or tracer.wait():
        raise RuntimeError("the crash gave no complete report")
    calls = traced_calls()[idle:]
    writes = [call for call in calls if re.search(r"O_CREAT|mkdir|link|rename|rmdir", call)]
    return [load, idle / (IDLE_SPAN / 2), len(calls), len(writes)]


def file_operations(bench: Bench) -> Figures:
    """the agent of a host that neither fails nor collects, in a job on 4 hosts"""
    def watch(prefix: Path) -> list[float]:
        command = [*faults.prepare(bench, WATCHED), sys.executable, __file__, prefix]
        return [float(word) for word in bench.run(command).output.split()]

    load, idle, calls, writes = watch(bench.prefix)
    yield Figure("CPU time while idle", load, "% of a core", at_most=0.1)
    if bench.release:
        yield Figure("  the release's", watch(bench.release)[0], "% of a core")
    yield Figure("calls on the shared directories while idle", idle, "a second")
    yield Figure("calls on them from the order to crash to the end", calls, "")
    yield Figure("  of which write or remove", writes, "", at_most=0)


if __name__ == "__main__":
    print(*watch_one_host(sys.argv[1]))
