"""Times the two timelines on large traces: atpview's and that of the web page."""

import json
import os
import re
import time
from pathlib import Path

from figures import Figure, Figures
from harness import ROOT, Bench, megabytes, status_field
from viewing import time_key, time_to_draw, viewing

EVENTS, EVENTS_PER_ROUND = 10_000_000, 10
KEYS = "++H--j<wz0"
CHROMIUM = ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,1000", "--dump-dom"]
# Reading a pixel makes the browser finish what it was told to draw.
STOPWATCH = """<script>
const drawn = () => (chart.getContext("2d").getImageData(0, 0, 1, 1), performance.now());
const times = [drawn()];
for (const id of ["zoom-in", "zoom-in", "zoom-out", "ranks-in", "whole-trace"]) {
  const start = performance.now();
  document.getElementById(id).click();
  times.push(drawn() - start);
}
document.documentElement.textContent = `times ${JSON.stringify(times)}`;
</script>"""


def write_report(bench: Bench, ranks: int) -> Path:
    report = bench.work / f"atp.{ranks}-1"
    report.mkdir()
    (report / "report.json").write_text(json.dumps({
        "format": "atp-report", "version": 1, "job": {"id": str(ranks), "size": ranks},
        "nodes": [{"id": 0, "function": "/"}, {"id": 1, "parent": 0, "function": "main"}],
        "stacks": [{"node": 1, "ranks": f"0-{ranks - 1}", "lead": True}]}))
    rounds = -(-EVENTS // (EVENTS_PER_ROUND * ranks))
    bench.run(["./write_trace", report / "trace", ranks, rounds, ROOT / "examples/halo.c", "main",
               "varied"])
    return report


def in_terminal(bench: Bench, report: Path, ranks: int) -> Figures:
    keys = KEYS + "aa" * (ranks > 50)  # which would change nothing if all ranks fit
    with viewing(bench, report) as (terminal, pid):
        time_to_draw(terminal, 0, b"timeline")
        start = time.monotonic()
        os.write(terminal, b"T")
        yield Figure("  atpview: opening the timeline",
                     time_to_draw(terminal, start, b"a column is"), "s", at_most=2)
        yield Figure(f"  atpview: slowest of {len(keys)} keys",
                     1000 * max(time_key(terminal, key) for key in keys), "ms", at_most=50)
        yield Figure("  atpview: peak memory", megabytes(status_field(pid, "VmHWM")), "MB",
                     at_most=300)


def in_browser(bench: Bench, report: Path) -> Figures:
    written = bench.run(["atpview", "--format=html", report])
    yield Figure("  page: writing it", written.seconds, "s", at_most=3)
    yield Figure("  page: size", len(written.output.encode()) / 1e6, "MB", at_most=8)
    page = report / "page.html"
    page.write_text(written.output + STOPWATCH)
    shown = bench.run([*CHROMIUM, *["--no-sandbox"] * (os.geteuid() == 0),
                       f"--user-data-dir={bench.work}/chromium", page.as_uri()]).output
    if not (found := re.search(r"times (\[[\d.,]+\])", shown)):
        raise RuntimeError("the page did not draw its timeline")
    first, *zooms = json.loads(found[1])
    yield Figure("  page: loading and first drawing", first / 1000, "s", at_most=1)
    yield Figure(f"  page: slowest of {len(zooms)} zooms", max(zooms), "ms", at_most=100)


def ten_million_events(bench: Bench) -> Figures:
    """The timelines of atpview and of the page in Chromium, on traces of 10 million events."""
    flags = bench.run(["pkg-config", "--cflags", "--libs", "otf2"]).output.split()
    bench.run(["gcc", "-O2", ROOT / "tests/programs/write_trace.c", *flags, "-o", "write_trace"])
    for ranks in (8, 4096):
        report = write_report(bench, ranks)
        size = sum(path.stat().st_size for path in (report / "trace").rglob("*.evt"))
        yield Figure(f"{ranks:,} ranks: the events' files", size / 1e6, "MB")
        yield from in_terminal(bench, report, ranks)
        yield from in_browser(bench, report)
