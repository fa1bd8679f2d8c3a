"""Snapshots of hung ranks, against loops of eu-stack, gdb and py-spy."""

import json
import math
import re
import shutil
import statistics
from pathlib import Path

from figures import Figure, Figures, in_rounds, median_of
from harness import PROGRAMS, Bench, Command, Usage, children, read

RANKS = 64
PYTHON_RANKS = 32
DWARF_BYTES = 200e6
HIT_UNITS = 4
EU_STACK = ["eu-stack", "-s", "-i", "-p"]
PY_SPY = ["py-spy", "dump", "--native", "--pid"]
GDB = ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p"]


def hung_job(program: Path) -> Command:
    return ["atp-run", "--ignore-sigterm=1", "mpirun", "-np", RANKS, program]


def give_way(launcher: int) -> None:
    """Linux may share the CPUs out among sessions first. Then the ranks' idle priority would count
    only against a tool in their own session."""
    group = Path(f"/proc/{launcher}/autogroup")
    if group.exists():
        group.write_text("19")


def loop(bench: Bench, tool: Command, ranks: list[int], function: str) -> float:
    runs = [bench.run([*tool, pid]) for pid in ranks]
    if not all(function in run.output for run in runs):
        raise RuntimeError(f"{tool[0]} did not find {function} on every rank")
    return sum(run.seconds for run in runs)


def dump(bench: Bench, launcher: int, function: str, key: str) -> float:
    """The report must have the function, with a line and with this key."""
    usage = bench.run(["atp-dump", "--hang", "--samples", 1, launcher])
    report = json.loads(read(Path(usage.output.split()[-1]) / "report.json"))
    if report["missing"] or not any(function in node.get("function", "") and node.get(key)
                                    and node.get("line") for node in report["nodes"]):
        raise RuntimeError(f"the snapshot is not complete:\n{usage.output}")
    return usage.seconds


def against(bench: Bench, tool: Command, launcher: int, ranks: list[int], rounds: int,
            key: str = "inlined", at_least: float = 20) -> list[Figure]:
    """The first figure is the time of atp-dump."""
    def dumps() -> float:
        return statistics.median(dump(bench, launcher, "await_others", key) for _ in range(3))

    give_way(launcher)
    times = in_rounds(bench.runs(rounds), {
        "atp": dumps, "peer": lambda: loop(bench, tool, ranks, "await_others")})
    ratios = [peer / own for own, peer in zip(times["atp"], times["peer"])]
    return [median_of("atp-dump --hang --samples 1", times["atp"], "s"),
            median_of(f"loop of {' '.join(map(str, tool[:-1]))}", times["peer"], "s"),
            median_of(f"faster than {tool[0]}", ratios, "times", at_least=at_least)]


def stop_times(bench: Bench, ranks: list[int]) -> Figures:
    output = bench.run([bench.build / "tests/bench/stop-time", bench.runs(20), *ranks]).output
    times = sorted(int(line) / 1e6 for line in output.split())
    yield Figure("sampler's CPU time while a thread stops: median", statistics.median(times), "ms")
    yield Figure("  99th percentile", times[len(times) * 99 // 100], "ms")
    yield Figure(f"  longest of {len(times)}", times[-1], "ms", at_most=2)


def small_program(bench: Bench) -> Figures:
    """64 hung ranks on one host, against eu-stack and gdb"""
    with bench.running(hung_job(bench.compile(PROGRAMS / "hang.c")), "hung") as launcher:
        ranks = children(launcher, "hang")
        figures = against(bench, EU_STACK, launcher, ranks, 5, at_least=100)
        yield from figures
        yield from stop_times(bench, ranks)
        gdb = loop(bench, GDB, ranks, "await_others")
        yield Figure("loop of gdb, once", gdb, "s")
        yield Figure("faster than gdb", gdb / figures[0].value, "times", at_least=100)


def python_script(bench: Bench) -> Figures:
    """32 hung ranks of a Python script, against py-spy"""
    if not shutil.which("py-spy"):
        raise RuntimeError("py-spy is not on PATH; conda-forge has it")
    job = ["atp-run", "--ignore-sigterm=1", "mpirun", "-np", str(PYTHON_RANKS), "/usr/bin/python3",
           str(PROGRAMS / "hang.py")]
    with bench.running(job, "hung") as launcher:
        ranks = children(launcher, "python3")
        if len(ranks) != PYTHON_RANKS:
            raise RuntimeError(f"found {len(ranks)} of the {PYTHON_RANKS} ranks")
        yield from against(bench, PY_SPY, launcher, ranks, 5, key="calls", at_least=10)


def dwarf_bytes(bench: Bench, file: str) -> int:
    sections = bench.run(["size", "-A", file]).output
    return sum(map(int, re.findall(r"(?m)^\.debug_\w+\s+(\d+)", sections)))


def build_large_program(bench: Bench) -> Path:
    """One unit is linked in many times. Ranks hang in a few copies, spread over the program."""
    bench.run(["g++", "-g", "-O1", "-c", PROGRAMS / "large_unit.cpp", "-o", "unit.o"])
    bench.run(["objcopy", "--localize-symbol=enter_unit", "unit.o", "filler.o"])
    sections = bench.run(["size", "-A", "unit.o"]).output
    unshared = int(re.findall(r"(?m)^\.debug_info\s+(\d+)", sections)[0])
    objects: list[str] = []
    for unit in range(HIT_UNITS):
        bench.run(["objcopy", f"--redefine-sym=enter_unit=enter_unit{unit}", "unit.o", f"{unit}.o"])
        objects += ["filler.o"] * math.ceil(DWARF_BYTES / unshared / HIT_UNITS) + [f"{unit}.o"]
    bench.run(["mpicc", "-g", "-O2", "-D_GNU_SOURCE", "-DLARGE", PROGRAMS / "hang.c", *objects,
               "-lstdc++", "-o", "large"])
    return bench.work / "large"


def large_program(bench: Bench) -> Figures:
    """the same with a C++ program of at least 200 MB of DWARF"""
    program, usage = build_large_program(bench), Usage()
    yield Figure("DWARF", dwarf_bytes(bench, program.name) / 1e6, "MB", at_least=DWARF_BYTES / 1e6)
    with bench.running(hung_job(program), "hung", usage) as launcher:
        yield from against(bench, EU_STACK, launcher, children(launcher, program.name), 1)
    yield Figure("agent's peak memory", usage.agent_megabytes, "MB", at_most=300)
