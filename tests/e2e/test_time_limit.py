"""Slurm's time limit, behind a wrapper script and on hosts whose clocks are wrong."""

import re
import time

import pytest

from clocks import mount_skewed_agents
from logged import REMOTE_CONTROL, log, logged_pids
from machines import read, wait_for

WRAPPERS = {
    "dash": ["sh", "-c", 'echo task $$; "$@"; echo done', "sh"],
    "bash-with-exit-trap": ["bash", "-c", 'echo task $$; trap "echo tidy" EXIT; "$@"', "bash"],
    "python": ["/usr/bin/python3", "-uc", "import os, subprocess, sys; print('task', os.getpid());"
               "subprocess.run(sys.argv[1:])"],
}


def start(machine, build, wrapper, end):
    job = machine.start("atp-run", "--log=log", "srun", "-N2", "-n2", "-K", *wrapper,
                        build(REMOTE_CONTROL), "order", SLURM_JOB_END_TIME=int(end))
    for host in "n1", "n2":
        logged_pids(machine, "agent.* is shared", 1, host)
    return job.until("pid", 2)


def assert_reported(machine, ranks=(0, 1)):
    report = machine.report()
    assert (report["trigger"], report.within("await_order")) == ("terminated", set(ranks))


def end_as_under_cgroups(machine, output):
    """Slurm signals only the tasks, and kills the rest when they have ended."""
    tasks = re.findall(r"task (\d+)", output)
    machine.kill("TERM", *tasks)
    wait_for(lambda: not any(map(machine.process_state, tasks)), "the tasks to end")
    left = [*machine.processes("atp-agent"), *machine.processes("remote_control")]
    machine.run("sh", "-c", 'kill -s KILL "$@"', "sh", *left, status=None)  # some are ending anyway


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapper_that_alone_gets_sigterm_waits_for_the_report(cluster, build, name):
    machine = cluster(hosts=2, slurm=True)
    job = start(machine, build, WRAPPERS[name], time.time())
    end_as_under_cgroups(machine, job.out)
    assert job.wait() == 143
    assert_reported(machine)
    assert job.err.count("ATP:") == 1 and "done" not in job.out


def test_wrapper_of_a_lone_task_leaves_other_steps_alone(cluster, build):
    machine = cluster(hosts=1, slurm=True)
    ended, other = (
        machine.start("atp-run", "--log=log", "srun", "-n1", "--mem=100M", *WRAPPERS["dash"],
                      build(REMOTE_CONTROL), "order", SLURM_JOB_END_TIME=int(time.time())
                      ).until("pid") for _ in range(2))
    end_as_under_cgroups(machine, ended.out)
    assert ended.wait() == 143 and ended.err.count("ATP:") == 1
    assert_reported(machine, [0])
    assert "ATP" not in other.err and log(machine).count("sent request 1: sigterm") == 1


@pytest.mark.parametrize("launcher", ["mpirun -np 2", "srun -n2"])
def test_batch_script_waits_for_the_summary(cluster, build, launcher):
    machine = cluster(hosts=1, slurm=True)
    (machine.work / "script").write_text(
        f"#!/bin/sh\necho task $$\n{launcher} {build(REMOTE_CONTROL)} order\necho done\n")
    machine.run("atp-run", "sbatch", "-n2", "-o", "out", "script",
                SLURM_JOB_END_TIME=int(time.time()))
    out = machine.work / "out"
    wait_for(lambda: read(out).count("pid") == 2, "the ranks")
    end_as_under_cgroups(machine, read(out))
    assert_reported(machine)
    wait_for(lambda: "was terminated" in read(out), "the summary")


@pytest.mark.slow
def test_limit_that_is_raised_is_learnt_of_before_the_old_one_is_up(cluster, build):
    machine = cluster(hosts=1, slurm=True)
    machine.start("atp-run", "--log=log", "srun", "-n2", "--time=1", build(REMOTE_CONTROL), "order")
    logged_pids(machine, r"agent.* the time limit is in [34]\d s", 1)
    machine.run("scontrol", "update", "job=1", "timelimit=10")
    logged_pids(machine, r"agent.* the time limit is in 5[67]\d s", 1)


@pytest.mark.slow
def test_limit_is_held_against_the_controllers_clock(cluster, build):
    machine = cluster(hosts=2, slurm=True)
    mount_skewed_agents(machine, build, {"n1": -3600, "n2": 3600})
    job = start(machine, build, [], time.time())
    logged_pids(machine, "agent.* the scheduler's clock is", 1)
    machine.run("scancel", 1)
    assert job.wait() == 143
    assert_reported(machine)
