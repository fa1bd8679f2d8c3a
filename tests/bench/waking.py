"""The whole protocol in the simulation, and how well that predicts runs on the testbed."""

import json
import statistics
import subprocess
import sys
import time

import faults
import scale
from faults import Case, Timing
from figures import Figure, Figures, median_of
from harness import ROOT, Bench, read, wait_for

Site = dict[str, float]  # what differs from simulation/site.h

SEEDS = 5
SITES: dict[str, Site] = {
    "file server of 50,000 operations a second": {"file_capacity": 50000},
    "file server of 20,000 operations a second": {"file_capacity": 20000},
    "file server with 2 ms of latency": {"file_latency": 0.002},
    "launcher that carries 20,000 questions a second": {"launcher_capacity": 20000},
    "MPICH": {"has_pmix": 0},
    "8 hosts frozen": {"frozen_hosts": 8},
    "the same, not on NFS": {"frozen_hosts": 8, "is_nfs": 0},
    "polling alone": {"has_locks": 0},
    "no shared directory": {"is_shared": 0}}
# Next to the hosts' work on two cores, all else on one machine takes no time.
ONE_MACHINE: Site = {"ranks_per_host": 1, "cores": 2, "file_latency": 0, "pmix_latency": 0,
                     "connect_time": 0}
NFS_CASE = Case("dozing", hosts=6, ranks_per_host=1, launcher="mpiexec.mpich", notice=2, logs=True)
NFS_DELAYS = 0, 0.03, 0.1  # seconds
HEALTHY_SPAN = 20  # seconds


def simulate(bench: Bench, site: Site, *words: str) -> dict[str, list[float]]:
    """Each figure, for faults on several hosts and at several moments."""
    command = [str(bench.build / "tests/bench/simulation/simulate-protocol"), *words,
               *(f"{name}={value}" for name, value in site.items())]
    runs = [json.loads(bench.run([*command, f"seed={seed}"]).output) for seed in range(SEEDS)]
    return {name: [run[name] for run in runs] for name in runs[0]}


def million_ranks(bench: Bench) -> Figures:
    """SIMULATED: from a fault to its summary on 8,192 hosts, with the whole protocol"""
    for shape in "grid crash", "chain crash":
        scale.simulate(bench, scale.MILLION, shape)
        runs = simulate(bench, {}, "costs=costs")
        yield Figure(f"{shape}: hosts missing from the report", max(runs["missing_hosts"]), "",
                     at_most=0)
        yield median_of("  all hosts have the request", runs["woken"], "s")
        yield median_of("  fault to summary", runs["summary"], "s", at_most=2)
        yield median_of("  the failed rank may die", runs["released"], "s")
    yield Figure("file operations in the busiest 10 s before", max(runs["healthy_load"]),
                 "a second", at_most=500)
    for name, site in SITES.items():
        runs = simulate(bench, site, "costs=costs")
        yield median_of(f"{name}: hosts missing", runs["missing_hosts"], "")
        if all(runs["summary"]):
            yield median_of("  the last host gets the request", runs["woken"], "s")
            yield median_of("  fault to summary", runs["summary"], "s")


def medians(runs: list[Timing]) -> Timing:
    if not all(runs):
        raise RuntimeError("a crash gave no complete report")
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def predict(bench: Bench, site: Site) -> Timing:
    return {name: statistics.median(values) for name, values in simulate(bench, site).items()}


def fit(bench: Bench, site: Site, measured: Timing) -> Site:
    """The two CPU times with which the simulation gives these times."""
    site = dict(site)
    for parameter, figure in [("snapshot_cpu", "summary"), ("wake_cpu", "woken")] * 3:
        low, high = 1e-5, 10.0
        while high > 1.02 * low:
            site[parameter] = middle = (low * high) ** 0.5
            is_short = 0 < predict(bench, site)[figure] < measured[figure]
            low, high = (middle, high) if is_short else (low, middle)
    return site


