"""Jobs of programs/random_fault.c on the testbed, timed from a fault at a random moment to its
summary. `measure` starts a cluster, and runs this file again inside it."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from figures import in_rounds
from harness import PROGRAMS, ROOT, Bench, Command, read, wait_for

DAY, POLL_INTERVAL = 86400, 0.25  # seconds


@dataclass
class Case:
    mode: str = "lockstep"  # see the program
    hosts: int = 3
    ranks_per_host: int = 2
    launcher: str = "mpirun"
    shared: bool = True  # the state directory
    notice: float = 0.2  # seconds from the order to the earliest fault
    logs: bool = False
    env: dict[str, str] = field(default_factory=dict)

    @property
    def ranks(self) -> int:
        return self.hosts * self.ranks_per_host

    @property
    def command(self) -> Command:
        places = ",".join(f"n{host + 1}:{self.ranks_per_host}" for host in range(self.hosts))
        options: dict[str, Command] = {
            "mpirun": ["--mca", "odls_base_sigkill_timeout", 0, "-H", places],
            "mpiexec.mpich": ["-hosts", places],
            "srun": ["--kill-on-bad-exit", "-N", self.hosts]}
        return [self.launcher, *options[self.launcher], "-n", self.ranks, "./job", self.mode]

    def compile(self, bench: Bench) -> None:
        compiler = "mpicc.mpich" if self.launcher == "mpiexec.mpich" else "mpicc"
        bench.run([compiler, "-g", "-O2", "-D_GNU_SOURCE", PROGRAMS / "random_fault.c", "-o",
                   "job"])


Timing = dict[str, float]  # seconds after the fault; empty unless there is one complete report


def log_directory() -> Path:
    """All hosts see it, and it is not on their file server."""
    return Path(os.environ["CLUSTER_DIR"]) / "log"


def start(case: Case, prefix: str) -> "subprocess.Popen[str]":
    """Returns when all ranks are ready."""
    Path("fault").unlink(missing_ok=True)
    for directory in Path("var/output"), log_directory():
        shutil.rmtree(directory, ignore_errors=True)
    log = {"ATP_LOG": str(log_directory())} if case.logs else {}
    job = subprocess.Popen([f"{prefix}/bin/atp-run", *map(str, case.command)], text=True,
                           env=os.environ | case.env | log, stdin=subprocess.DEVNULL,
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert job.stdout
    ready = 0
    while ready < case.ranks:
        if not (line := job.stdout.readline()):
            raise RuntimeError(f"the job ended with status {job.wait()} before it was ready")
        ready += line.count("ready")
    return job


def logged_times(event: str, fault: float) -> list[float]:
    """When each host first logged it, in seconds after the fault."""
    pattern = rf"(?m)^(\d+):(\d+):([\d.]+)Z .*{event}"
    found = (re.search(pattern, read(path)) for path in log_directory().iterdir())
    return [(int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3]) - fault + DAY / 2) % DAY
            - DAY / 2 for match in found if match]


def finish(case: Case, job: "subprocess.Popen[str]", rank: int | None = None) -> Timing:
    """From the time that the rank stored until the launcher passed the summary on."""
    assert job.stdout
    rank = random.randrange(case.ranks) if rank is None else rank
    moment = time.time() + case.notice + random.uniform(0, POLL_INTERVAL)
    Path("draft").write_text(f"{rank} {moment}\n")
    Path("draft").rename("fault")
    printed = [time.time() for line in job.stdout if line.startswith("ATP:")]
    if printed:  # a slow server may still be storing it
        wait_for(lambda: list(Path("var/output").glob("*/report.json")), "the report")
    reports = [json.loads(path.read_text()) for path in Path("var/output").glob("*/report.json")]
    if not job.wait() or len(printed) != 1 or len(reports) != 1 or reports[0]["missing"]:
        return {}
    fault = reports[0]["failures"][0]["time_us"] / 1e6
    timing = {"summary": printed[0] - fault}
    if case.logs:
        timing["woken"] = max(logged_times("(?:sent|received) request 1:", fault))
    return timing


def crash(case: Case, prefix: str) -> Timing:
    return finish(case, start(case, prefix))


def prepare(bench: Bench, case: Case) -> Command:
    """The words that run a command in a cluster for this case."""
    case.compile(bench)
    shutil.rmtree(bench.work / "var", ignore_errors=True)
    (bench.work / "var").mkdir()
    return [ROOT / "tests/testbed/cluster", "--hosts", case.hosts,
            *["--private", "var"] * (not case.shared), *["--slurm"] * (case.launcher == "srun"),
            "--"]


def measure(bench: Bench, case: Case, rounds: int, *prefixes: Path) -> list[list[Timing]]:
    """The runs of each installation."""
    output = bench.run([*prepare(bench, case), sys.executable, __file__, json.dumps(asdict(case)),
                        rounds, *prefixes]).output
    runs: list[list[Timing]] = json.loads(output)
    return runs


if __name__ == "__main__":
    CASE = Case(**json.loads(sys.argv[1]))
    VARIANTS = {prefix: partial(crash, CASE, prefix) for prefix in sys.argv[3:]}
    print(json.dumps(list(in_rounds(int(sys.argv[2]), VARIANTS).values())))
