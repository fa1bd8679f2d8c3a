"""What the flight recorder adds to one MPI call."""

from functools import partial

from figures import Figures, in_rounds, median_of
from harness import PROGRAMS, Bench, Command

VARIANTS: dict[str, Command] = {
    "bare": [], "ATP": ["atp-run"], "ATP_RECORD=0": ["atp-run", "--record=0"]}
THREAD_LEVELS: dict[str, Command] = {"single": [], "multiple": ["multiple"]}


def times_by_call(bench: Bench, command: Command) -> dict[str, float]:
    lines = bench.run_job(command).output.splitlines()
    return {call: float(time) for call, time in map(str.split, lines)}


def cost_per_call(bench: Bench) -> Figures:
    """time per call of MPI's cheapest calls, on one rank"""
    program = bench.compile(PROGRAMS / "cheap_calls.c")
    for level, arguments in THREAD_LEVELS.items():
        runs = in_rounds(bench.runs(9), {
            name: partial(times_by_call, bench, [*start, "mpirun", "-np", 1, program, *arguments])
            for name, start in VARIANTS.items()})
        for call in runs["bare"][0]:
            yield median_of(f"{call}, thread {level}", [run[call] for run in runs["bare"]], "ns")
            for name in list(VARIANTS)[1:]:
                added = [run[call] - bare[call] for run, bare in zip(runs[name], runs["bare"])]
                yield median_of(f"  added by {name}", added, "ns", at_most=20)
