"""What a trace costs, beside EZTrace."""

import re
import shutil
from functools import partial

from figures import Figures, excess, in_rounds, median_of
from harness import PROGRAMS, Bench, Command
from healthy import cpu, lammps_job, seconds
from turns import paired

TRACE: Command = ["atp-run", "--trace"]


def times_by_call(bench: Bench, command: Command) -> dict[str, float]:
    lines = bench.run_job(command).output.splitlines()
    for summary in bench.work.glob("var/output/*/report.txt"):
        if "--trace" in command and not re.search(r"The trace has .*\n$", summary.read_text()):
            raise RuntimeError(f"the trace is not whole:\n{summary.read_text()[-500:]}")
    for folder in "var/output", "traced_calls_trace":
        shutil.rmtree(bench.work / folder, ignore_errors=True)
    return {line.split()[0]: float(line.split()[1]) for line in lines
            if re.fullmatch(r"\S+ [\d.]+", line)}


def cost_per_call(bench: Bench) -> Figures:
    """time that a trace adds to a call on one rank, beside EZTrace"""
    program = bench.compile(PROGRAMS / "traced_calls.c")
    launch: Command = ["mpirun", "-np", 1]
    variants: dict[str, Command] = {
        "bare": [*launch, program],
        "--profile": ["atp-run", "--profile", *launch, program],
        "--trace": [*TRACE, *launch, program],
        "EZTrace": [*launch, "eztrace", "-t", "openmpi", program]}
    runs = in_rounds(bench.runs(9), {name: partial(times_by_call, bench, command)
                                     for name, command in variants.items()})
    bare = runs.pop("bare")
    for call in bare[0]:
        added = {name: [run[call] - peer[call] for run, peer in zip(runs[name], bare)]
                 for name in runs}
        yield median_of(call, [run[call] for run in bare], "ns")
        for name, times in added.items():
            yield median_of(f"  added by {name}", times, "ns")
        shares = [own / peer for own, peer in zip(added["--trace"], added["EZTrace"])]
        yield median_of("  ATP's against EZTrace's", shares, "times", at_most=0.5)


def lammps(bench: Bench) -> Figures:
    """time that a trace adds to the steps of LAMMPS's melt on 2 ranks"""
    job = lammps_job(bench, 2000)
    runs, peers = paired(bench, bench.runs(10), [*TRACE, *job], job, ("Step", "Loop time"))
    yield excess("time added by --trace", seconds(runs), seconds(peers), 3)
    yield excess("  CPU time", cpu(runs), cpu(peers), 3)
