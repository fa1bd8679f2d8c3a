"""Random programs that are correct by construction.

A program is a sequence of blocks, in the same order on all ranks. Each block ends even if no send
is buffered and every collective synchronizes, and none can take another's messages.
"""

from dataclasses import replace
from random import Random
from typing import Callable, NamedTuple

from hangs.program import (ANY, COLLECTIVES, COMPLETE_ONE, ELEMENT_BYTES, FILE_LOCKS, LARGE_COUNT,
                           LINES, NONBLOCKING, PER_PEER, SMALL_COUNTS, UNLOCKS, Group, Program,
                           Step)

COMMON_TAGS = range(4)
FIRST_PRIVATE_TAG = 100
BODY_COLLECTIVES = sorted(set(COLLECTIVES) - {"MPI_Comm_split", "MPI_Win_allocate", "MPI_Win_free",
                                              "MPI_Finalize"})
COMPLETIONS = ["MPI_Wait"] * 3 + ["MPI_Waitall"] * 5 + ["MPI_Waitany"] * 2 + [
    "MPI_Test", "MPI_Testall", "MPI_Testany"]
SEND_CALLS = {"blocking": ("MPI_Send", "MPI_Ssend"), "pending": ("MPI_Isend", "MPI_Issend"),
              "persistent": ("MPI_Send_init", "MPI_Ssend_init")}


class Edge(NamedTuple):
    sender: int
    receiver: int
    send: Step
    receive: Step


def any_count(dice: Random) -> int:
    return LARGE_COUNT if dice.random() < 0.35 else dice.choice(SMALL_COUNTS)


def request_lists(call: str, slots: list[int]) -> list[tuple[int, ...]]:
    """The requests of each call that it takes to start or complete them all."""
    if call in ("MPI_Start", "MPI_Wait", "MPI_Test"):
        return [(slot,) for slot in slots]
    return [tuple(slots)] * (len(slots) if call in COMPLETE_ONE else bool(slots))


class Builder:
    def __init__(self, dice: Random, size: int) -> None:
        self.dice = dice
        self.world = Group(0, tuple(range(size)))
        self.program = Program([[] for _ in range(size)], [self.world])
        self.comms = [[self.world]]  # each with all parts of its split
        self.window: list[Group] = []
        self.lines = 0
        self.private_tag = FIRST_PRIVATE_TAG
        self.slots = [0] * size
        self.persistent: dict[tuple[int, int, int], int] = {}
        self.put_off: list[tuple[int, Step]] = []

    def line(self) -> int:
        """The last line is kept for faults."""
        self.lines += 1
        return LINES[self.lines % (len(LINES) - 1)]

    def add(self, rank: int, step: Step) -> None:
        self.program.scripts[rank].append(step)

    def post(self, rank: int, step: Step) -> int:
        self.slots[rank] += 1
        self.add(rank, replace(step, requests=(self.slots[rank],)))
        return self.slots[rank]

    def complete(self, pending: dict[int, list[int]], may_put_off: bool = True) -> None:
        call, line, pauses = self.dice.choice(COMPLETIONS), self.line(), self.dice.random() < 0.5
        is_put_off = self.dice.random() < 0.3 and may_put_off
        for rank, slots in pending.items():
            for requests in request_lists(call, slots):
                step = Step(call, line, requests=requests, pauses=pauses and "Test" in call)
                if is_put_off:
                    self.put_off.append((rank, step))
                else:
                    self.add(rank, step)

    def catch_up(self) -> None:
        for rank, step in self.put_off:
            self.add(rank, step)
        self.put_off = []

    def for_all(self, parts: list[Group], call: str) -> None:
        line = self.line()
        for group in parts:
            for rank in group.members:
                self.add(rank, Step(call, line, group))

    def make(self, call: str, parents: list[Group],
             divide: Callable[[list[int]], list[list[int]]], name: str = "") -> list[Group]:
        line, handle, parts = self.line(), len(self.comms) + len(self.window), []
        for parent in parents:
            for members in divide(list(parent.members)):
                parts.append(Group(handle, tuple(members), call, line, name))
                for rank in members:
                    self.add(rank, Step(call, line, parent, parts[-1]))
        self.program.groups += parts
        if name:
            self.for_all(parts, "MPI_Comm_set_name")
        return parts


def make_communicator(builder: Builder) -> None:
    dice = builder.dice

    def shuffled(members: list[int]) -> list[list[int]]:
        return [dice.sample(members, len(members))]

    def halves(members: list[int]) -> list[list[int]]:
        order = dice.choice([members, *shuffled(members)])
        return [order[::2], order[1::2]] if len(order) > 3 else [order[::-1]]

    call, divide = dice.choice([("MPI_Comm_dup", lambda members: [members]),
                                ("MPI_Comm_split", shuffled), ("MPI_Comm_split", halves),
                                ("MPI_Comm_split", halves)])
    name = dice.choice(["", "", f"comm{len(builder.comms)}"])
    builder.comms.append(builder.make(call, dice.choice(builder.comms), divide, name))


