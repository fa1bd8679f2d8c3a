"""The true state of a stalled job: what each rank waits for, and who can never go on.

It follows from the scripts, the ranks' own logs and MPI's rules. Nothing here comes from ATP.
"""

from functools import cached_property
from itertools import permutations
from typing import Iterator, NamedTuple, Optional

from hangs.log import Position
from hangs.messages import (Matching, Operation, Traffic, accepts, find_traffic,
                            possible_matchings)
from hangs.program import (ANY, COLLECTIVES, COMPLETE_ALL, COMPLETE_ONE, DELAYS, ELEMENT_BYTES,
                           LARGE_COUNT, PER_PEER, PROBES, SYNCHRONOUS, UNLOCKS,
                           WINDOW_LOCKS, Group, Program, Step)

# A member of any other collective may get through it before all have come.
SYNCHRONIZING = {"MPI_Barrier", "MPI_Ibarrier", "MPI_Finalize", "MPI_Comm_dup", "MPI_Win_free"}


class Need(NamedTuple):
    """One thing that a rank waits for."""
    kind: str  # message, receive, transfer, collective or lock
    operation: Operation
    ranks: frozenset[int]  # that it depends on
    needs_all: bool = False  # of them; otherwise one is enough
    mismatched: bool = False  # a collective whose members differ, in it or in an earlier one


def compare(steps: dict[int, Step]) -> bool:
    """Whether the members that have made one collective agree."""
    return all(agree(one, steps[one], other, steps[other]) for one, other in permutations(steps, 2))


def agree(rank: int, step: Step, peer: int, other: Step) -> bool:
    if step.call != other.call:
        return False
    if step.call in PER_PEER:
        return passed_bytes(step, peer) == expected_bytes(other, rank)
    return all(getattr(step, name) == getattr(other, name) for name in COLLECTIVES[step.call])


def passed_bytes(step: Step, peer: int) -> int:
    return step.sends[step.members.index(peer)] * ELEMENT_BYTES[step.datatype]


def expected_bytes(step: Step, peer: int) -> int:
    return step.takes[step.members.index(peer)] * ELEMENT_BYTES[step.datatype]


def targets(lock: Step) -> set[tuple[Optional[Group], int]]:
    if not lock.group:
        return {(None, lock.file)}
    return {(lock.group, peer) for peer in lock.members if lock.peer in (ANY, peer)}


def conflict(one: Step, other: Step) -> bool:
    return (one.exclusive or other.exclusive) and bool(targets(one) & targets(other))


