"""A host's agent is lost along with its last rank, while the other hosts' agents live on."""

import pytest

from logged import REMOTE_CONTROL, logged_pids

HOSTS = ["n1", "n2", "n3"]


def start(cluster, build):
    machine = cluster(slurm=True)
    job = machine.start("atp-run", "--log=log", "srun", "-N3", "-n3", "--kill-on-bad-exit",
                        build(REMOTE_CONTROL), "order").until("pid", 3)
    for host in HOSTS:
        logged_pids(machine, "agent.* is shared", 1, host)
    return machine, job


@pytest.mark.parametrize("rank", [0, 2], ids=["first-host", "other-host"])
def test_rank_that_takes_its_agent_along_is_reported_as_a_guess(cluster, build, rank):
    machine, job = start(cluster, build)
    machine.kill("KILL", *machine.on_host("atp-agent", HOSTS[rank]), job.rank_pid(rank))
    assert job.wait() != 0
    report = machine.report()
    assert (report["trigger"], report.suspects, report.proven) == ("killed", {rank}, False)
    assert report.within("await_order") == {0, 1, 2} - {rank}
    assert f"Rank {rank} no longer answered when the launcher ended the job" in job.err


@pytest.mark.parametrize("rank", [0, 2], ids=["first-host", "other-host"])
def test_agent_that_lives_to_send_its_request_has_another_host_collect(cluster, build, rank):
    machine, job = start(cluster, build)
    machine.kill("KILL", job.rank_pid(rank))
    assert job.wait() != 0
    report = machine.report()
    assert (report["trigger"], report.suspects) == ("killed", {rank})
    assert report.within("await_order") == {0, 1, 2} - {rank}
    logged_pids(machine, "worker.* the report is in", 1, "n2" if rank == 0 else "n1")