def message(builder: Builder, mode: str) -> tuple[Step, Step]:
    """A send and its receive, which lack only the group and the ranks."""
    dice = builder.dice
    tag, datatype = dice.choice(COMMON_TAGS), dice.choice(sorted(ELEMENT_BYTES))
    return (Step(SEND_CALLS[mode][dice.random() < 0.25], builder.line(), tag=tag,
                 count=any_count(dice), datatype=datatype),
            Step("MPI_Recv", builder.line(), source_tag=ANY if dice.random() < 0.15 else tag,
                 datatype=datatype))


def edge(group: Group, sender: int, receiver: int, steps: tuple[Step, Step]) -> Edge:
    return Edge(sender, receiver,
                replace(steps[0], group=group, peer=receiver, partners=(receiver,)),
                replace(steps[1], group=group, source=sender, partners=(sender,)))


SHAPES: list[Callable[[Random, int], list[tuple[int, int]]]] = [
    lambda dice, size: [(i, (i + 1) % size) for i in range(size)],
    lambda dice, size: [(i + 1, i) for i in range(size - 1)],
    lambda dice, size: [(0, i) for i in range(1, size)],
    lambda dice, size: [(i, 0) for i in range(1, size)],
    lambda dice, size: [(i, i ^ 1) for i in range(size) if i ^ 1 < size],
    lambda dice, size: [(i, (i + dice.randrange(1, size)) % size)
                        for i in dice.sample(range(size), 2)]]


def edges(builder: Builder, parts: list[Group], mode: str) -> list[Edge]:
    found = []
    for _ in range(builder.dice.randint(1, 2)):
        shape, steps = builder.dice.choice(SHAPES), message(builder, mode)
        found += [edge(group, group.members[sender], group.members[receiver], steps)
                  for group in parts
                  for sender, receiver in shape(builder.dice, len(group.members))]
    return found


def blocking_exchange(builder: Builder, parts: list[Group]) -> None:
    """All ranks take the messages in one order."""
    probe = builder.dice.choice(["", "", "", "MPI_Probe", "MPI_Iprobe"])
    line = builder.line()
    for sender, receiver, send, receive in edges(builder, parts, "blocking"):
        builder.add(sender, send)
        if probe:
            builder.add(receiver, replace(receive, call=probe, line=line))
        builder.add(receiver, receive)


def shift(builder: Builder, parts: list[Group]) -> None:
    send, receive = message(builder, "blocking")
    way = builder.dice.choice([1, -1])
    for group in parts:
        for index, rank in enumerate(group.members):
            peer, source = (group.members[(index + by) % len(group.members)] for by in (way, -way))
            builder.add(rank, replace(send, call="MPI_Sendrecv", group=group, peer=peer,
                                      source=source, source_tag=receive.source_tag,
                                      partners=(peer, source)))


def pending_exchange(builder: Builder, parts: list[Group]) -> None:
    """Whichever side does not block is posted first."""
    blocks = builder.dice.choice(["sender", "receiver", "nobody", "nobody"])
    chosen = edges(builder, parts, "blocking" if blocks == "sender" else "pending")
    sends = [(each.sender, each.send) for each in chosen]
    receives = [(each.receiver, each.receive if blocks == "receiver" else
                 replace(each.receive, call="MPI_Irecv")) for each in chosen]
    pending: dict[int, list[int]] = {rank: [] for rank in builder.program.ranks}
    for rank, step in sends + receives if blocks == "receiver" else receives + sends:
        if step.call in NONBLOCKING:
            pending[rank].append(builder.post(rank, step))
        else:
            builder.add(rank, step)
    builder.complete(pending)


def persistent_exchange(builder: Builder, parts: list[Group]) -> None:
    """In a loop, the requests are made in the first turn only."""
    pending: dict[int, list[int]] = {rank: [] for rank in builder.program.ranks}
    for index, each in enumerate(edges(builder, parts, "persistent")):
        for rank, step in ((each.receiver, replace(each.receive, call="MPI_Recv_init")),
                           (each.sender, each.send)):
            key = builder.lines, index, rank
            if key not in builder.persistent:
                builder.persistent[key] = builder.post(rank, step)
            pending[rank].append(builder.persistent[key])
    call, line = builder.dice.choice(["MPI_Startall", "MPI_Start"]), builder.line()
    for rank, slots in pending.items():
        for requests in request_lists(call, slots):
            builder.add(rank, Step(call, line, requests=requests))
    builder.complete(pending)


