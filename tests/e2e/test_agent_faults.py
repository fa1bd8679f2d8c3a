"""Trouble inside the agent: it gets round what it can, and says in one line what it cannot."""

import json
import os
import re
import subprocess

import pytest

from jobs import Launcher, await_stall, line_of, snapshot, waiting
from logged import REMOTE_CONTROL, log, logged_pids, order, start
from machines import TESTS, wait_for

RELEASE = "4c29380"


def job_dir(machine):
    return wait_for(lambda: list(machine.state.glob("*/ack")), "the hosts to meet")[0].parent


def test_log_follows_a_crash_from_signal_to_report(cluster, build):
    machine = cluster()
    job = start(machine, build)
    order(machine, "crash 4")
    assert job.wait() == 139
    machine.assert_tidy()
    steps = {"n3": ["joins as rank 4 of 6", "sent request 1: crash, by pmix", "part is ready",
                    "the job is now failed", "rank 4 may die now", "no rank is left"],
             "n1": ["received request 1: crash", "collected 6 of 6 ranks",
                    f"the report is in {machine.output / machine.report().directory.name}"]}
    for host, lines in steps.items():
        assert re.search(".*".join(map(re.escape, lines)), log(machine, host), re.S), host
    assert job.err.count("ATP:") == 1


def test_directory_is_found_to_be_shared_whichever_rank_joins_first(cluster, build):
    """Of the other hosts' ranks, those that have to tell the first host start last."""
    machine = cluster()
    late = 'case $OMPI_COMM_WORLD_RANK in 3|5) until [ -e go ]; do sleep 0.1; done; esac; exec "$@"'
    machine.start("atp-run", "--log=log", *Launcher("openmpi").command(machine), "sh", "-c", late,
                  "sh", build(REMOTE_CONTROL), "order")
    for host in "n2", "n3":
        logged_pids(machine, "agent.* is shared", 1, host)
    machine.go()
    logged_pids(machine, "agent.* is shared", 1)


def test_unknown_requests_are_skipped(cluster, build):
    machine = cluster()
    job = start(machine, build)
    directory = job_dir(machine)
    unknown = [{"protocol": 2, "kind": "trace", "route": "directory"},
               {"protocol": 3, "kind": "profile-start", "route": "directory"}]
    for number, request in enumerate(unknown, 1):
        (directory / "draft").write_text(json.dumps(dict(request, number=number)))
        (directory / "draft").rename(directory / f"request.{number}")
    order(machine, "crash 4")
    assert job.wait() == 139
    assert (machine.report().suspects, machine.report()["missing"]) == ({4}, "")
    assert all("request 2 is of an unknown kind" in log(machine, f"n{n}") for n in (1, 2, 3))
    assert "profiler" not in log(machine)


def crash_with_a_slow_host(machine, build):
    """The first host's worker then waits for n2, and can be killed at leisure."""
    job = start(machine, build, launcher=Launcher("mpich"))
    job_dir(machine)
    slow = machine.on_host("atp-agent", "n2")
    machine.stop(*slow)
    order(machine, "crash 0")
    return job, slow


WORKER = r"worker of job \S+ this host's part is ready"


def test_dead_worker_is_tried_again_without_symbols(cluster, build):
    machine = cluster()
    job, slow = crash_with_a_slow_host(machine, build)
    machine.kill("KILL", *logged_pids(machine, WORKER, 1))
    logged_pids(machine, WORKER, 2)
    machine.kill("CONT", *slow)
    job.wait()
    report = machine.report()
    assert (report.suspects, report["missing"]) == ({0}, "")
    assert report.within("main") == {2, 3, 4, 5}
    assert "Ranks 0-1 had to be read without symbols" in job.err and "with -g" not in job.err


def test_worker_that_dies_twice_is_owned_up_to(cluster, build):
    machine = cluster()
    job, _ = crash_with_a_slow_host(machine, build)
    for attempt in 1, 2:
        machine.kill("KILL", logged_pids(machine, WORKER, attempt)[-1])
    assert job.wait() != 0
    assert re.findall("ATP:.*", job.err) == [
        "ATP: rank 0 got SIGSEGV, but host n1 cannot make its report: its worker process died of "
        "SIGKILL; set ATP_LOG=DIR for details."]


