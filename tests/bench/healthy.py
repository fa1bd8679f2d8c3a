"""What ATP costs a job in which nothing goes wrong."""

import os
import re
import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from figures import Figure, Figures, excess, in_rounds, median_of
from harness import (PROGRAMS, Bench, Command, Usage, children, cpu_seconds, megabytes, read,
                     status_field)
from turns import paired

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
RANKS = 2
STARTS: dict[str, Command] = {
    "bare": [], "atp": ["atp-run"], "unrecorded": ["atp-run", "--record=0"],
    "profile": ["atp-run", "--profile"],
    "counters": ["atp-run", "--counters=task-clock,page-faults,context-switches"]}


def compare(bench: Bench, job: Command, rounds: int) -> dict[str, list[Usage]]:
    starts = {name: STARTS[name] for name in ("bare", "atp")}
    if bench.release:
        starts["release"] = [bench.release / "bin/atp-run"]
    bench.run_job(["atp-run", *job])  # fills the page cache
    return in_rounds(bench.runs(rounds), {name: partial(bench.run_job, [*start, *job])
                                          for name, start in starts.items()})


def added(what: str, runs: dict[str, list[Usage]], measure: Callable[[list[Usage]], list[float]],
          at_most: float) -> Figures:
    yield median_of(f"{what} without ATP", measure(runs["bare"]), "s")
    yield excess("  added by ATP", measure(runs["atp"]), measure(runs["bare"]), at_most)
    if "release" in runs:
        yield excess("  added by the release", measure(runs["release"]), measure(runs["bare"]))


def seconds(runs: list[Usage]) -> list[float]:
    return [run.seconds for run in runs]


def cpu(runs: list[Usage]) -> list[float]:
    return [run.cpu for run in runs]


def start_and_exit(bench: Bench) -> Figures:
    """MPI_Init and MPI_Finalize on 16 ranks"""
    program = bench.compile(PROGRAMS / "start.c")
    runs = compare(bench, ["mpirun", "-np", 16, program], 30)
    yield from added("time", runs, seconds, at_most=5)


def sampled_shares(bench: Bench, job: Command) -> Figures:
    """Paired runs cannot resolve small costs on a noisy machine, and one run under perf can."""
    if not shutil.which("perf"):
        return
    bench.run_job(["perf", "record", "-qN", "-e", "cpu-clock", "-F", 5000, "-o", "perf.data",
                   "atp-run", *job])
    script = bench.run(["perf", "script", "-i", "perf.data", "-F", "comm,ip,dso"])
    samples = script.output.splitlines()
    for name, mark in (("all of ATP", "atp-agent|atp-run|libatp"), ("  the recorder", "libatp-")):
        own = sum(bool(re.search(mark, sample)) for sample in samples)
        yield Figure(f"{name}: share of {len(samples):,} perf samples", 100 * own / len(samples),
                     "%", at_most=1)


def lammps_job(bench: Bench, steps: int) -> Command:
    script = re.sub(r"(?m)^run\s.*", f"thermo_modify flush yes\nrun {steps}", read(MELT))
    (bench.work / "in.melt").write_text(script)
    return ["mpirun", "-np", RANKS, "lmp", "-in", "in.melt", "-screen", "none", "-log",
            "/dev/stdout"]


def lammps(bench: Bench) -> Figures:
    """the steps of LAMMPS's melt on 2 ranks, in pairs of runs that take turns"""
    for name, first, second, steps, rounds, at_most in (
            ("nothing, as a control", "bare", "bare", 2000, 10, None),
            ("ATP", "atp", "bare", 2000, 10, 1),
            ("the recorder", "atp", "unrecorded", 2000, 10, 1),
            ("--profile", "profile", "bare", 2000, 10, 3),
            ("--profile to 10,000 steps", "profile", "bare", 10000, 3, 3)):
        job = lammps_job(bench, steps)
        runs, peers = paired(bench, bench.runs(rounds), [*STARTS[first], *job],
                             [*STARTS[second], *job], ("Step", "Loop time"))
        yield excess(f"time added by {name}", seconds(runs), seconds(peers), at_most)
        yield excess("  CPU time", cpu(runs), cpu(peers), at_most)
    yield from sampled_shares(bench, lammps_job(bench, 2000))


def counters(bench: Bench) -> Figures:
    """the same steps with three software counters, against a profile without them"""
    job = lammps_job(bench, 2000)
    runs, peers = paired(bench, bench.runs(10), [*STARTS["counters"], *job],
                         [*STARTS["profile"], *job], ("Step", "Loop time"))
    yield excess("time added by --counters", seconds(runs), seconds(peers))


def hpcc(bench: Bench) -> Figures:
    """HPCC on 2 ranks"""
    text = re.sub(r"(?m)^\d+(?= +Ns)", "600", read(HPCC_INPUT))
    (bench.work / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(?= +Ps)", "1", text))
    job: Command = ["mpirun", "-np", RANKS, "hpcc"]
    yield from added("CPU time", compare(bench, job, 15), cpu, at_most=2)
    yield from sampled_shares(bench, job)
    (bench.work / "hpccoutf.txt").unlink()
    (bench.work / "hpccoutf.txt").symlink_to("/dev/stdout")
    (bench.work / "hpccinf.txt").write_text(
        re.sub(r"(?m)^\d+(?= +Ns)", "2000", read(bench.work / "hpccinf.txt")))
    runs, peers = paired(bench, bench.runs(6), [*STARTS["atp"], *job], job,
                         ("Begin of MPIRandomAccess", "Begin of HPL"))
    yield excess("CPU time added to its tests before HPL at N=2000, in turns", cpu(runs),
                 cpu(peers), at_most=2)


def rank_mean(launcher: int, field: str) -> float:
    return statistics.mean(status_field(pid, field) for pid in children(launcher, "lmp"))


def idle(bench: Bench) -> Figures:
    """memory and threads of LAMMPS's ranks, and the agent before any incident"""
    job, span, ready = lammps_job(bench, 10**8), 10, " 100 "
    watched: Command = ["atp-run", "--ignore-sigterm=1", *job]
    growth = []
    # Where libraries happen to be mapped changes a rank's resident memory by most of a megabyte.
    for _ in range(bench.runs(15)):
        with bench.running(job, ready) as launcher:
            resident, threads = rank_mean(launcher, "VmRSS"), rank_mean(launcher, "Threads")
        with bench.running(watched, ready) as launcher:
            growth.append(megabytes(rank_mean(launcher, "VmRSS") - resident))
    yield median_of("resident memory added to a rank", growth, "MB", at_most=1)
    with bench.running(watched, ready) as launcher:
        yield Figure("threads added to a rank", rank_mean(launcher, "Threads") - threads, "",
                     at_most=0)
        (agent,) = children(os.getpid(), "atp-agent")
        before = cpu_seconds(agent)
        time.sleep(span)
        yield Figure("agent's CPU time", 100 * (cpu_seconds(agent) - before) / span, "% of a core",
                     at_most=0.1)
        yield Figure("agent's resident memory", megabytes(status_field(agent, "VmRSS")), "MB",
                     at_most=10)
