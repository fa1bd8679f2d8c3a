"""What the flight recorder adds to MPI calls."""

from collections.abc import Iterator
from functools import partial

from figures import Figures, in_rounds, median_of
from harness import PROGRAMS, Bench, Command

THREAD_LEVELS: dict[str, Command] = {"single": [], "multiple": ["multiple"]}
POLLS = ("Iprobe", "Test")
RELEASE = "the release"


def times_by_call(bench: Bench, command: Command) -> dict[str, float]:
    lines = bench.run_job(command).output.splitlines()
    return {call: float(time) for call, time in map(str.split, lines)}


def added_times(bench: Bench, rounds: int, job: Command,
                more: dict[str, Command]) -> Iterator[tuple[str, dict[str, list[float]]]]:
    """For each line that the job prints: its times without ATP, and what each variant adds."""
    variants: dict[str, Command] = {"bare": [], "ATP": ["atp-run"], **more}
    if bench.release:
        variants[RELEASE] = [bench.release / "bin/atp-run"]
    runs = in_rounds(bench.runs(rounds), {name: partial(times_by_call, bench, [*start, *job])
                                          for name, start in variants.items()})
    bare = runs.pop("bare")
    for call in bare[0]:
        yield call, {"bare": [run[call] for run in bare]} | {
            name: [run[call] - peer[call] for run, peer in zip(runs[name], bare)] for name in runs}


def rows(title: str, times: dict[str, list[float]], at_most: float | None) -> Figures:
    for name, values in times.items():
        yield (median_of(title, values, "ns") if name == "bare" else
               median_of(f"  added by {name}", values, "ns", None if name == RELEASE else at_most))


def cost_per_call(bench: Bench) -> Figures:
    """time per call of MPI's cheapest calls, on one rank"""
    program = bench.compile(PROGRAMS / "cheap_calls.c")
    for level, arguments in THREAD_LEVELS.items():
        for call, times in added_times(bench, 9, ["mpirun", "-np", 1, program, *arguments],
                                       {"ATP_RECORD=0": ["atp-run", "--record=0"]}):
            yield from rows(f"{call}, thread {level}", times, 20)
            if RELEASE in times and call.startswith(POLLS):
                shares = [now / then for now, then in zip(times["ATP"], times[RELEASE])]
                yield median_of("  ATP's against the release's", shares, "times", at_most=0.5)


def waitall(bench: Bench) -> Figures:
    """time of MPI_Waitall, by the number of its requests"""
    job: Command = ["mpirun", "-np", 1, bench.compile(PROGRAMS / "waitall.c")]
    for count, times in added_times(bench, 9, job, {}):
        yield from rows(f"{count} requests", times, 20 + 3 * int(count))


def two_ranks(bench: Bench) -> Figures:
    """time per message between two ranks of one host"""
    job: Command = ["mpirun", "-np", 2, bench.compile(PROGRAMS / "two_ranks.c")]
    for pattern, times in added_times(bench, 15, job, {}):
        yield from rows(pattern, times, None)
