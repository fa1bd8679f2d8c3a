"""Checks each claim of a verdict against the true state. docs/report-format.md defines the claims.

For each kind, a function lists all that could truly be said of a rank. A claim must agree with one
such fact in every field that it has, so an unknown kind or field is refused and not skipped.
"""

import re
from typing import Any, Callable, Iterator, NamedTuple, Optional

from hangs.messages import Operation, accepts
from hangs.program import (ANY, COLLECTIVES, FILE_LOCKS, PER_PEER, PERSISTENT, POLLS, RECEIVES,
                           SENDS, STARTS, UNLOCKS, WINDOW_LOCKS, Group, Program, Step)
from hangs.state import State, expected_bytes, passed_bytes, targets

Json = dict[str, Any]
WORLD_ID = "0x1"


class Exactly(NamedTuple):
    """As `peers`: the claim must name all of these and no other."""
    ranks: frozenset[int]


class Mentions(NamedTuple):
    """As a text: it must contain this."""
    pattern: str


def ranks(text: str) -> set[int]:
    runs = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", text)
    return {rank for first, last, stride in runs
            for rank in range(int(first), int(last or first) + 1, int(stride or 1))}


def identify_groups(report: Json, program: Program) -> dict[str, Group]:
    """The ids whose `member` records describe one of the program's groups truly."""
    found = {WORLD_ID: program.groups[0]}
    members = [record for record in report.get("records", []) if record["kind"] == "member"]
    for group in program.groups[1:]:
        for name in {record["group"] for record in members}:
            records = [record for record in members if record["group"] == name]
            if (set().union(*(ranks(record["ranks"]) for record in records)) == set(group.members)
                    and all(describes(record, group) for record in records)):
                found[name] = group
    return found


def describes(record: Json, group: Group) -> bool:
    return (record.get("call") == group.call and record.get("site") == Step("", group.line).site
            and record.get("name", group.name) == group.name)


def place(step: Step) -> Json:
    return {"call": step.call, "site": step.site, "function": f"place_{step.line}",
            "polls": step.call in POLLS}


def origin(step: Step) -> Json:
    return {"started_call": step.call, "started_site": step.site}


def envelope(step: Step, is_send: bool) -> Json:
    if is_send:
        return {"group": step.group, "peers": step.peer, "tag": step.tag, "bytes": step.bytes}
    sender: Json = {"any_peer": True} if step.source == ANY else {"peers": step.source}
    return {"group": step.group, "tag": step.source_tag, **sender}


def makers(state: State, operation: Operation) -> set[Step]:
    """A persistent request's message may be put down to the call that made it, or its start."""
    return {operation.step, state.reached[operation.rank][operation.index]}


def waiting(kind: str, state: State, rank: int) -> Iterator[tuple[Operation, Json]]:
    for need in state.needs[rank]:
        for step in makers(state, need.operation) if need.kind == kind else ():
            yield need.operation, {**place(state.at[rank]), **origin(step)}


def waits_for_message(state: State, rank: int) -> Iterator[Json]:
    for receive, fact in waiting("message", state, rank):
        yield {**fact, **envelope(receive.step, is_send=False)}


def waits_for_receive(state: State, rank: int) -> Iterator[Json]:
    for send, fact in waiting("receive", state, rank):
        yield {**fact, **envelope(send.step, is_send=True)}


def waits_in_collective(state: State, rank: int) -> Iterator[Json]:
    for joined, fact in waiting("collective", state, rank):
        group, number = joined.step.group, state.number(joined)
        assert group
        absent = frozenset(group.members) - set(state.instance(group, number))
        yield {**fact, "group": group, "number": number, "peers": Exactly(absent)}


def waits_for_window_lock(state: State, rank: int) -> Iterator[Json]:
    lock = state.wanted_lock(rank)
    for window, target in targets(lock) if lock and lock.call in WINDOW_LOCKS else ():
        for holder in state.waits_for(rank):
            yield {**place(state.at[rank]), "group": window, "root": target, "peers": holder}