def test_worker_that_cannot_be_forked_is_owned_up_to(host, build):
    user = host.as_user()
    job = host.start(*user, "atp-run", "mpirun", "-np", 2, build(REMOTE_CONTROL), "order")
    job.until("pid", 2)
    (agent,) = host.processes("atp-agent")
    host.run(*user, "prlimit", "--pid", agent, "--nproc=1")
    order(host, "crash 1")
    assert job.wait() == 139
    (line,) = re.findall("ATP:.*", job.err)
    assert "rank 1 got SIGSEGV" in line and "raise `ulimit -u`" in line


def test_profiler_that_keeps_dying_is_given_up_on(cluster, build):
    machine = cluster(hosts=1)
    job = machine.start("atp-run", "--log=log", "--profile", build(REMOTE_CONTROL), "order")
    job.until("pid")
    for attempt in 1, 2, 3:
        machine.kill("KILL", logged_pids(machine, "profiler", attempt)[-1])
    job.until("ATP: the profile will lack host n1")
    order(machine, "finish")
    assert job.wait() == 0 and job.err.count("ATP:") == 1
    assert len(logged_pids(machine, "profiler", 3)) == 3


@pytest.mark.parametrize("name, missing", [("openmpi", ""), ("mpich", "2-5")])
def test_state_directory_that_hangs_does_not_hold_up_a_crash(cluster, build, name, missing):
    """Opening a FIFO blocks for good, as a file on a dead server does. Only PMIx then connects the
    hosts."""
    machine = cluster()
    job = start(machine, build, launcher=Launcher(name))
    directory = job_dir(machine)
    os.mkfifo(directory / "request.1")
    for host in "n1", "n2", "n3":
        logged_pids(machine, "agent.* " + ("does not answer" if missing else "listening"), 1, host)
    order(machine, "crash 1")
    assert job.wait() != 0
    report = machine.report()
    assert (report.at(*line_of(REMOTE_CONTROL, "crash")), report["missing"]) == ({1}, missing)


def test_removed_state_directory_does_not_mean_that_the_job_is_over(cluster, build):
    machine = cluster()
    job = start(machine, build)
    job_dir(machine)
    for host in "n2", "n3":
        logged_pids(machine, "agent.* is shared", 1, host)
    machine.run("rm", "-r", machine.state)
    order(machine, "exit 4")
    assert job.wait() != 0
    report = machine.report()
    assert (report["trigger"], report.suspects, report["missing"]) == ("exit", {4}, "")


@pytest.fixture
def release(tmp_path):
    """The first release, built from this repository's history."""
    archive = subprocess.run(["git", "-C", TESTS.parent, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    for step in (["setup", "build", f"--prefix={tmp_path}/prefix", "--buildtype=minsize",
                  "-Dwerror=false"], ["install", "-C", "build"]):
        subprocess.run(["meson", *step], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
    return tmp_path / "prefix" / "bin"


@pytest.mark.slow
def test_jobs_of_another_version_are_read_from_outside(cluster, build, release):
    for launcher in Launcher("openmpi"), Launcher("slurm"):
        machine = launcher.cluster(cluster)
        job = waiting(machine, build, "one", launcher, wrapper=[release / "atp-run"])
        report = snapshot(machine)
        assert (report.within("await_go"), report["missing"]) == ({1}, "")
        assert any("another version of ATP" in note for note in report["notes"])
        assert "another version" in machine.run("atp-dump", "--release", status=1).err
        machine.go()
        assert job.wait() == 0
        (machine.work / "go").unlink()

        job = waiting(machine, build, "one", launcher)
        await_stall(machine)
        assert "await_go" in machine.run(release / "atp-dump", "--hang").out
        machine.go()
        assert job.wait() == 0
