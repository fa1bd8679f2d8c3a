"""A job needs neither the first host's agent nor the files that it has written."""

import os

import pytest

from jobs import line_of, snapshot
from logged import logged_pids, order, start
from machines import Report, wait_for

STALLS = "programs/cgroups/stalls.c"


def meet(machine):
    for host in "n1", "n2", "n3":
        logged_pids(machine, "agent.* is shared", 1, host)


def test_listing_outlives_the_first_hosts_agent(cluster, build):
    machine = cluster(hosts=4)
    machine.hosts = "n1:2,n2:2,n3:2"
    job = start(machine, build)
    meet(machine)
    machine.kill("KILL", *machine.on_host("atp-agent", "n1"))
    for host in "n1", "n4":
        assert "remote_control" in machine.run("atp-dump", "--list", host=host).out
    machine.run("mv", machine.state, "removed")
    wait_for(lambda: list(machine.state.glob("*/job")), "a deputy to list the job")
    assert "remote_control" in machine.run("atp-dump", "--list", host="n4").out
    order(machine, "finish")
    assert job.wait() == 0 and "ATP" not in job.err
    machine.assert_tidy()


@pytest.mark.slow
def test_deputy_renews_a_listing_that_grows_old(cluster, build):
    machine = cluster()
    start(machine, build)
    meet(machine)
    machine.kill("KILL", *machine.on_host("atp-agent", "n1"))
    (listing,) = machine.state.glob("*/job")
    os.utime(listing, (0, 0))
    wait_for(lambda: listing.stat().st_mtime > 0, "a deputy to list the job")


def start_moving(machine, build):
    job = machine.start("atp-run", "--log=log", "--hang-timeout=2", "mpirun", "-H",
                        "n1:2,n2:2,n3:2", "-np", 6, build(STALLS), "go").until("moving", 6)
    meet(machine)
    return job


def test_watchdog_outlives_the_first_hosts_agent(cluster, build):
    """It cannot know that the first host's ranks are stuck too, so it does not end the job."""
    machine = cluster()
    job = start_moving(machine, build)
    machine.kill("KILL", *machine.on_host("atp-agent", "n1"))
    machine.go()
    job.until("The job goes on, since not all hosts answered")
    report = machine.report()
    assert (report["trigger"], report["missing"]) == ("timeout", "0-1")
    assert report.at(*line_of(STALLS, "stall")) == {2, 3, 4, 5}


def test_snapshot_and_watchdog_work_after_the_state_directory_is_removed(cluster, build):
    """The snapshots are asked for on a host without an agent, and so through that directory."""
    machine = cluster(hosts=4)
    job = start_moving(machine, build)
    for _ in range(2):
        assert snapshot(machine, host="n4")["missing"] == ""
        machine.run("mv", "-T", machine.state, f"removed.{len(machine.jobs)}")
        wait_for(lambda: list(machine.state.glob("*/job")), "the job to be listed again")
    machine.go()
    job.until("ATP now aborts the job").wait()
    report = Report(machine.reports()[-1])
    assert (report["trigger"], report.at(*line_of(STALLS, "stall"))) == ("timeout", set(range(6)))
