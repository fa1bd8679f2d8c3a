"""Ranks that adopt orphans: process 1 of a pid namespace, and subreapers."""

import pytest

from jobs import line_of
from machines import wait_for

SOURCE = "programs/adopts_orphans.c"


@pytest.fixture(params=["process 1", "subreaper"])
def adopting(request, cluster, build):
    """A machine, the words that make the next program adopt orphans, and the program."""
    program = build(SOURCE, compiler="gcc")
    words = {"process 1": ["unshare", "--pid", "--fork", "--mount-proc"],
             "subreaper": [program, "subreaper"]}
    return cluster(hosts=1), words[request.param], program


@pytest.mark.parametrize("way", ["end", "exec"])
def test_children_are_the_same_even_when_the_agent_dies(adopting, way):
    machine, words, program = adopting
    job = machine.start(*words, "atp-run", program, way).until("ready")
    (agent,) = machine.processes("atp-agent")
    machine.kill("KILL", agent)
    wait_for(lambda: not machine.process_state(agent), "the agent to be reaped")
    machine.let_all_run()
    machine.go()
    plain = machine.run(*words, program, way)
    assert "orphan: a child" in plain.out
    assert (job.wait(), job.out) == (0, plain.out)
    wait_for(lambda: not machine.processes("atp-keeper"), "the keeper to end")


def test_crash_is_reported(adopting):
    machine, words, program = adopting
    machine.go()
    machine.run(*words, program, "crash", status=139)
    machine.run(*words, "atp-run", program, "crash", status=139)
    assert machine.report().at(*line_of(SOURCE, "crash")) == {0}
    wait_for(lambda: not machine.processes("atp-keeper") + machine.processes("atp-agent"),
             "ATP's processes to end")
