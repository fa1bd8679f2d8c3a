"""Jobs that are too large to run, in the simulation of tests/bench/simulation."""

import json
import shutil
from pathlib import Path

import plot
import viewing
from figures import Figure, Figures
from harness import Bench, megabytes, read

MILLION = 1 << 20
CURVES = {"crash, 1% silent": ("chain crash silent", [1 << power for power in range(10, 21, 2)]),
          "all stacks differ": ("chain distinct", [1 << power for power in range(10, 17, 2)])}


def report_directory(bench: Bench) -> Path:
    return bench.work / "atp.4711-1"


def simulate(bench: Bench, ranks: int, shape: str) -> dict[str, float]:
    """Also checks the verdict: it names the stalled rank, or in a hang the silent hosts."""
    shutil.rmtree(report_directory(bench), ignore_errors=True)
    program = bench.build / "tests/bench/simulation/simulate"
    costs: dict[str, float] = json.loads(bench.run([program, ".", ranks, *shape.split()]).output)
    report = json.loads(read(report_directory(bench) / "report.json"))
    blames_silent = "silent" in shape and "crash" not in shape
    if report["verdict"]["suspects"] != (report["missing"] if blames_silent
                                         else str(costs["stalled"])):
        raise RuntimeError(f"wrong verdict for {shape}: {report['verdict']['text']}")
    return costs | {"memory": megabytes(costs["memory_kib"]), "value": costs["largest_value"] / 1e3}


def million_ranks(bench: Bench) -> Figures:
    """SIMULATED: hangs of 1,048,576 ranks on 8,192 hosts, and atpview on their reports"""
    for shape in "chain", "chain silent", "grid", "grid silent":
        costs = simulate(bench, MILLION, shape)
        yield Figure(f"{shape}: CPU time on the critical path", costs["critical_path"], "s",
                     at_most=1)
        for step in "merge", "judge", "write":
            yield Figure(f"  the root's time to {step}", costs[step], "s")
        yield Figure("  largest agent", costs["memory"], "MB", at_most=256)
        yield Figure("  largest value", costs["value"], "kB")
        yield from viewing.browse(bench, report_directory(bench), "exchange_halo")


def growth(bench: Bench) -> Figures:
    """SIMULATED: time, memory and bytes per value from 1,024 ranks up"""
    curves = {}
    for name, (shape, sizes) in CURVES.items():
        curves[name] = curve = {ranks: simulate(bench, ranks, shape) for ranks in sizes}
        for ranks, costs in curve.items():
            yield Figure(f"{name}, {ranks:,} ranks: critical path", costs["critical_path"], "s")
            yield Figure("  all agents together", costs["total"], "s")
            yield Figure("  largest agent", costs["memory"], "MB", at_most=256)
            yield Figure("  largest value", costs["value"], "kB")
        slope = plot.slope({ranks: costs["total"] for ranks, costs in curve.items()})
        yield Figure(f"{name}: total work for ten times the ranks", 10**slope, "times", at_most=11)
    if bench.plot:
        bench.plot.write_text(plot.draw(curves))