class State:
    def __init__(self, program: Program, positions: list[Position], traffic: Traffic,
                 matching: Matching) -> None:
        self.program, self.positions, self.traffic = program, positions, traffic
        self.matching = matching
        self.ranks = program.ranks
        self.reached = [script[:position.step + 1]
                        for script, position in zip(program.scripts, positions)]
        self.at = [steps[-1] for steps in self.reached]
        self.late = {rank for rank in self.ranks if self.at[rank].call in DELAYS}
        self.outside = {rank for rank in self.ranks if not self.at[rank].call.startswith("MPI_")}
        self.unreceived = [send for send in traffic.sends if send not in matching.values()]
        self.needs = [list(self.find_needs(rank)) for rank in self.ranks]

    def collectives(self, rank: int, group: Group) -> list[Step]:
        return [step for step in self.reached[rank]
                if step.call in COLLECTIVES and step.group is group]

    def number(self, operation: Operation) -> int:
        assert operation.step.group
        return self.collectives(operation.rank, operation.step.group).index(operation.step) + 1

    def instance(self, group: Group, number: int) -> dict[int, Step]:
        """By the members that have reached it."""
        return {rank: step for rank in group.members
                for step in self.collectives(rank, group)[number - 1:number]}

    def held_locks(self, rank: int) -> list[Step]:
        held: list[Step] = []
        for step in self.reached[rank][:-1]:
            if step.call in UNLOCKS or step.call in UNLOCKS.values():
                held = [lock for lock in held if targets(lock) != targets(step)]
            if step.call in UNLOCKS:
                held.append(step)
        return held

    def wanted_lock(self, rank: int) -> Optional[Step]:
        step = self.at[rank]
        if step.call == "MPI_Win_unlock" and self.program.has_lazy_locks:
            return next(lock for lock in self.held_locks(rank) if targets(lock) == targets(step))
        return step if step.call in UNLOCKS else None

    def awaited(self, rank: int, operations: list[Operation]) -> list[Operation]:
        """Those of them that the rank's present call is about."""
        step, position = self.at[rank], self.positions[rank]
        own = [each for each in operations if each.rank == rank]
        if step.call not in COMPLETE_ALL | COMPLETE_ONE:
            return [each for each in own if each.index == position.step]
        latest = {each.step.requests[0]: each for each in own if each.step.requests}
        return [latest[slot] for slot in step.requests
                if slot in position.active and slot in latest]

    def find_needs(self, rank: int) -> Iterator[Need]:
        steps = [Operation(rank, step, index) for index, step in enumerate(self.reached[rank])]
        for receive in self.awaited(rank, self.traffic.receives):
            yield from self.receive_needs(receive)
        for send in self.awaited(rank, self.traffic.sends):
            yield from self.send_needs(send)
        for joined in self.awaited(rank, [each for each in steps if each.step.call in COLLECTIVES]):
            yield from self.collective_needs(joined)
        if self.at[rank].call in PROBES and not any(accepts(steps[-1], send)
                                                    for send in self.unreceived):
            yield from self.receive_needs(steps[-1])
        if self.wanted_lock(rank):
            yield from self.lock_needs(steps[-1])

    def receive_needs(self, receive: Operation) -> Iterator[Need]:
        send, step = self.matching.get(receive), receive.step
        if not send:
            senders = set(step.members) - {receive.rank} if step.source == ANY else {step.source}
            yield Need("message", receive, frozenset(senders))
        elif send.rank in self.outside and not is_buffered(send):
            yield Need("transfer", receive, frozenset({send.rank}))

    def send_needs(self, send: Operation) -> Iterator[Need]:
        """Even a buffered send may wait until its receiver enters MPI."""
        receiver = frozenset({send.step.peer})
        is_sleeping = send.step.peer in self.outside
        if send in self.unreceived and (is_sleeping or not is_buffered(send)):
            yield Need("receive", send, receiver)
        elif is_sleeping and not any(taken is send for taken in self.traffic.seen.values()):
            yield Need("transfer", send, receiver)

    def collective_needs(self, joined: Operation) -> Iterator[Need]:
        step, group, number = joined.step, joined.step.group, self.number(joined)
        assert group
        mismatched = not all(compare(self.instance(group, earlier))
                             for earlier in range(1, number + 1))
        absent = set(group.members) - set(self.instance(group, number))
        if step.call == "MPI_Finalize":
            absent = {rank for rank in self.ranks if self.at[rank].call != step.call}
        awaited = absent or set(group.members) & self.outside
        if awaited or mismatched:
            yield Need("collective", joined, frozenset(awaited), bool(absent), mismatched)

    def lock_needs(self, call: Operation) -> Iterator[Need]:
        """Open MPI grants a window's locks in turn, so a rank may be behind another that waits."""
        wanted = self.wanted_lock(call.rank)
        assert wanted
        rivals = {rank: lock for rank in self.ranks if (lock := self.wanted_lock(rank))}
        holders = {rank for rank in self.ranks for held in self.held_locks(rank)
                   if conflict(wanted, held) and held is not rivals.get(rank)
                   and (rank != call.rank or wanted.call in WINDOW_LOCKS)}
        ahead = {rank for rank, lock in rivals.items()
                 if rank != call.rank and lock.call in WINDOW_LOCKS and conflict(wanted, lock)}
        if self.program.has_lazy_locks and wanted.peer in self.outside:
            yield Need("transfer", call, frozenset({wanted.peer}))
            ahead = set()  # the target has granted none of them a turn
        if holders or ahead:
            yield Need("lock", call, frozenset(holders or ahead), bool(holders))

    @property
    def is_stalled(self) -> bool:
        return all(self.needs[rank] or rank in self.late for rank in self.ranks)

    def waits_for(self, rank: int) -> set[int]:
        return {other for need in self.needs[rank] for other in need.ranks}

    def reachable(self, rank: int, within: set[int]) -> set[int]:
        """Through at least one wait."""
        found: set[int] = set()
        while more := {other for each in found | {rank}
                       for other in self.waits_for(each) & within} - found:
            found |= more
        return found

    def never_go_on(self, collectives_synchronize: bool) -> set[int]:
        """Whatever the late ranks do once they are back."""
        def may_end(need: Need) -> bool:
            if need.kind == "collective":
                if need.mismatched and collectives_synchronize:
                    return False
                if not collectives_synchronize and (
                        need.mismatched or need.operation.step.call not in SYNCHRONIZING):
                    return bool(set(need.operation.step.members) & free)
            return need.ranks <= free if need.needs_all else bool(need.ranks & free)

        def may_go_on(rank: int) -> bool:
            enough = any if self.at[rank].call in COMPLETE_ONE else all
            return enough(map(may_end, self.needs[rank]))

        free = set(self.late)
        while more := set(filter(may_go_on, set(self.ranks) - free)):
            free |= more
        return set(self.ranks) - free

    @cached_property
    def deadlocked(self) -> set[int]:
        """By the standard, which lets any collective synchronize and forbids a mismatch."""
        return self.never_go_on(collectives_synchronize=True)

    @cached_property
    def knots(self) -> set[frozenset[int]]:
        """The smallest sets of ranks that keep themselves waiting under any MPI."""
        stuck = self.never_go_on(collectives_synchronize=False)
        reach = {rank: self.reachable(rank, stuck) | {rank} for rank in stuck}
        return {frozenset(found) for found in reach.values()
                if all(reach[other] == found for other in found)}


def is_buffered(send: Operation) -> bool:
    return send.step.call not in SYNCHRONOUS and send.step.count < LARGE_COUNT


def possible_states(program: Program, positions: list[Position]) -> list[State]:
    """More than one only if a rank outside MPI has a wildcard that several senders could match."""
    traffic = find_traffic(program, positions)
    return [State(program, positions, traffic, matching)
            for matching in possible_matchings(traffic, traffic.seen)]
