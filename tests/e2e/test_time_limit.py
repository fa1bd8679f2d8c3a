"""Slurm's time limit, behind a wrapper script and on hosts whose clocks are wrong."""

import re
import time

import pytest

from clocks import mount_skewed_agents
from logged import REMOTE_CONTROL, logged_pids
from machines import wait_for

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


def assert_reported(machine):
    report = machine.report()
    assert (report["trigger"], report.within("await_order")) == ("terminated", {0, 1})


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapper_that_alone_gets_sigterm_waits_for_the_report(cluster, build, name):
    """That is whom Slurm signals under cgroups. It kills the rest when they have ended."""
    machine = cluster(hosts=2, slurm=True)
    job = start(machine, build, WRAPPERS[name], time.time())
    tasks = re.findall(r"task (\d+)", job.out)
    machine.kill("TERM", *tasks)
    wait_for(lambda: not any(map(machine.process_state, tasks)), "the tasks to end")
    machine.kill("KILL", *machine.processes("atp-agent"), *machine.processes("remote_control"))
    assert job.wait() == 143
    assert_reported(machine)
    assert job.err.count("ATP:") == 1 and "done" not in job.out


@pytest.mark.slow
def test_limit_is_held_against_the_controllers_clock(cluster, build):
    machine = cluster(hosts=2, slurm=True)
    mount_skewed_agents(machine, build, {"n1": -3600, "n2": 3600})
    job = start(machine, build, [], time.time())
    logged_pids(machine, "agent.* the scheduler's clock is", 1)
    machine.run("scancel", 1)
    assert job.wait() == 143
    assert_reported(machine)
