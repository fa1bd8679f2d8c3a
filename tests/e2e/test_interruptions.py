"""A failure never waits behind atp-dump, and atp-dumps do not get in each other's way."""

import pytest

from jobs import snapshot, waiting
from logged import log, logged_pids, order, start
from machines import Report, wait_for

HOSTS = ["n1", "n2", "n3"]
# Longer than any test waits.
LONG_SNAPSHOT = ["atp-dump", "--hang", "--samples=500", "--interval=1s"]


def on_all_hosts(machine, pattern):
    for host in HOSTS:
        logged_pids(machine, f"agent.* {pattern}", 1, host)


def start_job(cluster, build, place):
    """Returns the host for atp-dump too. `elsewhere` has none of the job's ranks."""
    machine = cluster(hosts=4, private=place == "private")
    machine.hosts = "n1:2,n2:2,n3:2"
    job = start(machine, build)
    on_all_hosts(machine, "listening" if place == "private" else "is shared")
    return machine, job, "n4" if place == "elsewhere" else "n1"


@pytest.mark.parametrize("place", ["beside", "elsewhere", "private"])
@pytest.mark.parametrize("failure, trigger", [
    ("crash 4", "crash"), pytest.param("exit 3", "exit", marks=pytest.mark.slow)])
def test_failure_comes_before_a_snapshot(cluster, build, place, failure, trigger):
    machine, job, host = start_job(cluster, build, place)
    dump = machine.start(*LONG_SNAPSHOT, host=host)
    on_all_hosts(machine, "request 1: snapshot")
    order(machine, failure)
    assert job.wait() != 0
    report = machine.report()
    assert (report["trigger"], report["missing"]) == (trigger, "")
    assert report.suspects == {int(failure.split()[1])}
    assert dump.wait() == 1 and "has failed or been told to end meanwhile" in dump.err


@pytest.mark.parametrize("place, signal", [("beside", "INT"), ("elsewhere", "INT"),
                                           ("private", "INT"), ("beside", "KILL")])
def test_ending_atp_dump_cancels_its_request(cluster, build, place, signal):
    machine, job, host = start_job(cluster, build, place)
    dump = machine.start("sh", "-c", 'env --default-signal=INT "$@"; exit $?', "sh", *LONG_SNAPSHOT,
                         "--kill", host=host)
    on_all_hosts(machine, "request 1: snapshot")
    machine.kill(signal, *machine.processes("atp-dump"))
    assert dump.wait() == {"INT": 130, "KILL": 137}[signal]
    on_all_hosts(machine, "request 1 is interrupted")
    assert snapshot(machine)["missing"] == ""
    order(machine, "finish")
    assert job.wait() == 0 and not machine.reports()


def test_ending_atp_dump_stops_its_profile(cluster, build):
    machine, job, _ = start_job(cluster, build, "beside")
    dump = machine.start("atp-dump", "--profile=10m")
    profilers = [logged_pids(machine, "profiler", 1, host)[0] for host in HOSTS]
    machine.kill("TERM", dump.pid)
    assert dump.wait() == 143
    wait_for(lambda: not any(map(machine.process_state, profilers)), "the profilers to end")
    order(machine, "finish")
    assert job.wait() == 0 and not machine.reports()


def calls(report):
    return sum(call["count"] for call in report.measures("call"))


def test_overlapping_profiles_each_get_their_own(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "all_move", wrapper=["atp-run", "--log=log"])
    outer = machine.start("atp-dump", "--profile=10m")
    on_all_hosts(machine, "request 1 is finished")
    inner = [Report(None, machine.run("atp-dump", "--json", "--profile", seconds).out)
             for seconds in (2, 0.3)]
    assert outer.running and log(machine).count("sampling 2 ranks") == 3
    machine.go()
    assert job.wait() == 0 and "the profile is in its output" in outer.until("output").err
    whole = machine.report()
    durations = [report["profile"]["duration_us"] for report in (whole, *inner)]
    assert durations[0] > durations[1] > durations[2]
    assert 0 < calls(inner[0]) + calls(inner[1]) < calls(whole)
    assert all(report.activity("profiled") == set(range(6)) and not report.activity("denied")
               for report in (*inner, whole))