def fitted(site: Site) -> Figures:
    yield Figure("  fitted CPU time of an agent's waking", 1000 * site["wake_cpu"], "ms")
    yield Figure("  fitted CPU time of a host's part", 1000 * site["snapshot_cpu"], "ms")


def compared(name: str, runs: list[Timing], predicted: Timing) -> Figures:
    medians(runs)
    for figure, words in ("woken", "all hosts have the request"), ("summary", "fault to summary"):
        yield median_of(f"{name}: {words}", [run[figure] for run in runs], "s")
        yield Figure("  simulated", predicted[figure], "s")


def on_testbed(bench: Bench) -> Figures:
    """the simulation, fitted to 25 hosts of the testbed, against 200"""
    def measure(hosts: int, rounds: int) -> list[Timing]:
        case = Case("dozing", hosts, ranks_per_host=1, notice=1 + hosts / 40, logs=True)
        return faults.measure(bench, case, bench.runs(rounds), bench.prefix)[0]

    few = measure(25, 5)
    site = fit(bench, ONE_MACHINE | {"is_nfs": 0, "file_capacity": 1e7, "hosts": 25}, medians(few))
    yield from compared("25 hosts", few, predict(bench, site))
    yield from fitted(site)
    yield from compared("200 hosts", measure(200, 3), predict(bench, site | {"hosts": 200}))


def at_server(*command: str) -> str:
    return subprocess.run(["nsenter", "--target", "1", "--net", *command], check=True, text=True,
                          capture_output=True).stdout


def calls_served() -> int:
    return int(at_server("grep", "^rpc", "/proc/net/rpc/nfsd").split()[1])


def crash_on_nfs(prefix: str, delay: float, span: float) -> Timing:
    """Watches the healthy job for `span` seconds first."""
    at_server("tc", "qdisc", "replace", "dev", "br0", "root", "netem", "delay", "0ms")
    job = faults.start(NFS_CASE, prefix)
    wait_for(lambda: all("listening to" in read(path) for path in faults.log_directory().iterdir()),
             "the hosts to listen")
    time.sleep(2)
    before = calls_served()
    time.sleep(span)
    load = (calls_served() - before) / span if span else 0
    at_server("tc", "qdisc", "replace", "dev", "br0", "root", "netem", "delay", f"{delay}s")
    timing = faults.finish(NFS_CASE, job)
    return timing and timing | {"load": load}


def on_nfs(bench: Bench) -> Figures:
    """the simulation, fitted to real NFS in the guest, against the same with a distant server"""
    cluster = faults.prepare(bench, NFS_CASE)[:-1]
    # Loading hwloc's plugins would take much of each job's time.
    without_plugins = ["sh", "-c", 'mount -t tmpfs empty /usr/lib/*/hwloc; exec "$@"', "sh"]
    output = bench.run([ROOT / "tests/testbed/guest", "--share", ROOT / "tests", "--share",
                        bench.prefix, "--", *without_plugins, *cluster, "--nfs", "var", "--", "env",
                        f"ATP_STATE_DIR={bench.work}/var/state",
                        f"ATP_OUTPUT_DIR={bench.work}/var/output", "/usr/bin/python3", __file__,
                        bench.prefix, bench.runs(3)]).output
    near, *distant = json.loads(output.splitlines()[-1])
    site = fit(bench, ONE_MACHINE | {"hosts": NFS_CASE.hosts, "has_pmix": 0}, medians(near))
    yield Figure("calls to the server from the healthy job", near[0]["load"], "a second")
    yield Figure("  simulated", predict(bench, site)["healthy_load"], "a second")
    yield from compared("no delay", near, predict(bench, site))
    yield from fitted(site)
    for delay, runs in zip(NFS_DELAYS[1:], distant):
        yield from compared(f"{1000 * delay:g} ms", runs,
                            predict(bench, site | {"file_latency": delay}))


if __name__ == "__main__":
    print(json.dumps([[crash_on_nfs(sys.argv[1], delay, 0 if delay or run else HEALTHY_SPAN)
                       for run in range(int(sys.argv[2]))] for delay in NFS_DELAYS]))
