"""The sends and receives that a stalled job has posted, and which of them have matched."""

from dataclasses import dataclass
from typing import Iterator, NamedTuple, Optional

from hangs.log import MessageId, Position, message_id
from hangs.program import ANY, PERSISTENT, RECEIVES, SENDS, STARTS, Program, Step


@dataclass(frozen=True, eq=False)
class Operation:
    """A send, a receive, a probe or a collective. A persistent request has one for each start."""
    rank: int
    step: Step  # with its arguments
    index: int  # of the step that set it going


Matching = dict[Operation, Operation]  # the send that each receive has taken


class Traffic(NamedTuple):
    sends: list[Operation]
    receives: list[Operation]
    seen: Matching  # from the receives' buffers


def accepts(receive: Operation, send: Operation) -> bool:
    wanted, given = receive.step, send.step
    return (wanted.group is given.group and given.peer == receive.rank
            and wanted.source in (ANY, send.rank) and wanted.source_tag in (ANY, given.tag))


def started(rank: int, steps: list[Step]) -> Iterator[Operation]:
    made = {step.requests[0]: step for step in steps if step.call in PERSISTENT}
    for index, step in enumerate(steps):
        if step.call in STARTS:
            yield from (Operation(rank, made[slot], index) for slot in step.requests)
        elif step.call not in PERSISTENT:
            yield Operation(rank, step, index)


def identify(send: Operation) -> MessageId:
    return MessageId(send.rank, send.index,
                     send.step.requests[0] if send.step.call in PERSISTENT else 0)


def what_landed(receive: Operation, receives: list[Operation], script: list[Step],
                position: Position) -> Optional[MessageId]:
    starts = [other for other in receives if other.step is receive.step
              and other.rank == receive.rank]
    if receive.step.call not in PERSISTENT:
        return message_id(position.landed[receive.index])
    if receive is starts[-1]:
        return message_id(position.landed[script.index(receive.step)])
    return message_id(position.earlier[receive.step.requests[0]][starts.index(receive) + 1])


def find_traffic(program: Program, positions: list[Position]) -> Traffic:
    operations = [operation for rank in program.ranks for operation
                  in started(rank, program.scripts[rank][:positions[rank].step + 1])]
    sends = {identify(each): each for each in operations if each.step.call in SENDS}
    receives = [each for each in operations if each.step.call in RECEIVES]
    seen = {}
    for receive in receives:
        found = what_landed(receive, receives, program.scripts[receive.rank],
                            positions[receive.rank])
        if found:
            seen[receive] = sends[found]
            assert accepts(receive, sends[found]), "MPI made a match that the reference forbids"
    return Traffic(list(sends.values()), receives, seen)


def possible_matchings(traffic: Traffic, matching: Matching) -> Iterator[Matching]:
    """MPI matches and moves data only while a rank is in it. So some matches are still to come,
    and a wildcard may have a choice of senders."""
    taken = set(matching.values())
    for receive in traffic.receives:
        first: dict[int, Operation] = {}
        for send in traffic.sends if receive not in matching else []:
            if send not in taken and accepts(receive, send):
                first.setdefault(send.rank, send)
        if first:
            for send in first.values():
                yield from possible_matchings(traffic, {**matching, receive: send})
            return
    yield matching
