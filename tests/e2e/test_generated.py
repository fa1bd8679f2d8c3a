"""Verdicts on random programs, and the reference of tests/bench/hangs that judges them."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from machines import PATIENCE, TESTS

sys.path.append(str(TESTS / "bench"))
from hangs.generate import correct_program  # noqa: E402
from hangs.job import Job, build_interpreter  # noqa: E402
from hangs.judge import judge  # noqa: E402
from hangs.measure import Bench  # noqa: E402
from hangs.program import ANY, Fault, Group, Program, Step  # noqa: E402

SEED, PROGRAMS = 1, 16


@pytest.fixture(scope="module")
def bench(prefix, tmp_path_factory):
    return Bench(prefix, build_interpreter(tmp_path_factory.mktemp("interpreter")), SEED)


def spoiled(value):
    if isinstance(value, bool):
        return not value
    return value + 1000 if isinstance(value, int) else "7"


def test_verdicts_are_right_and_any_spoiled_field_is_refused(bench):
    with ThreadPoolExecutor(4) as pool:
        trials = list(pool.map(bench.trial, range(PROGRAMS)))
    assert [trial.describe() for trial in trials if not trial.judgement.is_right] == []
    for states, report, never_moved in (trial.stall for trial in trials):
        for claim in (claim for cause in report["verdict"]["causes"] for claim in cause["claims"]):
            for name, value in list(claim.items()):
                claim[name] = spoiled(value)
                assert judge(states, report, never_moved).falsehoods, (name, claim)
                claim[name] = value


def test_programs_end_without_their_faults(bench):
    for number in range(4):
        with tempfile.TemporaryDirectory() as place:
            job = Job(correct_program(Random(number)), bench.interpreter, bench.prefix, Path(place))
            try:
                assert not job.await_stall() and job.launcher.wait(PATIENCE) == 0
            finally:
                job.end()


WORLD = Group(0, (0, 1, 2, 3))
END = [Step("MPI_Barrier", 20, WORLD), Step("MPI_Finalize", 21, WORLD)]
# Rank 1's first message goes to a wildcard, and its second has the wrong tag. Rank 3 sleeps.
MISTAGGED = Program([
    [Step("MPI_Irecv", 2, WORLD, source=ANY, source_tag=7, requests=(1,)),
     Step("MPI_Recv", 3, WORLD, source=1, source_tag=5), *END],
    [Step("MPI_Send", 4, WORLD, peer=0, tag=7, count=1),
     Step("MPI_Send", 5, WORLD, peer=0, tag=6, count=1), *END],
    [Step("MPI_Send_init", 6, WORLD, peer=3, tag=1, count=1, requests=(1,)), *END],
    [Step("sleep", 7), *END]], [WORLD], [Fault("mistagged message", 1, 5, frozenset({0, 1})),
                                         Fault("sleeping rank", 3, 7, frozenset({3}))])
# A true claim, and changes that each make it false.
CLAIMS = [
    (dict(kind="waits_for_message", ranks="0", peers="1", tag=5, site="program.c:3", group="0x1"),
     [dict(peers="1-2"), dict(tag=7), dict(any_peer=True), dict(site="program.c:2"),
      dict(ranks="0-1"), dict(group="0x2"), dict(kind="waits_for_receive"), dict(colour="red")]),
    (dict(kind="unreceived", ranks="1", peers="0", tag=6, bytes=4),
     [dict(tag=7), dict(bytes=8), dict(kind="undelivered"), dict(kind="unstarted")]),
    (dict(kind="unstarted", ranks="2", peers="3", call="MPI_Send_init"),
     [dict(kind="unreceived"), dict(call="MPI_Recv_init")]),
    (dict(kind="waits_in_collective", ranks="1-2", peers="0,3", number=1, call="MPI_Barrier"),
     [dict(peers="0"), dict(peers="0,2-3"), dict(number=2), dict(ranks="1-3")]),
    (dict(kind="cycle", ranks="0-1"), [dict(ranks="0-2"), dict(kind="outside_mpi")]),
    (dict(kind="waits_behind", ranks="2"), [dict(ranks="2-3")]),
]
DEADLOCK = dict(kind="deadlock", suspects="0-1", certain=True, claims=[true for true, _ in CLAIMS])
LATE = dict(kind="late", suspects="3", claims=[dict(kind="outside_mpi", ranks="3")])


def test_reference_refuses_near_misses(bench):
    states, report, _ = bench.run(MISTAGGED)

    def judged(*causes, suspects="0-1", never_moved=frozenset({0, 1, 2})):
        return judge(states, dict(report, verdict=dict(causes=list(causes), suspects=suspects)),
                     never_moved)

    assert judged(DEADLOCK, LATE) == ([], [])
    for true, changes in CLAIMS:
        for change in changes:
            claims = [*DEADLOCK["claims"], dict(true, **change)]
            assert judged(dict(DEADLOCK, claims=claims), LATE).falsehoods, (true, change)
    assert judged(DEADLOCK, dict(LATE, certain=True)).falsehoods
    assert judged(DEADLOCK, dict(LATE, suspects="2")).falsehoods
    assert judged(dict(DEADLOCK, kind="collective_mismatch")).falsehoods
    assert judged(DEADLOCK, never_moved={0, 2}).falsehoods
    assert judged(LATE, suspects="3") == ([], ["deadlock not stated: of ranks [0, 1]"])
    assert judged(DEADLOCK, LATE, suspects="2") == ([], ["only bystanders are suspects: [2]"])
