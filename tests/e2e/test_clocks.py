"""Hosts whose wall clocks are an hour apart."""

import pytest

from clocks import mount_skewed_agents, shim
from jobs import mpirun, snapshot
from logged import REMOTE_CONTROL, logged_pids, order
from rehearsal import DOZES, rehearse

SKEWS = {"n1": 0, "n2": 3600, "n3": -3600}
SKEWED = ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD $PWD/$(hostname).so" exec "$@"', "sh"]


def start(machine, build, *options):
    mount_skewed_agents(machine, build, SKEWS)
    job = machine.start("atp-run", "--log=log", *options, *mpirun(machine), *SKEWED,
                        build(REMOTE_CONTROL), "order")
    return job.until("pid", 6)


@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_crash_on_the_slowest_clock_reaches_all_hosts(cluster, build, private):
    machine = cluster(private=private)
    job = start(machine, build)
    order(machine, "crash 4")
    assert job.wait() == 139
    assert (machine.report().suspects, machine.report()["missing"]) == ({4}, "")


def test_failures_on_two_hosts_are_put_in_their_true_order(cluster, build):
    machine = cluster()
    job = start(machine, build)
    for host in SKEWS:
        logged_pids(machine, "agent.* is shared", 1, host)
    waiting = machine.on_host("atp-agent", "n1") + machine.on_host("atp-agent", "n3")
    machine.stop(*waiting)
    machine.kill("BUS", job.rank_pid(2))
    logged_pids(machine, "agent.* sent request 1", 1, "n2")
    machine.kill("FPE", job.rank_pid(4))
    logged_pids(machine, "agent.* received request 1", 1, "n3")
    machine.kill("CONT", *waiting)
    assert job.wait() == 135
    times = {failure["signal"]: failure["time_us"] for failure in machine.report()["failures"]}
    assert 0 < times["SIGFPE"] - times["SIGBUS"] < 1800e6


def test_rank_that_is_killed_on_the_fastest_clock_is_reported(cluster, build):
    machine = cluster()
    job = start(machine, build)
    machine.kill("KILL", job.rank_pid(3))
    job.wait()
    assert (machine.report()["trigger"], machine.report().suspects) == ("killed", {3})


def test_client_with_a_wrong_clock_neither_loses_nor_removes_the_job(cluster, build):
    machine = cluster(hosts=4)
    machine.hosts = "n1:2,n2:2,n3:2"
    job = start(machine, build)
    logged_pids(machine, "agent.* is shared", 1)
    for host in "n2", "n3":
        dump = machine.run("atp-dump", "--hang", host="n4", LD_PRELOAD=shim(build, SKEWS[host]))
        assert "6 ranks on 3 hosts" in dump.out and "No stack" not in dump.out
    assert snapshot(machine)["transport"] == "pmix"
    order(machine, "finish")
    assert job.wait() == 0


@pytest.mark.slow
def test_kill_ends_a_launcher_that_hangs_while_the_ranks_clock_is_behind(cluster, build):
    machine = cluster(hosts=2)
    mount_skewed_agents(machine, build, {"n2": -3600})
    job = machine.start("sh", "-c", '"$@"; echo status $?', "sh", "atp-run", "mpirun", "-H", "n2:2",
                        "-np", 2, build(REMOTE_CONTROL), "order").until("pid", 2)
    machine.stop(*machine.processes("mpirun"))
    assert "the launcher has not ended the job" in machine.run("atp-dump", "--hang", "--kill").err
    assert job.wait() == 0 and "status 137" in job.out


@pytest.mark.slow
def test_all_reports(cluster, build):
    machine = cluster()
    mount_skewed_agents(machine, build, SKEWS)
    command = ["atp-run", *mpirun(machine), *SKEWED, build(DOZES, "-DWITH_MPI")]
    rehearse(machine, lambda **settings: machine.start(*command, **settings), 6, 3)
