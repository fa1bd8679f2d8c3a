"""A host's agent is lost along with its last rank, while the other hosts' agents live on."""

import re

import pytest

from logged import REMOTE_CONTROL, log, logged_pids, order
from machines import wait_for

HOSTS = ["n1", "n2", "n3"]


def start(cluster, build):
    machine = cluster(slurm=True)
    job = machine.start("atp-run", "--log=log", "srun", "-N3", "-n3", "--kill-on-bad-exit",
                        build(REMOTE_CONTROL), "order").until("pid", 3)
    for host in HOSTS:
        logged_pids(machine, "agent.* watching host", 1, host)
    return machine, job


def assert_ended_by_sigkill(job, rank):
    """srun ends with the highest signal of any task. The others get its SIGTERM, unless the SIGKILL
    of Slurm's PMIx plugin is first."""
    assert job.wait() == (143 if ": Terminated" in job.err else 137)
    assert re.search(rf"task {rank}: Killed", job.err)


@pytest.mark.parametrize("rank", [0, 2], ids=["first-host", "other-host"])
def test_rank_that_takes_its_agent_along_is_reported_as_a_guess(cluster, build, rank):
    machine, job = start(cluster, build)
    machine.kill("KILL", *machine.on_host("atp-agent", HOSTS[rank]), job.rank_pid(rank))
    assert_ended_by_sigkill(job, rank)
    report = machine.report()
    assert (report["trigger"], report.suspects, report.proven) == ("killed", {rank}, False)
    assert report.within("await_order") == {0, 1, 2} - {rank}
    assert f"Rank {rank} no longer answered when the launcher ended the job" in job.err


@pytest.mark.parametrize("rank", [0, 2], ids=["first-host", "other-host"])
def test_agent_that_lives_to_send_its_request_has_another_host_collect(cluster, build, rank):
    machine, job = start(cluster, build)
    machine.kill("KILL", job.rank_pid(rank))
    assert_ended_by_sigkill(job, rank)
    report = machine.report()
    assert (report["trigger"], report.suspects) == ("killed", {rank})
    assert report.within("await_order") == {0, 1, 2} - {rank}
    logged_pids(machine, "worker.* the report is in", 1, "n2" if rank == 0 else "n1")


def lose_agent(machine, host):
    """Returns when the other hosts have saved their stacks."""
    machine.kill("KILL", *machine.on_host("atp-agent", host))
    for other in set(HOSTS) - {host}:
        logged_pids(machine, "agent.* request 1 is finished", 1, other)


def kill_step(machine, job):
    """As Slurm does under cgroups, where the agents do not outlive the ranks."""
    machine.kill("KILL", *machine.processes("atp-agent"))
    machine.run("scancel", "--signal=KILL", "1.0")
    assert job.wait() == 137
    assert not list(machine.state.iterdir())


@pytest.mark.parametrize("rank", [0, 2], ids=["first-host", "other-host"])
def test_srun_reports_the_host_that_went_first_when_all_agents_are_killed(cluster, build, rank):
    machine, job = start(cluster, build)
    lose_agent(machine, HOSTS[rank])
    assert not machine.reports()
    kill_step(machine, job)
    report = machine.report()
    assert (report["trigger"], report.suspects, report.proven) == ("killed", {rank}, False)
    assert report.within("await_order") == {0, 1, 2} - {rank}
    assert job.err.count("ATP:") == 1 and f"Rank {rank} no longer answered" in job.err


def test_step_that_is_killed_as_a_whole_is_not_reported(cluster, build):
    machine, job = start(cluster, build)
    kill_step(machine, job)
    assert "ATP" not in job.err and not machine.reports()


def test_job_that_loses_only_an_agent_ends_well_and_leaves_nothing(cluster, build):
    machine, job = start(cluster, build)
    lose_agent(machine, "n1")
    order(machine, "finish")
    assert job.wait() == 0 and "ATP" not in job.err and not machine.reports()
    machine.assert_tidy()


def test_healthy_job_leaves_nothing_without_atp_in_srun(cluster, build):
    """The wrapper kills its host's agent when the rank has ended, as Slurm does under cgroups."""
    machine = cluster(slurm=True)
    job = machine.start("srun", "-N3", "-n3", "sh", "-c",
                        '"$@"; kill -KILL $(cat agent.$(hostname)) 2> /dev/null; :', "sh",
                        "atp-run", "--log=log", build(REMOTE_CONTROL), "order")
    for host in HOSTS:
        (agent,) = logged_pids(machine, "agent.* watching host", 1, host)
        (machine.work / f"agent.{host}").write_text(agent)
    order(machine, "finish")
    assert (job.wait(), job.err) == (0, "")
    machine.assert_tidy()


def test_hosts_watch_one_another_again_after_the_state_directory_is_removed(cluster, build):
    machine, job = start(cluster, build)
    machine.run("mv", machine.state, "removed")
    wait_for(lambda: all(log(machine, host).count("watching host") == 2 for host in HOSTS),
             "the hosts to meet again")
    lose_agent(machine, "n2")
    kill_step(machine, job)
    assert machine.report().suspects == {1}
