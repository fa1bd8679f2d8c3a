"""Judges a verdict: whether all that it says is true, and whether it gives the cause."""

import json
from typing import Callable, Iterator, NamedTuple

from hangs.claims import Json, identify_groups, ranks, ranks_at_heart, refute
from hangs.program import PERSISTENT, SENDS, Group
from hangs.state import State, compare


class Judgement(NamedTuple):
    falsehoods: list[str]
    omissions: list[str]  # why the cause is not right, even if all that is said is true

    @property
    def is_right(self) -> bool:
        return not self.falsehoods and not self.omissions


class Review:
    def __init__(self, state: State, report: Json, never_moved: set[int]) -> None:
        """`never_moved` are the ranks that stayed in their calls after the late ones went on."""
        self.state, self.verdict, self.never_moved = state, report["verdict"], never_moved
        self.causes: list[Json] = self.verdict.get("causes", [])
        self.groups = identify_groups(report, state.program)

    def of_kind(self, *kinds: str) -> list[Json]:
        return [cause for cause in self.causes if cause["kind"] in kinds]

    def claimed(self, *kinds: str) -> Iterator[Json]:
        return (claim for cause in self.causes for claim in cause["claims"]
                if claim["kind"] in kinds)

    def mismatches_in(self, cause: Json) -> set[tuple[Group, int]]:
        """The collectives that it speaks of, and whose members do differ."""
        named = {(self.groups[claim["group"]], claim["number"]) for claim in cause["claims"]
                 if claim.get("group") in self.groups and "number" in claim}
        return {each for each in named if not compare(self.state.instance(*each))}

    def is_real(self, cause: Json) -> bool:
        """A guess, such as `unexplained`, is no falsehood, but is no cause either."""
        state, suspects = self.state, ranks(cause.get("suspects", ""))
        stopped = {rank for rank in state.late if state.at[rank].call == "stop"}
        tests: dict[str, Callable[[], object]] = {
            "collective_mismatch": lambda: self.mismatches_in(cause),
            "deadlock": lambda: any(rank in state.reachable(rank, set(state.ranks))
                                    for rank in ranks_at_heart(cause)),
            "late": lambda: suspects and suspects <= state.outside,
            "stopped": lambda: suspects and suspects <= stopped,
            "unexplained": lambda: True, "stacks": lambda: True}
        return bool(tests.get(cause["kind"], lambda: False)())

    def is_certain(self, cause: Json) -> bool:
        stuck = self.state.deadlocked & self.never_moved
        in_cycle = set().union(*(ranks(claim["ranks"]) for claim in cause["claims"]
                                 if claim["kind"] == "cycle"))
        return bool(stuck) and in_cycle <= stuck and cause["kind"] in ("deadlock",
                                                                       "collective_mismatch")

    def falsehoods(self) -> Iterator[str]:
        for cause in self.causes:
            for claim in cause["claims"]:
                if reason := refute(self.state, self.groups, cause, claim):
                    yield f"{claim['kind']}: {reason}: {json.dumps(claim)}"
            if not self.is_real(cause):
                yield f"cause {cause['kind']}: there is no such thing"
            elif cause.get("certain") and not self.is_certain(cause):
                yield f"certain {cause['kind']}: its ranks can go on"
        if self.verdict.get("certain") and not any(cause.get("certain") for cause in self.causes):
            yield "certain: no cause is"

    def explains(self, knot: frozenset[int]) -> bool:
        needs = [need for rank in knot for need in self.state.needs[rank]]
        spoiled = {need.operation.step.group for need in needs if need.mismatched}
        is_cycle = all(self.state.waits_for(rank) & knot for rank in knot)
        return (any(group in spoiled for cause in self.of_kind("collective_mismatch")
                    for group, _ in self.mismatches_in(cause))
                or is_cycle and any(ranks_at_heart(cause) & knot
                                    for cause in self.of_kind("deadlock")))

    def awaited_late_ranks(self) -> set[int]:
        """Those that a rank which is not deadlocked anyway surely waits for."""
        state = self.state
        return {late for rank in set(state.ranks) - state.deadlocked for need in state.needs[rank]
                if need.kind != "transfer" for late in need.ranks & state.late}

    def missing_evidence(self) -> Iterator[str]:
        """What a deadlock's only fault has left behind must be shown, with its line."""
        state = self.state
        if len(state.program.faults) > 1 or self.of_kind("collective_mismatch"):
            return
        (fault,) = state.program.faults
        waits = [need for knot in state.knots for rank in knot for need in state.needs[rank]]
        for step in state.reached[fault.rank]:
            awaited = {need.kind for need in waits if fault.rank in need.ranks
                       and need.operation.rank in step.partners}
            kinds: tuple[str, ...] = ()
            if fault.kind == "request never started":
                wanted = "message" if step.call in SENDS else "receive"
                kinds = ("unstarted",) * (step.call in PERSISTENT and wanted in awaited)
            elif "message" in awaited and any(send.step is step and step.peer in step.partners
                                              for send in state.unreceived):
                kinds = ("unreceived", "waits_for_receive") * (fault.kind != "swapped order")
            if step.is_faulty and kinds and not any(
                    fault.rank in ranks(claim["ranks"]) for claim in self.claimed(*kinds)):
                yield f"no {kinds[0]}: at {step.site} of rank {fault.rank}"
        if fault.kind == "lock kept" and any(need.kind == "lock" for need in waits) and not any(
                fault.rank in ranks(claim["ranks"])
                for claim in self.claimed("holds_window_lock", "holds_file_lock")):
            yield f"no holder: rank {fault.rank} has kept a lock"

    def omissions(self) -> Iterator[str]:
        for knot in self.state.knots:
            if not self.explains(knot):
                yield f"deadlock not stated: of ranks {sorted(knot)}"
        named = set().union(*(ranks(cause["suspects"])
                              for cause in self.of_kind("late", "stopped")))
        if unnamed := self.awaited_late_ranks() - named:
            yield f"late rank not stated: {sorted(unnamed)}"
        if named - self.state.late:
            yield f"late rank only waits for a lock: {sorted(named - self.state.late)}"
        yield from self.missing_evidence()
        suspects = ranks(self.verdict.get("suspects", ""))
        if not any(suspects & fault.touched for fault in self.state.program.faults):
            yield f"only bystanders are suspects: {sorted(suspects)}"


def judge(states: list[State], report: Json, never_moved: set[int]) -> Judgement:
    """By the possible state that suits the verdict best."""
    reviews = [Review(state, report, never_moved) for state in states]
    return min((Judgement(list(review.falsehoods()), list(review.omissions()))
                for review in reviews), key=lambda each: tuple(map(len, each)))
