"""Times atpview --list on the reports of a large ensemble."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from figures import Figures, median_of
from harness import ROOT, Bench

REPORTS = 10_000
PROGRAMS = ["crash/segv.c", "crash/null_call.c", "crash/all_ranks_assert.c", "death/mpi_abort.c",
            "death/early_exit.c"]


def real_report(bench: Bench, source: str) -> str:
    program = bench.compile(ROOT / "tests/cases" / source)
    output = bench.work / f"output-{program.name}"
    subprocess.run(["atp-run", f"--output-dir={output}", "mpirun", "-np", "6", str(program)],
                   cwd=bench.work, env=bench.env, stdin=subprocess.DEVNULL, capture_output=True)
    found = list(output.glob("*/report.json"))
    if len(found) != 1:
        raise RuntimeError(f"{source} gave {len(found)} reports")
    return found[0].read_text()


def make_ensemble(folder: Path, originals: Sequence[str], has_signature: bool) -> None:
    """Each run has a directory, a job id, a time and an argument of its own."""
    for number in range(REPORTS):
        report = json.loads(originals[number % len(originals)])
        report["job"]["id"] = str(number)
        report["job"]["arguments"].append(f"input.{number}")
        report["time_us"] += number * 1_000_000
        if not has_signature:
            del report["signature"]
        directory = folder / f"run{number}" / f"atp.{number}-1"
        directory.mkdir(parents=True)
        (directory / "report.json").write_text(json.dumps(report))


def many_reports(bench: Bench) -> Figures:
    """atpview --list on 10,000 reports of 6 ranks with 5 causes, from the page cache"""
    originals = [real_report(bench, source) for source in PROGRAMS]
    for name, has_signature in ("with signatures", True), ("without, as of version 0.1", False):
        folder = bench.work / f"ensemble-{has_signature}"
        make_ensemble(folder, originals, has_signature)
        runs = [bench.run(["atpview", "--list", folder]) for _ in range(bench.runs(5))]
        heading = runs[0].output.partition("\n")[0]
        if heading != f"ATP: {REPORTS} reports in {len(PROGRAMS)} groups":
            raise RuntimeError(f"the list says: {heading}")
        yield median_of(f"Reports {name}", [run.seconds for run in runs], "s", at_most=2)
