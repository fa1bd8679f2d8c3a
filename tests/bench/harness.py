"""Starts jobs on this host, and accounts for all their processes, the detached agent included."""

import ctypes
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/bench/programs"
PATIENCE = 60  # seconds

Command = Sequence[str | Path | int]


@dataclass
class Usage:
    seconds: float = 0
    cpu: float = 0  # of all processes
    agent_megabytes: float = 0  # the peak of the agent or any of its workers
    output: str = ""


def adopt_orphans() -> None:
    pr_set_child_subreaper = 36
    ctypes.CDLL(None).prctl(pr_set_child_subreaper, 1, 0, 0, 0)


def reap_orphans() -> float:
    """Waits for them all, and returns the largest one's peak memory in MB."""
    peak = 0
    with suppress(ChildProcessError):
        while True:
            peak = max(peak, os.wait4(-1, 0)[2].ru_maxrss)
    return megabytes(peak)


def megabytes(kibibytes: float) -> float:
    return kibibytes * 1024 / 1e6


def read(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def status_field(pid: int, name: str) -> int:
    return int(re.findall(rf"(?m)^{name}:\s*(\d+)", read(f"/proc/{pid}/status"))[0])


def cpu_seconds(pid: int) -> float:
    """Of all its threads."""
    return sum(int(read(path).split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def children(pid: int, name: str = "") -> list[int]:
    pids = [int(word) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for word in read(path).split()]
    return [child for child in pids if name in ("", read(f"/proc/{child}/comm").strip())]


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)


def describe_machine() -> str:
    model = re.findall(r"model name\s*: (.*)", read("/proc/cpuinfo"))[0]
    return (f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {os.uname().release}, "
            f"load {os.getloadavg()[0]:.1f}\nIntervals are for the median, at 95%.")


@dataclass
class Bench:
    prefix: Path
    build: Path
    work: Path
    repeats: float
    plot: Path | None
    release: Path | None  # another installation, to compare with

    def runs(self, usual: int) -> int:
        return max(1, round(usual * self.repeats))

    @property
    def env(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items()
               if not name.startswith(("ATP_", "SLURM_", "LD_PRELOAD", "DEBUGINFOD_"))}
        return env | {
            "PATH": f"{self.prefix}/bin:{env['PATH']}", "LC_ALL": "C.UTF-8", "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1", "ATP_OUTPUT_DIR": f"{self.work}/var/output",
            "ATP_STATE_DIR": f"{self.work}/var/state", "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "vader,self"}

    def run(self, command: Command) -> Usage:
        """Only the time and the output."""
        start = time.monotonic()
        done = subprocess.run([str(word) for word in command], cwd=self.work, env=self.env,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command} gave status {done.returncode}:\n{done.stderr[-2000:]}")
        return Usage(time.monotonic() - start, output=done.stdout)

    def run_job(self, command: Command) -> Usage:
        before = os.times()
        usage = self.run(command)
        usage.agent_megabytes = reap_orphans()
        after = os.times()
        usage.cpu = (after.children_user + after.children_system
                     - before.children_user - before.children_system)
        return usage

    @contextmanager
    def running(self, command: Command, ready: str, usage: Usage | None = None) -> Iterator[int]:
        """Gives the launcher's pid once the job has printed `ready`, and ends it afterwards."""
        log = self.work / "job.log"
        with open(log, "w") as output:
            job = subprocess.Popen([str(word) for word in command], cwd=self.work, env=self.env,
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                   start_new_session=True)
        try:
            wait_for(lambda: ready in read(log) or job.poll() is not None, f"'{ready}'")
            if job.poll() is not None:
                raise RuntimeError(f"{command} ended early:\n{read(log)[-2000:]}")
            yield job.pid
        finally:
            job.terminate()
            job.wait()
            (usage or Usage()).agent_megabytes = reap_orphans()

    def compile(self, source: Path) -> Path:
        self.run(["mpicc", "-g", "-O2", "-D_GNU_SOURCE", source, "-o", source.stem])
        return self.work / source.stem
