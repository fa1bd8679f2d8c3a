"""Slurm kills a step whose PMIx client dies, so a job that goes on must not keep one."""

import pytest

from jobs import Case, Launcher, line_of, snapshot
from logged import REMOTE_CONTROL, log, logged_pids, order, start
from machines import Report, wait_for

SLURM = Launcher("slurm")
HOSTS = ["n1", "n2", "n3"]


def start_apart(cluster, build, *options):
    machine = cluster(slurm=True, private=True)
    job = start(machine, build, *options, launcher=SLURM)
    for host in HOSTS:
        logged_pids(machine, "agent.* not seen to be shared", 1, host)
    return machine, job


def await_hang_up(machine, count):
    for host in HOSTS:
        logged_pids(machine, "PMIx helper.* finalized", count, host)
    wait_for(lambda: not machine.processes("atp-pmix"), "the PMIx clients to end")


def test_hosts_without_a_shared_directory_connect_only_for_a_request(cluster, build):
    machine, job = start_apart(cluster, build)
    assert not any("PMIx" in log(machine, host) for host in HOSTS)
    for count, host in enumerate(["n1", "n3"], 1):
        report = snapshot(machine, "1.0", host=host)
        assert (report["transport"], report.within("await_order")) == ("pmix", set(range(6)))
        await_hang_up(machine, count)
    order(machine, "finish")
    assert job.wait() == 0 and job.err == ""


def test_crash_summons_the_other_hosts(cluster, build):
    machine, job = start_apart(cluster, build)
    order(machine, "crash 4")
    job.wait()
    report = machine.report()
    assert (report.at(*line_of(REMOTE_CONTROL, "crash")), report["missing"]) == ({4}, "")


def test_shared_directory_serves_a_snapshot_and_a_profile_without_pmix(cluster, build):
    machine = cluster(slurm=True)
    job = start(machine, build, launcher=SLURM)
    for host in HOSTS:
        logged_pids(machine, "agent.* is shared", 1, host)
    assert snapshot(machine, "1.0")["missing"] == ""
    machine.run("atp-dump", "--profile=1s", "1.0")
    order(machine, "finish")
    assert job.wait() == 0
    assert not any("PMIx" in log(machine, host) for host in HOSTS)


@pytest.mark.slow
def test_profiles_without_a_shared_directory(cluster, build):
    machine, job = start_apart(cluster, build, "--profile")
    machine.run("atp-dump", "--profile=1s", "1.0")
    await_hang_up(machine, 1)
    order(machine, "finish")
    assert job.wait() == 0 and "error" not in job.err
    assert [[host["name"] for host in Report(path)["hosts"]] for path in machine.reports()] == [
        HOSTS, HOSTS]


@pytest.mark.slow
def test_watchdog_without_a_shared_directory(cluster, build):
    machine, case = cluster(slurm=True, private=True), Case("hang/wait_chain.c")
    machine.run("atp-run", "--hang-timeout=4", *SLURM.command(machine), *case.command(build),
                status=None).until("ATP now aborts the job")
    assert (machine.report()["missing"], machine.report().suspects) == ("", case.suspects)


@pytest.mark.slow
def test_sigterm_without_a_shared_directory(cluster, build):
    machine, job = start_apart(cluster, build, "--ignore-sigterm=0")
    machine.run("scancel", 1)
    assert job.wait() == 143
    assert (machine.report()["trigger"], machine.report()["missing"]) == ("terminated", "")
