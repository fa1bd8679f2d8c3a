"""The mistakes that are put into a correct program. Each changes one rank's script at one step."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any, Callable, NamedTuple

from hangs.generate import COMMON_TAGS, collective_step, correct_program
from hangs.program import (ANY, COLLECTIVES, ELEMENT_BYTES, LARGE_COUNT, LINES, NONBLOCKING,
                           PER_PEER, PERSISTENT, PROBES, RECEIVES, SENDS, SMALL_COUNTS, STARTS,
                           UNLOCKS, Fault, Program, Step)

FAULT_LINE = LINES[-1]
PLAIN_COLLECTIVES = ["MPI_Barrier", "MPI_Bcast", "MPI_Reduce", "MPI_Allreduce", "MPI_Gather",
                     "MPI_Allgather"]
SETUP = {"MPI_Comm_set_name"}
TEARDOWN = {"MPI_Win_free", "MPI_Finalize"}


@dataclass
class Spot:
    """Where a fault goes."""
    dice: Random
    program: Program
    rank: int
    index: int

    @property
    def script(self) -> list[Step]:
        return self.program.scripts[self.rank]

    @property
    def step(self) -> Step:
        return self.script[self.index]

    def change(self, **fields: Any) -> None:
        self.script[self.index] = replace(self.step, is_faulty=True, **fields)

    def insert(self, step: Step) -> None:
        self.script.insert(self.index, replace(step, line=FAULT_LINE, is_faulty=True))

    def other(self, choices: Any, *excluded: Any) -> Any:
        """Raises IndexError if there is none, and then the fault is drawn again."""
        return self.dice.choice([choice for choice in choices if choice not in excluded])


def is_setup(step: Step) -> bool:
    return step.made is not None or step.call in SETUP


def is_send(step: Step) -> bool:
    return step.call in SENDS


def is_receive(step: Step) -> bool:
    return step.call in RECEIVES


def is_collective(step: Step) -> bool:
    return step.call in COLLECTIVES and step.call not in TEARDOWN


def stands_alone(step: Step) -> bool:
    return (is_send(step) or is_receive(step) or is_collective(step)) and not step.requests


def is_single(side: Callable[[Step], bool]) -> Callable[[Step], bool]:
    """Whether it is a send or a receive that a fault can remove or repeat by itself."""
    return lambda step: side(step) and step.call not in PERSISTENT | {"MPI_Sendrecv"}


def has(argument: str) -> Callable[[Step], bool]:
    return lambda step: argument in COLLECTIVES.get(step.call, ())


def drop(spot: Spot) -> None:
    del spot.script[spot.index]


def repeat(spot: Spot) -> None:
    blocking = {"MPI_Isend": "MPI_Send", "MPI_Issend": "MPI_Ssend", "MPI_Irecv": "MPI_Recv"}
    spot.insert(replace(spot.step, call=blocking.get(spot.step.call, spot.step.call), requests=()))


def mistag(field: str) -> Callable[[Spot], None]:
    return lambda spot: spot.change(
        **{field: spot.other([*COMMON_TAGS, 77], getattr(spot.step, field))})


def misaddress(field: str) -> Callable[[Spot], None]:
    return lambda spot: spot.change(
        **{field: spot.other(spot.step.members, getattr(spot.step, field), spot.rank)})


def use_other_communicator(spot: Spot) -> None:
    ends = {spot.rank, spot.step.peer, spot.step.source} - {ANY}
    spot.change(group=spot.other([group for group in spot.program.groups
                                  if group.call != "MPI_Win_allocate"
                                  and ends <= set(group.members)], spot.step.group))


def move_earlier(spot: Spot) -> None:
    first = sum(map(is_setup, spot.script))
    index = spot.other(range(max(first, spot.index - 3), spot.index))
    spot.script.insert(index, replace(spot.script.pop(spot.index), is_faulty=True))


def never_start(spot: Spot) -> None:
    spot.change()
    slots = set(spot.step.requests)
    for index, step in enumerate(spot.script):
        if step.call in STARTS:
            spot.script[index] = replace(
                step, requests=tuple(slot for slot in step.requests if slot not in slots))
    spot.script[:] = [step for step in spot.script if step.call not in STARTS or step.requests]


def add_collective(spot: Spot) -> None:
    assert spot.step.group
    spot.insert(collective_step(spot.dice, spot.other(PLAIN_COLLECTIVES, spot.step.call),
                                FAULT_LINE, spot.step.group))


def call_other_collective(spot: Spot) -> None:
    add_collective(spot)
    del spot.script[spot.index + 1]


def change_count(spot: Spot) -> None:
    spot.change(count=spot.other([0, *SMALL_COUNTS, LARGE_COUNT], spot.step.count))


def change_one_count(spot: Spot) -> None:
    field, peer = spot.dice.choice(["sends", "takes"]), spot.other(spot.step.members, spot.rank)
    counts, index = list(getattr(spot.step, field)), spot.step.members.index(peer)
    counts[index] = 0 if counts[index] else LARGE_COUNT
    spot.change(partners=(peer,), **{field: tuple(counts)})


def finalize_early(spot: Spot) -> None:
    spot.insert(spot.script[-1])
    del spot.script[spot.index + 1:]


def delay(call: str) -> Callable[[Spot], None]:
    return lambda spot: spot.insert(Step(call, FAULT_LINE))


class Kind(NamedTuple):
    weight: float  # greater for those that often do no harm, or end in an error
    fits: Callable[[Step], bool]
    apply: Callable[[Spot], None]
    spoils_message: bool = False


KINDS = {
    "dropped message": Kind(2, is_single(is_send), drop, True),
    "dropped receive": Kind(2, is_single(is_receive), drop, True),
    "extra message": Kind(2, is_single(is_send), repeat, True),
    "extra receive": Kind(1, is_single(is_receive), repeat, True),
    "mistagged message": Kind(2, is_send, mistag("tag"), True),
    "mistagged receive": Kind(1, is_receive, mistag("source_tag"), True),
    "misaddressed message": Kind(2, is_send, misaddress("peer"), True),
    "misaddressed receive": Kind(1, is_receive, misaddress("source"), True),
    "wrong communicator": Kind(2, lambda step: is_send(step) or is_receive(step),
                               use_other_communicator, True),
    "swapped order": Kind(4, stands_alone, move_earlier, True),
    "request never started": Kind(4, lambda step: step.call in PERSISTENT, never_start, True),
    "other collective": Kind(2, lambda step: is_collective(step) and step.call not in NONBLOCKING,
                             call_other_collective),
    "skipped collective": Kind(2, is_collective, drop),
    "extra collective": Kind(2, is_collective, add_collective),
    "differing root": Kind(4, has("root"),
                           lambda spot: spot.change(peer=spot.other(spot.step.members,
                                                                    spot.step.root))),
    "differing count": Kind(8, has("count"), change_count),
    "differing type": Kind(3, has("count"),
                           lambda spot: spot.change(datatype=spot.other(sorted(ELEMENT_BYTES),
                                                                        spot.step.datatype))),
    "differing count for a peer": Kind(9, lambda step: step.call in PER_PEER, change_one_count,
                                       True),
    "early MPI_Finalize": Kind(1.5, lambda step: step.call not in TEARDOWN | PROBES,
                               finalize_early),
    "lock kept": Kind(9, lambda step: step.call in UNLOCKS.values(), drop),
    "sleeping rank": Kind(2, lambda step: True, delay("sleep")),
    "spinning rank": Kind(0.5, lambda step: True, delay("spin")),
    "stopped rank": Kind(0.5, lambda step: True, delay("stop")),
}


def add_fault(dice: Random, program: Program) -> bool:
    (name, kind), = dice.choices(list(KINDS.items()), [kind.weight for kind in KINDS.values()])
    spots = [Spot(dice, program, rank, index) for rank, script in enumerate(program.scripts)
             for index, step in enumerate(script)
             if kind.fits(step) and not is_setup(step) and not step.is_faulty]
    try:
        spot = dice.choice(spots)
        before, known = spot.step, set(spot.script)
        kind.apply(spot)
    except IndexError:
        return False
    touched = {spot.rank}
    if kind.spoils_message:
        for step in [before, *(step for step in set(spot.script) - known if step.is_faulty)]:
            touched.update(step.partners)
    program.faults.append(Fault(name, spot.rank, before.line, frozenset(touched)))
    return True


def faulty_program(dice: Random) -> Program:
    program, wanted = correct_program(dice), dice.choice([1, 1, 2])
    while len(program.faults) < wanted:
        add_fault(dice, program)
    return program
