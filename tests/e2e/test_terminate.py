"""SIGTERM: time limits, scancel and Ctrl-C."""

import time

import pytest

from jobs import Launcher, await_stall, waiting
from machines import wait_for


def stall(machine, build, launcher, **options):
    job = waiting(machine, build, "one", launcher=launcher, **options)
    await_stall(machine, seconds=6)
    return job


def cancel(machine, job, launcher):
    # SIGKILL follows in as little as a quarter of a second. Other tests must not take that away.
    wait_for(lambda: len(machine.processes("atp-agent")) == 3, "the last snapshot's workers to end")
    for agent in machine.processes("atp-agent"):
        machine.run("chrt", "--rr", "--pid", 1, agent)
    if launcher.name == "slurm":
        machine.run("scancel", 1)
    else:
        machine.kill("TERM", job.pid)
    if launcher.name != "openmpi5":  # which may hang as it ends a job, with or without ATP
        job.wait()
    machine.assert_tidy()


@pytest.mark.parametrize("name", Launcher.NAMES)
def test_stalled_job_is_reported(cluster, build, name):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    job = stall(machine, build, launcher)
    cancel(machine, job, launcher)
    report = machine.report()
    assert report["trigger"] == "terminated"
    assert (report["missing"], report.suspects, report.within("await_go")) == ("", {1}, {1})


@pytest.mark.parametrize("name, way", [(name, "all_move") for name in Launcher.NAMES]
                         + [("openmpi", "last_moves"), ("slurm", "last_moves")])
def test_cancelling_a_moving_job_leaves_nothing(cluster, build, name, way):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    job = waiting(machine, build, way, launcher=launcher)
    cancel(machine, job, launcher)
    assert "ATP" not in job.err and not machine.reports()


def test_ignore_sigterm(cluster, build):
    machine, launcher = cluster(), Launcher("openmpi")
    cancel(machine, stall(machine, build, launcher, ATP_IGNORE_SIGTERM=1), launcher)
    assert not machine.reports()
    cancel(machine, waiting(machine, build, "all_move", ATP_IGNORE_SIGTERM=0), launcher)
    assert machine.report()["trigger"] == "terminated"


def test_moving_job_at_its_time_limit_is_reported(cluster, build):
    launcher = Launcher("slurm")
    machine = launcher.cluster(cluster)
    job = waiting(machine, build, "all_move", launcher=launcher,
                  SLURM_JOB_END_TIME=int(time.time()))
    cancel(machine, job, launcher)
    report = machine.report()
    assert (report["trigger"], report["missing"]) == ("terminated", "")
    assert report.text.startswith("The job was not hung") and not report.suspects


def test_handler_runs_and_gets_to_finish(host, build):
    job = host.start("atp-run", build("programs/waits.c"), "checkpoints").until("armed")
    host.kill("STOP", *host.processes("atp-agent"))
    host.kill("TERM", job.pid)
    job.until("told")
    host.go()
    assert job.wait() == 0 and "saved" in job.out
    assert "exited" not in job.err


def test_scancel_with_sigabrt_gives_one_report(cluster, build):
    launcher = Launcher("slurm")
    machine = launcher.cluster(cluster)
    job = waiting(machine, build, "one", launcher=launcher)
    machine.run("scancel", "-s", "ABRT", "1.0")
    assert job.wait() != 0 and job.err.count("ATP:") == 1
    report = machine.report()
    assert report["missing"] == "" and report.within("await_go") == {1}
