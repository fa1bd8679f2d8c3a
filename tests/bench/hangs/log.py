"""What a rank of programs/hangs/interpreter.c shows of itself. The layout is its `struct log`."""

import mmap
from pathlib import Path
from typing import NamedTuple, Optional

from hangs.program import RECEIVES, Step

MOST_RANKS, MOST_STEPS, MOST_REQUESTS, MOST_STARTS, BUFFER_WORDS = 6, 512, 256, 8, 8192
PID, STEP, TURNS, WOKEN, ACTIVE = range(5)
EARLIER = ACTIVE + MOST_REQUESTS
BUFFERS = EARLIER + MOST_REQUESTS * MOST_STARTS
LOG_BYTES = 4 * (BUFFERS + MOST_STEPS * BUFFER_WORDS)


class MessageId(NamedTuple):
    sender: int
    step: int  # that sent it; an index into the script
    slot: int  # of a persistent request, or 0


class Position(NamedTuple):
    step: int  # -1 before the first, and the script's length after the last
    active: frozenset[int]  # requests that no wait or test has returned
    landed: dict[int, int]  # the first word of each receive's buffer, by the step that names it
    earlier: dict[int, list[int]]  # by persistent request: that word just before each start


def message_id(word: int) -> Optional[MessageId]:
    rest, sender = divmod(word, MOST_RANKS)
    slot, step = divmod(rest, MOST_STEPS)
    return MessageId(sender, step - 1, slot) if word else None


class Log:
    def __init__(self, path: Path, script: list[Step]) -> None:
        self.script = script
        with path.open("w+b") as file:
            file.truncate(LOG_BYTES)
            mapping = mmap.mmap(file.fileno(), LOG_BYTES)
        mapping.madvise(mmap.MADV_RANDOM)
        self.words = memoryview(mapping).cast("i")

    @property
    def pid(self) -> int:
        return self.words[PID]

    @property
    def step(self) -> int:
        return self.words[STEP] - 1

    @property
    def turns(self) -> int:
        """How often MPI has polled and found nothing to do."""
        return self.words[TURNS]

    def wake(self) -> None:
        self.words[WOKEN] = 1

    def position(self) -> Position:
        step = self.step
        receives = {index: each for index, each in enumerate(self.script[:step + 1])
                    if each.call in RECEIVES}
        return Position(
            step, frozenset(slot for slot in range(MOST_REQUESTS) if self.words[ACTIVE + slot]),
            {index: self.words[BUFFERS + (index + 1) * BUFFER_WORDS] for index in receives},
            {slot: self.words[EARLIER + slot * MOST_STARTS:][:MOST_STARTS].tolist()
             for each in receives.values() for slot in each.requests})
