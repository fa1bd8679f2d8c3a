"""Hosts wake one another through file locks, and poll where that fails."""

import re

import pytest

from jobs import Launcher, snapshot
from logged import REMOTE_CONTROL, log, logged_pids, order, start
from machines import wait_for

HOSTS = ["n1", "n2", "n3"]


def blocked_waits(machine):
    """The bells of the job for whose bytes the kernel has a waiter, each with that byte."""
    names = {path.stat().st_ino: path.name for path in machine.state.glob("*/bell.*")}
    waits = re.findall(r"-> OFDLCK .* \w+:\w+:(\d+) (\d+) ", machine.run("cat", "/proc/locks").out)
    return sorted((names[int(inode)], int(byte)) for inode, byte in waits if int(inode) in names)


def await_ring(machine, numbers, request=1):
    expected = sorted((f"bell.{number}", request) for number in numbers)
    wait_for(lambda: blocked_waits(machine) == expected, f"hosts to wait for {expected}")


@pytest.mark.parametrize("name, numbers", [
    ("openmpi", [0, 2, 4]), pytest.param("slurm", [0, 1, 2], marks=pytest.mark.slow),
    pytest.param("mpich", [0, 2, 4], marks=pytest.mark.slow)])
def test_ring_is_rung_for_each_request_and_then_waits_for_the_next(cluster, build, name, numbers):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    job = start(machine, build, launcher=launcher)
    for request in 1, 2:
        await_ring(machine, numbers, request)
        assert snapshot(machine, "--samples=1")["missing"] == ""
    await_ring(machine, numbers, 3)
    assert all("without a request" not in log(machine, host) for host in HOSTS)
    order(machine, "finish")
    assert (job.wait(), job.err) == (0, "")
    machine.assert_tidy()


@pytest.mark.slow
@pytest.mark.parametrize("hosts, placing, numbers", [
    ("n1:2,n2:2,n3:2", ["--map-by", "node"], [0, 1, 2]),
    ("n1:3,n2:1,n3:2", [], [0, 3, 4])], ids=["round-robin", "uneven"])
def test_hosts_without_numbers_find_their_neighbours(cluster, build, hosts, placing, numbers):
    machine = cluster()
    machine.start("atp-run", "mpirun", "-H", hosts, *placing, "-np", 6, build(REMOTE_CONTROL),
                  "order").until("pid", 6)
    await_ring(machine, numbers)


@pytest.mark.slow
def test_host_finds_the_request_without_a_poll_of_its_own(cluster, build):
    """The job claims so many hosts that they poll once in hours. It has only the first three."""
    machine = cluster(slurm=True)
    script = """until [ $SLURM_PROCID = 0 ] || [ -e "$ATP_STATE_DIR"/*/job ]; do sleep 0.1; done
                SLURM_STEP_NUM_TASKS=4000000 SLURM_STEP_NUM_NODES=4000000 exec "$@" """
    machine.start("srun", "-N3", "--mpi=none", "sh", "-c", script, "sh", "atp-run", "--log=log",
                  build("programs/sites/dozes.c", compiler="gcc"))
    logged_pids(machine, "agent.* listening to bell.2", 1, "n2")
    (machine.work / "crash.2").touch()
    logged_pids(machine, "agent.* woken by bell.2", 1, "n2")
    logged_pids(machine, "agent.* received request 1: crash", 1, "n2")


def test_host_behind_one_that_is_stopped_finds_the_request_by_polling(cluster, build):
    machine = cluster()
    job = start(machine, build)
    await_ring(machine, [0, 2, 4])
    (agent,) = machine.on_host("atp-agent", "n2")
    machine.stop(agent)
    order(machine, "crash 4")
    logged_pids(machine, "agent.* received request 1: crash", 1, "n1")
    assert "woken" not in log(machine, "n1")
    machine.kill("CONT", agent)
    assert job.wait() == 139 and machine.report()["missing"] == ""
