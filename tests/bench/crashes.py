"""Crashes on the testbed. Each row starts a cluster, and runs this file again inside it."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from figures import Figure, Figures, median_of
from harness import ROOT, Bench, cpu_seconds, read, wait_for

IDLE_SPAN = 10  # seconds


def start_job(hosts: int, output: Path) -> "subprocess.Popen[bytes]":
    places = ",".join(f"n{host + 1}:2" for host in range(hosts))
    with open("job.log", "w") as log:
        return subprocess.Popen(
            ["atp-run", f"--output-dir={output}", "mpirun", "--mca", "odls_base_sigkill_timeout",
             "0", "-H", places, "-np", str(2 * hosts), "./remote_control", "order"],
            stdout=log, stderr=subprocess.PIPE)


def time_to_summary(job: "subprocess.Popen[bytes]", output: Path) -> float | None:
    """From the time that the rank stored until mpirun passed the summary on. None unless there is
    one complete report and the exit status of a crash."""
    assert job.stderr
    printed = [time.time() for line in job.stderr if line.startswith(b"ATP:")]
    reports = [json.loads(path.read_text()) for path in output.glob("*/report.json")]
    if job.wait() != 139 or len(printed) != 1 or len(reports) != 1 or reports[0]["missing"]:
        return None
    return printed[0] - float(reports[0]["failures"][0]["time_us"]) / 1e6


def crash_repeatedly(hosts: int, runs: int) -> list[float]:
    times = []
    for number in range(runs):
        output = Path(f"var/output{number}").resolve()
        Path("order").write_text(f"crash {number * 13 % (2 * hosts)}\n")
        times.append(time_to_summary(start_job(hosts, output), output))
    return [seconds for seconds in times if seconds is not None]


def agent_of_last_host(hosts: int) -> int:
    anchor = read(Path(os.environ["CLUSTER_DIR"]) / f"n{hosts}.pid").strip()
    space = os.readlink(f"/proc/{anchor}/ns/uts")
    return next(int(path.name) for path in Path("/proc").glob("[0-9]*")
                if read(path / "comm") == "atp-agent\n" and os.readlink(path / "ns/uts") == space)


def trace_files(agent: int) -> "subprocess.Popen[bytes]":
    tracer = subprocess.Popen(["strace", "-qq", "-f", "-e", "trace=%file", "-o", "trace", "-p",
                               str(agent)])
    wait_for(lambda: "TracerPid:\t0\n" not in read(f"/proc/{agent}/status"), "strace")
    return tracer


def traced_calls() -> list[str]:
    """Those on the state and output directories."""
    return [line for line in read("trace").splitlines() if f"{Path.cwd()}/var" in line]


def watch_one_host(hosts: int) -> list[float]:
    output = Path("var/output").resolve()
    job = start_job(hosts, output)
    wait_for(lambda: read("job.log").count("pid") == 2 * hosts, "the ranks")
    time.sleep(1)
    agent = agent_of_last_host(hosts)
    before = cpu_seconds(agent)
    time.sleep(IDLE_SPAN)
    load = 100 * (cpu_seconds(agent) - before) / IDLE_SPAN
    tracer = trace_files(agent)
    time.sleep(IDLE_SPAN / 2)
    idle = len(traced_calls())
    Path("order").write_text("crash 2\n")
    if time_to_summary(job, output) is None or tracer.wait():
        raise RuntimeError("the crash gave no complete report")
    calls = traced_calls()[idle:]
    writes = [call for call in calls if re.search(r"O_CREAT|mkdir|link|rename|rmdir", call)]
    return [load, idle / (IDLE_SPAN / 2), len(calls), len(writes)]


def in_cluster(bench: Bench, hosts: int, runs: int, private: bool = False) -> list[float]:
    """With no runs, it watches one host."""
    bench.compile(ROOT / "tests/programs/remote_control.c")
    bench.run(["rm", "-rf", "var"])
    (bench.work / "var").mkdir()
    options = ["--private", "var"] * private
    output = bench.run([ROOT / "tests/testbed/cluster", "--hosts", hosts, *options, "--",
                        sys.executable, __file__, hosts, runs]).output
    return [float(word) for word in output.split()]


def latency(bench: Bench, hosts: int, runs: int, private: bool) -> Figures:
    times = in_cluster(bench, hosts, runs, private)
    directory = "no shared directory" if private else "shared directory"
    yield Figure(f"complete reports, {directory}", len(times), f"of {runs}", at_least=runs)
    if times:
        yield median_of("  fault to summary", times, "s")
        yield Figure("  the slowest", max(times), "s", at_most=2)


def many_hosts(bench: Bench) -> Figures:
    """from a fault to its summary, 64 ranks on 32 hosts of the testbed"""
    yield from latency(bench, 32, bench.runs(5), private=False)


def many_times(bench: Bench) -> Figures:
    """100 crashes in a row on 3 hosts, with and without a shared directory"""
    for private in False, True:
        yield from latency(bench, 3, bench.runs(100), private)


def file_operations(bench: Bench) -> Figures:
    """the agent of a host that neither fails nor collects, in a job on 4 hosts"""
    load, idle, calls, writes = in_cluster(bench, 4, 0)
    yield Figure("CPU time while idle", load, "% of a core", at_most=0.1)
    yield Figure("calls on the shared directories while idle", idle, "a second")
    yield Figure("calls on them from a crash to the end", calls, "")
    yield Figure("  of which write or remove", writes, "", at_most=0)


if __name__ == "__main__":
    HOSTS, RUNS = map(int, sys.argv[1:])
    print(*(crash_repeatedly(HOSTS, RUNS) if RUNS else watch_one_host(HOSTS)))