def wildcards(builder: Builder, parts: list[Group]) -> None:
    """Other blocks' messages are kept out by a tag of this block's own, or by a barrier."""
    dice = builder.dice
    builder.private_tag += 1
    takes_any_tag, call = dice.random() < 0.3, dice.choice(["MPI_Recv", "MPI_Irecv"])
    send, receive = message(builder, "blocking")
    steps = (replace(send, tag=builder.private_tag),
             replace(receive, call=call, source_tag=ANY if takes_any_tag else builder.private_tag))
    pending: dict[int, list[int]] = {}
    for group in parts:
        receiver, *senders = dice.sample(group.members, dice.randint(2, len(group.members)))
        for sender in senders:
            each = edge(group, sender, receiver, steps)
            builder.add(sender, each.send)
            wildcard = replace(each.receive, source=ANY, partners=tuple(senders))
            if call in NONBLOCKING:
                pending.setdefault(receiver, []).append(builder.post(receiver, wildcard))
            else:
                builder.add(receiver, wildcard)
    builder.complete(pending, may_put_off=not takes_any_tag)
    if takes_any_tag:
        builder.for_all(parts, "MPI_Barrier")


def collective_step(dice: Random, call: str, line: int, group: Group) -> Step:
    agreed = COLLECTIVES[call]
    return Step(call, line, group, peer=dice.choice(group.members) if "root" in agreed else ANY,
                count=any_count(dice) if "count" in agreed else 0,
                datatype=dice.choice(sorted(ELEMENT_BYTES)),
                operation=dice.choice(["MPI_SUM", "MPI_MAX"]))


def collective(builder: Builder, parts: list[Group]) -> None:
    """Sometimes a group's first member calls it from a line of its own, as a root often does."""
    dice = builder.dice
    call, line = dice.choice(BODY_COLLECTIVES), builder.line()
    first_line = builder.line() if dice.random() < 0.15 else line
    pending = {}
    for group in parts:
        shared = collective_step(dice, call, line, group)
        counts = [[dice.choice([0, any_count(dice)]) for _ in group.members] for _ in group.members]
        for index, rank in enumerate(group.members):
            step = replace(shared, line=line if index else first_line)
            if call in PER_PEER:
                step = replace(step, sends=tuple(counts[index]),
                               takes=tuple(row[index] for row in counts))
            if call in NONBLOCKING:
                pending[rank] = [builder.post(rank, step)]
            else:
                builder.add(rank, step)
    builder.complete(pending)


def take_turns(builder: Builder, group: Group, locks: list[Step]) -> None:
    """Two sets of ranks take a lock and give it back, with a barrier between them."""
    for turn, lock in enumerate(locks):
        unlock = replace(lock, call=UNLOCKS[lock.call], line=builder.line())
        if turn:
            builder.for_all([group], "MPI_Barrier")
        for rank in builder.dice.sample(group.members, builder.dice.randint(1, 3)):
            builder.add(rank, lock)
            builder.add(rank, unlock)


def window_locks(builder: Builder, parts: list[Group]) -> None:
    if not builder.window:
        return file_locks(builder, parts)
    dice, (window,) = builder.dice, builder.window
    first = Step("MPI_Win_lock", builder.line(), window, peer=dice.choice(window.members),
                 exclusive=True)
    second = replace(first, line=builder.line(), exclusive=dice.random() < 0.5)
    if dice.random() < 0.4 and not builder.program.has_lazy_locks:
        second = Step("MPI_Win_lock_all", second.line, window)
    take_turns(builder, builder.world, dice.sample([first, second], 2))


def file_locks(builder: Builder, parts: list[Group]) -> None:
    """Each way to lock has a file of its own."""
    dice = builder.dice
    file, call = dice.choice(list(enumerate(FILE_LOCKS)))
    locks = [Step(call, builder.line(), file=file, exclusive=exclusive)
             for exclusive in dice.sample([True, dice.random() < 0.5], 2)]
    take_turns(builder, builder.world, locks)


BLOCKS = {blocking_exchange: 3, shift: 1, pending_exchange: 4, persistent_exchange: 2, wildcards: 3,
          collective: 8, window_locks: 2}


def loop(builder: Builder, turns: int) -> None:
    """Each turn repeats the same choices, and so has the same lines."""
    seed, lines = builder.dice.random(), builder.lines
    for _ in range(turns):
        builder.dice, builder.lines = Random(seed), lines
        for block in builder.dice.choices(list(BLOCKS), list(BLOCKS.values()),
                                          k=builder.dice.randint(1, 3)):
            block(builder, builder.dice.choice([[builder.world], *builder.comms]))
        builder.catch_up()


def correct_program(dice: Random) -> Program:
    builder = Builder(dice, dice.randint(3, 6))
    for _ in range(dice.randint(0, 3)):
        make_communicator(builder)
    if dice.random() < 0.6:
        builder.program.has_lazy_locks = dice.random() < 0.4
        parents = dice.choice([parts for parts in builder.comms if len(parts) == 1])
        builder.window = builder.make("MPI_Win_allocate", parents, lambda members: [members])
    for _ in range(dice.randint(2, 3)):
        loop(builder, dice.choice([1, 1, 2, 4]))
    builder.for_all(builder.window, "MPI_Win_free")
    builder.for_all([builder.world], "MPI_Finalize")
    return builder.program
