"""One run of a job, and all that can be seen of it afterwards."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

LINGER_SECONDS = 10  # for which a job's processes may outlive its launcher
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Way:
    name: str
    prefix: tuple[str, ...] = ()  # the words before the launcher
    profiles: bool = False


WITHOUT_ATP = Way("without ATP")


def ways_with_atp(installation: Path) -> list[Way]:
    atp_run = str(installation / "bin" / "atp-run")
    module = ("env", f"LD_PRELOAD={installation / 'lib' / 'libatp.so'}",
              "ASAN_OPTIONS=verify_asan_link_order=0")
    return [Way("preloaded", module), Way("with ATP", (atp_run,)),
            Way("profiled", (atp_run, "--profile"), profiles=True),
            Way("traced", (atp_run, "--trace"), profiles=True)]


@dataclass(frozen=True)
class Job:
    command: list[str]
    variables: dict[str, str]
    inputs: list[Path]  # linked into the working directory
    place: Path  # the same for all its runs, since a program may print its paths


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it did not end in time
    stdout: str
    stderr: str
    files: list[str]  # that it left in its working directory and in ATP's state directory
    processes: list[str]  # that it left running
    reports: list[str]  # the trigger of each


def processes_of(state: Path) -> dict[int, str]:
    """Those that have this run's own state directory in their environment, with their names."""
    mark, found = os.fsencode(f"ATP_STATE_DIR={state}\0"), {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (entry / "environ").read_bytes():
                found[int(entry.name)] = (entry / "comm").read_text(errors="replace").strip()
    return found


def end_processes(state: Path, patience: float) -> list[str]:
    """Returns the names of those that did not end by themselves."""
    deadline = time.monotonic() + patience
    while (left := processes_of(state)) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    for pid in left:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return sorted(left.values())


def trigger_of(report: Path) -> str:
    try:
        return str(json.loads((report / "report.json").read_text())["trigger"])
    except (OSError, ValueError, KeyError):
        return "unreadable"


def await_status(launcher: subprocess.Popen[bytes], timeout: float) -> int | None:
    try:
        status = launcher.wait(timeout)
    except subprocess.TimeoutExpired:
        launcher.kill()
        launcher.wait()
        return None
    return status if status >= 0 else 128 - status


def run(job: Job, way: Way, timeout: float) -> Outcome:
    shutil.rmtree(job.place, ignore_errors=True)
    work, temporary, state, reports = (job.place / name for name in ("cwd", "tmp", "state", "out"))
    for directory in work, temporary:
        directory.mkdir(parents=True)
    links = {path.name: path for path in job.inputs}
    for name, path in links.items():
        (work / name).symlink_to(path)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ATP_")}
    environment.update(job.variables, TMPDIR=str(temporary), PWD=str(work),
                       ATP_STATE_DIR=str(state), ATP_OUTPUT_DIR=str(reports))
    with open(job.place / "stdout", "ab") as out, open(job.place / "stderr", "ab") as err:
        status = await_status(
            subprocess.Popen([*way.prefix, *job.command], cwd=work, env=environment, stdout=out,
                             stderr=err, stdin=subprocess.DEVNULL, start_new_session=True), timeout)
    processes = end_processes(state, 0 if status is None else LINGER_SECONDS)
    files = [path.name for path in work.iterdir() if path.name not in links]
    files += [f"ATP's state: {path.name}" for path in state.glob("*")]
    stdout, stderr = ((job.place / name).read_bytes().decode(errors="backslashreplace")
                      for name in ("stdout", "stderr"))
    outcome = Outcome(status, stdout, stderr, sorted(files), processes,
                      sorted(map(trigger_of, reports.glob("*"))))
    shutil.rmtree(job.place, ignore_errors=True)
    return outcome
