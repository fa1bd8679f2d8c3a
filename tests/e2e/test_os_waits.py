"""Waits outside MPI are followed to their owners."""

from pathlib import Path

import pytest

from jobs import line_of, snapshot
from machines import TESTS, ranks

STUCK = "programs/os_waits/stuck.c"


def stuck(machine, build, ways, *options, wrapper=("atp-run",), flags=(), compiler=None, **env):
    """Starts a rank for each way, and returns when they are in their waits."""
    program = build(STUCK, "-fopenmp", "-D_GNU_SOURCE", *flags, compiler=compiler)
    job = machine.start(*wrapper, "mpirun", *options, "-np", len(ways), program, *ways, **env)
    job.until("ready", len(ways))
    machine.let_all_run()
    return job


def chain_of(report, rank, origin=None):
    (chain,) = [chain for chain in report["os_waits"]
                if rank in ranks(chain["ranks"]) and chain.get("origin") == origin]
    return chain


def outline(chain):
    """Such as `join > mutex table_mutex > 0, closed`: the steps, and the last one's owner."""
    words = []
    for step in chain["steps"]:
        parts = [step.get("process", "").partition(" ")[0], step["kind"], step.get("stream"),
                 step.get("medium"), Path(step.get("name", "")).name, step.get("timed") and "timed"]
        words += [*filter(None, parts), *([f"{step.get('link', '')}>"] if "owner" in step else [])]
    owner = {"step": "{owner_number}", "rank": "rank {owner_number}", "outsider": "outsider",
             "ended": "ended"}.get(step.get("owner"), "").format(**step)
    return " ".join(words + [owner]).strip() + ", closed" * chain.get("closed", False)


def lines(report, node):
    return {(Path(frame.get("file", "")).name, frame.get("line")) for frame in report.path(node)}


def lead_node(report, rank):
    return report.process(rank)["threads"][0][1]


OPENMP = {
    "critical-reentered": "critical io inferred> critical io inferred> 1, closed",
    "critical-held": "critical inferred> none",
    "omp-lock": "team beside> omp_lock cell_lock inferred> 1, closed",
}
OUTLINES = {
    "holds-shared-mutex": None,
    "accept": "accept socket 127.0.0.1:4711",
    "holds-and-sleeps": None,
    "flock": "file_lock file cache.lock, closed",
    "flock-alarm": "file_lock file cache.lock timed",
    "flock-in-thread": "join > file_lock file cache.lock, closed",
    "flock-in-child": "child > sh child > flock file_lock file cache.lock, closed",
    "flock-twice": "file_lock file twice.lock > 0, closed",
    "flock-outside": "file_lock file outside.lock > outsider, closed",
    "relock": "mutex table_mutex > 0, closed",
    "relock-timed": "mutex table_mutex timed > 0",
    "relock-beside-thread": "mutex table_mutex > 0",
    "crosswise": "mutex index_mutex > mutex table_mutex > 0, closed",
    "abandoned": "mutex table_mutex > ended, closed",
    "rwlock": "rwlock mesh_lock > none",
    "rwlock-upgrade": "rwlock mesh_lock, closed",
    "shared-mutex": "mutex > rank 0, closed",
    "join": "join > none",
    "condition": "condition, closed",
    "condition-beside-thread": "condition beside> none",
    **OPENMP,
    "system": "child > sh child > sleep none",
    "popen": "read pipe > sleep none",
    "full-pipe": "child > stuck write pipe > 0, closed",
    "stdin": "read standard input pipe one_of> 0",
    "fifo": "open fifo commands.fifo",
    "poll": "poll socket 127.0.0.1:4711 one_of> rank 1",
    "connect": "connect socket 127.0.0.1:4712",
    "epoll": "poll socket timed one_of> stuck none",
}


def test_every_kind_of_wait_leads_to_its_owner(cluster, build):
    machine = cluster(hosts=1)
    outsider = machine.start("flock", "-F", "outside.lock", "sh", "-c", "echo held; exec sleep inf")
    outsider.until("held")
    ways = [*OUTLINES, "terminal"]
    report = snapshot(machine, stuck(machine, build, ways).pid)
    chains = {way: chain_of(report, rank) for rank, way in enumerate(ways)
              if OUTLINES.get(way, True)}
    assert chains.pop("terminal")["steps"][0]["medium"] == "terminal"
    assert {way: outline(chain) for way, chain in chains.items()} == {
        way: text for way, text in OUTLINES.items() if text}
    assert chains["flock-outside"]["steps"][0]["outsider"] == f"sleep (pid {outsider.pid} on n1)"
    (held,) = report["held_locks"]
    assert ranks(held["ranks"]) == {ways.index("holds-and-sleeps")}
    assert held["lock"] == chains["flock"]["steps"][0]["lock"] and "releasable" not in held
    for way, mark in [("flock-in-thread", "flocks"), ("join", "dozes"), ("rwlock", "dozes"),
                      ("crosswise", "locks in reverse"), ("critical-reentered", "logs"),
                      ("critical-held", "sleeps in a critical section")]:
        assert line_of(STUCK, mark) in lines(report, lead_node(report, ways.index(way))), way
    child = chains["full-pipe"]["steps"][1]["node"]
    assert report.path(child)[0]["function"] == "[child process stuck]"
    assert line_of(STUCK, "fills the pipe") in lines(report, child)


@pytest.mark.parametrize("flags, env", [
    (("-fno-plt",), {"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"}),
    (("-l:libomp.so.5",), {})], ids=["spinning", "libomp"])
def test_openmp_threads_that_do_not_sleep(host, build, flags, env):
    ways = ["critical-held", "omp-lock"]
    report = snapshot(host, stuck(host, build, ways, "--bind-to", "none", flags=flags, **env).pid)
    assert outline(chain_of(report, 0)) == OPENMP["critical-held"]
    assert outline(chain_of(report, 1)) == "team beside> omp_lock inferred> 1"


def test_python_waits_for_workers_and_commands(host):
    script = TESTS / "programs/os_waits/stuck.py"
    job = host.start("atp-run", "mpirun", "-np", 2, "/usr/bin/python3", script).until("ready", 2)
    host.let_all_run()
    report = snapshot(host, job.pid)
    pool = chain_of(report, 0)
    assert outline(pool) == "semaphore beside> python3 none"
    converts = script.read_text().splitlines().index("        time.sleep(100000)  # converts") + 1
    assert (script.name, converts) in lines(report, pool["steps"][1]["node"])
    assert outline(chain_of(report, 1)) == "semaphore beside> child > sleep none"


def test_a_spawned_process_that_does_not_start(host, build):
    source = "programs/os_waits/slow_worker.c"
    job = host.start("atp-run", "mpirun", "-np", 2, build(source)).until("ready")
    host.let_all_run()
    report = snapshot(host, job.pid)
    (step,) = chain_of(report, 0, "spawned")["steps"]
    assert step["process"] == "slow_worker late"
    assert line_of(source, "awaits a licence") in lines(report, step["node"])
