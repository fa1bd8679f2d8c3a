"""A healthy job must not notice ATP."""

import pytest

from jobs import Case, mpirun
from machines import wait_for


@pytest.mark.parametrize("name, private", [(name, False) for name in Case.names("healthy")]
                         + [("healthy/sleeps.c", True), ("healthy/children.c", True)])
def test_case(cluster, build, name, private):
    machine, case = cluster(private=private), Case(name)
    job = machine.run("atp-run", *mpirun(machine), *case.command(build))
    assert case.header["output"] in job.out
    assert "ATP" not in job.out + job.err
    machine.assert_tidy()
    assert not machine.visible(machine.output).exists()


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_losing_the_agents_does_not_hold_up_the_job(cluster, build, signal, private):
    machine = cluster(private=private)
    job = machine.start("atp-run", *mpirun(machine), build("programs/remote_control.c"), "order")
    job.until("pid", 6)
    # Without a shared directory each agent also has its link to PMIx.
    wait_for(lambda: len(machine.processes("atp-agent")) == 3, "the agents")
    wait_for(lambda: not private or len(machine.processes("atp-pmix")) == 3, "their links")
    machine.kill(signal, *machine.processes("atp-agent"))
    (machine.work / "order").write_text("finish\n")
    assert job.wait() == 0
    assert job.err == "" and not machine.reports()


def test_rank_holds_no_descriptor_thread_or_child_of_ours(host):
    script = ("import os; print(sorted(os.listdir('/proc/self/fd')), "
              "len(os.listdir('/proc/self/task')), flush=True); os.wait()")
    plain, watched = (host.run(*prefix, "/usr/bin/python3", "-c", script, status=1)
                      for prefix in ([], ["atp-run"]))
    assert (watched.out, watched.err) == (plain.out, plain.err)
    assert "No child processes" in watched.err