def holds_window_lock(state: State, rank: int) -> Iterator[Json]:
    for step in state.held_locks(rank):
        for window, target in targets(step) if step.call in WINDOW_LOCKS else ():
            yield {**place(step), "group": window, "root": target}


def waits_in_call(state: State, rank: int) -> Iterator[Json]:
    """Its call is about that operation, whose other end may or may not be there."""
    if rank in state.outside:
        return
    here = place(state.at[rank])
    yield here
    for need in state.needs[rank]:
        step = need.operation.step
        fact: dict[str, Any] = {**here, **origin(step), "group": step.group}
        if step.call in COLLECTIVES:
            fact["number"] = state.number(need.operation)
        yield from ({**fact, "peers": peer} for peer in need.ranks)
        if need.kind in ("message", "receive", "transfer") and step.call not in UNLOCKS.values():
            is_send = need.operation in state.awaited(rank, state.traffic.sends) and (
                need.kind != "message" and step.peer in need.ranks)
            yield {**fact, **envelope(step, is_send)}
            if need.kind == "transfer" and step.call in RECEIVES:
                yield from ({**fact, "tag": step.source_tag, "peers": peer} for peer in need.ranks)


def taken(state: State, rank: int) -> Iterator[Json]:
    wanting = [need.operation for need in state.needs[rank] if need.kind == "message"]
    for receive, send in state.matching.items():
        if (receive.rank == rank and ANY in (receive.step.source, receive.step.source_tag)
                and any(accepts(other, send) for other in wanting)):
            yield {**place(receive.step), "group": send.step.group, "peers": send.rank,
                   "tag": send.step.tag}


def unreceived(state: State, rank: int) -> Iterator[Json]:
    for send in state.unreceived:
        for step in makers(state, send) if send.rank == rank else ():
            yield {**place(step), **envelope(send.step, is_send=True)}


def unstarted(state: State, rank: int) -> Iterator[Json]:
    begun = {slot for step in state.reached[rank] if step.call in STARTS for slot in step.requests}
    for step in state.reached[rank]:
        if step.call in PERSISTENT and step.requests[0] not in begun:
            yield {**place(step), **envelope(step, step.call in SENDS)}


def undelivered(state: State, rank: int) -> Iterator[Json]:
    for receive, send in state.matching.items():
        if send.rank == rank and receive not in state.traffic.seen:
            yield {**place(send.step), **envelope(send.step, is_send=True), **origin(receive.step)}


def collectives(state: State, rank: int) -> Iterator[tuple[Step, Json]]:
    for group in state.program.groups:
        for number, step in enumerate(state.collectives(rank, group), 1):
            yield step, {**place(step), "group": group, "number": number}


def called(state: State, rank: int) -> Iterator[Json]:
    for step, fact in collectives(state, rank):
        names = COLLECTIVES[step.call] + ("bytes",) * ("count" in COLLECTIVES[step.call])
        yield {**fact, **{name: getattr(step, name) for name in names}}


def per_peer(size: Callable[[Step, int], int]) -> Callable[[State, int], Iterator[Json]]:
    return lambda state, rank: ({**fact, "peers": peer, "bytes": size(step, peer)}
                                for step, fact in collectives(state, rank)
                                if step.call in PER_PEER for peer in step.members)


def call_count(state: State, rank: int) -> Iterator[Json]:
    made = [fact for _, fact in collectives(state, rank)]
    for step in (step for script in state.program.scripts for step in script
                 if step.call in COLLECTIVES and rank in step.members):
        fact = {**place(step), "group": step.group}
        same = [each for each in made if fact.items() <= each.items()]
        yield {**(same[0] if same else fact), "count": len(same)}


def whereabouts(step: Step) -> Json:
    return {**place(step), "detail": Mentions(re.escape(step.site) + r"\b")}


def outside_mpi(state: State, rank: int) -> Iterator[Json]:
    if rank in state.outside:
        yield whereabouts(state.at[rank])


def stopped(state: State, rank: int) -> Iterator[Json]:
    if state.at[rank].call == "stop":
        yield {**whereabouts(state.at[rank]), "object": "stopped by a signal"}


def file_name(step: Step) -> Json:
    return {"object": Mentions(rf"\block\.{step.file}$")}


