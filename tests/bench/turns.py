"""Paired runs that take turns on the machine, so that its changes of speed hit both alike."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from harness import PATIENCE, Bench, Command, Usage, children, reap_orphans

TURN = 0.1  # seconds


def descendants(pid: int) -> list[int]:
    return [found for child in children(pid) for found in (child, *descendants(child))]


def tell(pids: Iterable[int], what: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, what)


class Player:
    """A job that is stopped, with its agent, while it is not its turn."""

    def __init__(self, bench: Bench, command: Command, start_mark: str) -> None:
        others = descendants(os.getpid())
        self.job = subprocess.Popen([str(word) for word in command], cwd=bench.work, env=bench.env,
                                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                    stderr=subprocess.DEVNULL)
        self.usage = Usage()
        if not self.read_until(start_mark, PATIENCE):
            self.job.terminate()
            raise TimeoutError(f"{command} did not start")
        self.ranks = children(self.job.pid)
        tell(self.ranks, signal.SIGSTOP)
        # The launcher keeps running, since it passes SIGCONT on. It is idle.
        self.helpers = [pid for pid in descendants(os.getpid())
                        if pid not in (*others, *self.ranks, self.job.pid)]
        tell(self.helpers, signal.SIGSTOP)
        self.cpu_before = self.cpu()

    def cpu(self) -> float:
        """With the time of threads that have ended."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in (*self.ranks, *self.helpers)
                   if Path(f"/proc/{pid}").exists())

    def read_until(self, mark: str, seconds: float) -> bool:
        assert self.job.stdout
        deadline = time.monotonic() + seconds
        while mark not in self.usage.output:
            if not select.select([self.job.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                return False
            more = os.read(self.job.stdout.fileno(), 1 << 16)
            if not more:
                raise RuntimeError(f"{self.job.args!r} ended early:\n{self.usage.output[-2000:]}")
            self.usage.output += more.decode(errors="replace")
        return True

    def play(self, end_mark: str) -> bool:
        """Takes one turn, and returns whether the job has printed the mark."""
        start = time.monotonic()
        tell([*self.ranks, *self.helpers], signal.SIGCONT)
        done = self.read_until(end_mark, TURN)
        tell([*self.helpers, *self.ranks], signal.SIGSTOP)
        self.usage.seconds += time.monotonic() - start
        if done:
            self.usage.cpu = self.cpu() - self.cpu_before
        return done

    def finish(self) -> None:
        tell([*self.ranks, *self.helpers], signal.SIGCONT)
        self.job.communicate()


def in_turns(bench: Bench, commands: Sequence[Command], start_mark: str,
             end_mark: str) -> list[Usage]:
    """The time and CPU time that each job takes from printing one mark to printing the other."""
    players: list[Player] = []
    try:
        for command in commands:
            players.append(Player(bench, command, start_mark))
        playing = players
        while playing:
            playing = [player for player in playing if not player.play(end_mark)]
    finally:
        for player in players:
            player.finish()
        reap_orphans()
    return [player.usage for player in players]


def paired(bench: Bench, rounds: int, first: Command, second: Command,
           marks: tuple[str, str]) -> tuple[list[Usage], list[Usage]]:
    """Each goes first in every other round."""
    runs = [in_turns(bench, [first, second][::step], *marks)[::step]
            for step in ([1, -1] * rounds)[:rounds]]
    return [run[0] for run in runs], [run[1] for run in runs]
