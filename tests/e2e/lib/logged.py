"""Jobs of tests/programs/remote_control.c, followed through ATP's log."""

import re

from jobs import Launcher
from machines import read, wait_for

REMOTE_CONTROL = "programs/remote_control.c"


def start(machine, build, *options, launcher=Launcher("openmpi")):
    program = build(REMOTE_CONTROL, compiler=launcher.compiler)
    job = machine.start("atp-run", "--log=log", *options, *launcher.command(machine), program,
                        "order")
    return job.until("pid", 6)


def order(machine, text):
    (machine.work / "order").write_text(text + "\n")


def log(machine, host="n1"):
    return read(machine.work / "log" / f"atp.{host}.log")


def logged_pids(machine, pattern, count, host="n1"):
    """The processes that have logged this, once there are so many."""
    def found():
        pids = re.findall(rf"pid (\d+) {pattern}", log(machine, host))
        return pids if len(pids) >= count else None
    return wait_for(found, f"{pattern!r} in the log")
