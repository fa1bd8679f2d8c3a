"""Times the merging of core files."""

import json
import time
from pathlib import Path

from figures import Figure, Figures, in_rounds, median_of
from harness import PROGRAMS, Bench

RANKS = 64


def dump_cores(bench: Bench, program: Path) -> list[Path]:
    """ATP writes them, since the kernel's setting for cores is the whole machine's."""
    with bench.running(["mpirun", "-np", RANKS, program], "hung") as launcher:
        bench.run(["env", f"ATP_MAX_CORES={RANKS}", "ATP_MAX_CORE_SIZE=100G", "atp-dump", "--hang",
                   f"--cores=0-{RANKS - 1}", launcher])
    cores = sorted(bench.work.glob("var/output/*/core.*"))
    if len(cores) != RANKS:
        raise RuntimeError(f"there are {len(cores)} cores instead of {RANKS}")
    return cores


def time_atpview(bench: Bench, cores: list[Path]) -> float:
    usage = bench.run(["atpview", "--format=json", *cores])
    in_main = {node["ranks"] for node in json.loads(usage.output)["nodes"]
               if node.get("function") == "_start"}
    if in_main != {f"0-{RANKS - 1}"}:
        raise RuntimeError(f"only ranks {in_main} have a whole stack")
    return usage.seconds


def time_gdb(bench: Bench, program: Path, cores: list[Path]) -> float:
    """Like ATP, gdb is kept from unpacking the debug files of the system's libraries."""
    start = time.monotonic()
    for core in cores:
        usage = bench.run(["gdb", "-batch", "-nx", "-iex", "set debug-file-directory /nonexistent",
                           "-ex", "thread apply all bt", program, core])
        if " main (" not in usage.output:
            raise RuntimeError(f"gdb found no stack in {core}")
    return time.monotonic() - start


def many_cores(bench: Bench) -> Figures:
    """atpview on the cores of 64 ranks, against a loop of gdb"""
    program = bench.compile(PROGRAMS / "hang.c")
    cores = dump_cores(bench, program)
    times = in_rounds(bench.runs(5), {"atpview": lambda: time_atpview(bench, cores),
                                      "gdb": lambda: time_gdb(bench, program, cores)})
    blocks = sum(core.stat().st_blocks for core in cores)
    yield Figure("the cores' size on disk", blocks * 512 / 1e6, "MB")
    yield median_of("atpview, merged into one tree", times["atpview"], "s")
    yield median_of("a loop of gdb, not merged", times["gdb"], "s")
    yield median_of("gdb's time over atpview's",
                    [peer / own for own, peer in zip(times["atpview"], times["gdb"])], "times",
                    at_least=10)
