"""Stopping or interrupting ATP's own processes never leaves a rank stopped or sampled."""

import random
import time

import pytest

from machines import TESTS, read, wait_for
from terminal import Terminal

STOPS = 40
SAMPLING = ["atp-dump", "--profile=10m", "--interval=1ms"]


def start_busy(machine, build, *words):
    """Two ranks that always run, so that every sample stops them."""
    job = machine.start(*words, build("programs/waits.c", "-O1"), "all_move").until("ready", 2)
    return job, [job.rank_pid(rank) for rank in range(2)]


def is_traced(machine, pid):
    return "TracerPid:\t0\n" not in read(machine.proc / str(pid) / "status")


def await_sampling(machine, pids):
    """Looks without a pause, since a sample is short."""
    for pid in pids:
        wait_for(lambda: any(is_traced(machine, pid) for _ in range(500)), f"a sample of {pid}")


def await_running(machine, pids):
    for pid in pids:
        wait_for(lambda: machine.process_state(pid) in "RS", f"rank {pid} to run")


@pytest.mark.parametrize("wrapper", [[], ["atp-run"]], ids=["without ATP", "with ATP"])
def test_stops_of_the_process_group_leave_no_rank_stopped(host, build, wrapper):
    job, pids = start_busy(host, build, *wrapper, "mpirun", "--oversubscribe", "-np", 2)
    terminal = Terminal(host).run(*SAMPLING)
    await_sampling(host, pids)
    (dump,) = host.processes("atp-dump")
    for stop in range(STOPS):
        time.sleep(random.uniform(0, 0.005))
        if stop % 2:
            terminal.press("C-z")
        else:
            host.kill("STOP", "--", -dump)
        wait_for(lambda: host.process_state(dump) == "T", "atp-dump to stop")
        await_running(host, pids)
        if stop == 0:  # the tracer is out of reach, rather than lucky
            await_sampling(host, pids)
        terminal.enter("fg")
        wait_for(lambda: host.process_state(dump) != "T", "atp-dump to go on")
    host.go()
    assert job.wait() == 0


@pytest.mark.parametrize("name", ["openmpi", "slurm"])
def test_interrupt_ends_the_sampling_on_every_host(cluster, build, name):
    machine = cluster(hosts=2, slurm=name == "slurm")
    # As with ssh, no signal reaches the command, and only its pipes tell that the client is gone.
    shell = machine.work / "ssh"
    shell.write_text(f'#!/bin/sh\nsetsid --fork {TESTS}/testbed/rsh "$@"\n')
    shell.chmod(0o755)
    launch = {"openmpi": ["mpirun", "-H", "n1,n2"], "slurm": ["srun", "-N2"]}[name]
    job, pids = start_busy(machine, build, *launch)
    terminal = Terminal(machine).run(*SAMPLING, ATP_RSH=shell if name == "openmpi" else "")
    await_sampling(machine, pids)
    terminal.press("C-c")
    wait_for(lambda: not any(read(comm) == "atp-agent\n" for comm in machine.proc.glob("*/comm")),
             "the snapshot processes to end")
    machine.go()
    assert job.wait() == 0


def test_resume_that_misses_the_tracer(host, build):
    """A scheduler stops all of a job's processes, but need not know them all at the resume."""
    job, pids = start_busy(host, build, "atp-run", "mpirun", "--oversubscribe", "-np", 2)
    (agent,) = host.processes("atp-agent")
    host.start("atp-dump", "--hang", "--samples=10000", "--interval=10ms")
    await_sampling(host, pids)
    (worker,) = set(host.processes("atp-agent")) - {agent}
    for _ in range(10):
        host.stop(agent)
        host.stop(worker)
        host.kill("STOP", *pids)
        host.kill("CONT", *pids, agent)
        wait_for(lambda: host.process_state(worker) != "T", "the worker to go on")
        await_running(host, pids)
    host.go()
    assert job.wait() == 0
