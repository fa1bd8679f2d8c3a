"""Times atpview on a pseudo-terminal."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from figures import Figure, Figures
from harness import PATIENCE, Bench, megabytes, status_field

KEYS = "jjJkJ]ss.LLiittt"
QUIET = 0.3  # seconds without output, after which a screen counts as drawn


def time_to_draw(terminal: int, start: float, wanted: bytes = b"") -> float:
    shown, last = b"", start
    while select.select([terminal], [], [], QUIET if shown and wanted in shown else PATIENCE)[0]:
        shown += os.read(terminal, 1 << 16)
        last = time.monotonic()
    if not shown or wanted not in shown:
        raise TimeoutError("atpview did not draw its screen")
    return last - start


def time_key(terminal: int, key: str) -> float:
    start = time.monotonic()
    os.write(terminal, key.encode())
    return time_to_draw(terminal, start)


@contextmanager
def viewing(bench: Bench, report: Path) -> Iterator[tuple[int, int]]:
    """Gives the terminal and the viewer's pid."""
    terminal, other_end = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    viewer = subprocess.Popen(["atpview", report], stdin=other_end, stdout=other_end,
                              env=bench.env | {"TERM": "xterm-256color"}, start_new_session=True)
    try:
        yield terminal, viewer.pid
    finally:
        viewer.kill()
        viewer.wait()
        os.close(terminal)
        os.close(other_end)


def browse(bench: Bench, report: Path, wanted: str) -> Figures:
    start = time.monotonic()
    with viewing(bench, report) as (terminal, pid):
        yield Figure("  atpview: first screen", time_to_draw(terminal, start, wanted.encode()), "s",
                     at_most=1)
        yield Figure(f"  atpview: slowest of {len(KEYS)} keys",
                     1000 * max(time_key(terminal, key) for key in KEYS), "ms", at_most=50)
        yield Figure("  atpview: peak memory", megabytes(status_field(pid, "VmHWM")), "MB",
                     at_most=300)