def waits_for_file_lock(state: State, rank: int) -> Iterator[Json]:
    for holder in state.waits_for(rank) if state.at[rank].call in FILE_LOCKS else ():
        yield {**place(state.at[rank]), **file_name(state.at[rank]), "peers": holder}


def holds_file_lock(state: State, rank: int) -> Iterator[Json]:
    return (file_name(step) for step in state.held_locks(rank) if step.call in FILE_LOCKS)


FACTS: dict[str, Callable[[State, int], Iterator[Json]]] = {
    "passes": per_peer(passed_bytes), "expects": per_peer(expected_bytes),
    "located": lambda state, rank: iter([whereabouts(state.at[rank])]),
    **{function.__name__: function for function in (
        waits_for_message, waits_for_receive, waits_in_collective, waits_for_window_lock,
        holds_window_lock, waits_for_file_lock, holds_file_lock, waits_in_call, unreceived,
        taken, unstarted, undelivered, called, call_count, outside_mpi, stopped)}}


def ranks_at_heart(cause: Json) -> set[int]:
    return ranks(cause.get("suspects", "")).union(
        *(ranks(claim["ranks"]) for claim in cause["claims"] if claim["kind"] != "waits_behind"))


def cycle(state: State, rank: int, cause: Json, claim: Json) -> Iterator[Json]:
    """The ranks wait for each other, and in the order that `detail` gives, if there is one."""
    members = ranks(claim["ranks"])
    if "count" in claim:  # of cycles that are not told apart
        if rank in state.reachable(rank, members) and claim["count"] <= len(members):
            yield {"count": claim["count"]}
    elif members <= state.reachable(rank, members):
        order = claim.get("detail", "").split(" -> ")
        is_order = len(order) > 2 and order[0] == order[-1] and all(
            "..." in (one, other) or int(other) in state.waits_for(int(one)) & members
            for one, other in zip(order, order[1:]))
        yield {"detail": claim["detail"]} if is_order else {}


def waits_behind(state: State, rank: int, cause: Json, claim: Json) -> Iterator[Json]:
    """A rank that waits in a collective which has gone wrong depends on all its members."""
    led_to = state.reachable(rank, set(state.ranks))
    for each in led_to | {rank}:
        led_to = led_to.union(*(need.operation.step.members for need in state.needs[each]
                                if need.mismatched))
    if rank not in state.late and led_to & ranks_at_heart(cause):
        yield {}


# Kinds whose truth depends on more than the rank.
RELATIONS = {"cycle": cycle, "waits_behind": waits_behind}


def agrees(claimed: Any, true: Any) -> bool:
    if isinstance(true, Exactly):
        return bool(claimed == true.ranks)
    if isinstance(true, Mentions):
        return bool(re.search(true.pattern, claimed))
    return true in claimed if isinstance(claimed, set) else bool(claimed == true)


def refute(state: State, groups: dict[str, Group], cause: Json, claim: Json) -> Optional[str]:
    """Why the claim is false, or None if it is true."""
    fields = {name: value for name, value in claim.items() if name not in ("kind", "ranks")}
    if "peers" in fields:
        fields["peers"] = ranks(fields["peers"])
    if "group" in fields:
        if fields["group"] not in groups:
            return "its group's records fit none of the program's"
        fields["group"] = groups[fields["group"]]
    kind, claimed = claim["kind"], ranks(claim["ranks"])
    peers: set[int] = set()
    if not claimed or not claimed <= set(state.ranks):
        return "it names no rank, or one that the job lacks"
    for rank in claimed:
        facts = list(RELATIONS[kind](state, rank, cause, claim) if kind in RELATIONS else
                     FACTS.get(kind, lambda *_: iter(()))(state, rank))
        fitting = [fact for fact in facts if all(name in fact and agrees(value, fact[name])
                                                 for name, value in fields.items())]
        if not fitting:
            return f"not true of rank {rank}"
        for peer in (fact["peers"] for fact in fitting if "peers" in fields):
            peers |= peer.ranks if isinstance(peer, Exactly) else {peer}
    return None if peers == fields.get("peers", set()) else "some of its peers are nobody's"
