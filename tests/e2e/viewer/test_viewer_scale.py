"""atpview on very large reports. Times are CPU times, which other load on the host leaves alone."""

import random
import re

from machines import read, wait_for
from test_viewer import at, view, write_report

MPI = "!/lib/libmpi.so.40"


def write_million_ranks(path):
    """One rank has crashed. A quarter of the others are strided, and the rest scattered at random
    over six stacks, which is the worst for rank sets. One host in a hundred is silent."""
    size, per_host = 1 << 20, 128
    dice, members = random.Random(1), [[] for _ in range(7)]
    hosts = [number for number in range(size // per_host) if number % 100 != 99]
    for first in (number * per_host for number in hosts):
        members[6].append(f"{first}-{first + per_host - 4}:4")
        for rank, stack in zip(range(first, first + per_host), dice.choices(range(6), k=per_host)):
            if rank % 4 and rank != 777:
                members[stack].append(str(rank))
    spans = [f"{number * per_host}-{(number + 1) * per_host - 1}" for number in hosts]
    stacks = [("777", "_start main@a.c:1 step@a.c:2 faulty@a.c:3")]
    stacks += [(",".join(group), f"_start main@a.c:1 step@a.c:{10 + n // 2} halo@a.c:{20 + n} "
                f"MPI_Wait{MPI} opal_progress{MPI}") for n, group in enumerate(members)]
    stacks += [(",".join(spans), f"start_thread!libc.so.6 progress_engine{MPI}", "side")]
    return write_report(
        path, stacks, size, trigger="crash", failures=[{"signal": "SIGSEGV"}],
        verdict={"suspects": "777"},
        hosts=[{"name": f"n{number}", "ranks": span} for number, span in zip(hosts, spans)])


class Meter:
    def __init__(self, machine):
        (pid,) = machine.processes("atpview")
        self.machine, self.pid, self.proc, self.spent = machine, pid, machine.proc / str(pid), 0

    def seconds(self):
        """The CPU time since the last call, once the viewer is waiting for a key."""
        wait_for(lambda: self.machine.process_state(self.pid) == "S", "the viewer to rest")
        before, self.spent = self.spent, int(read(self.proc / "schedstat").split()[0]) / 1e9
        return self.spent - before

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", read(self.proc / "status"))[1]) / 1000


def test_a_million_ranks(host):
    terminal = view(host, write_million_ranks(host.work / "large.json"), size=(160, 50))
    meter = Meter(host)
    at(terminal, "faulty", "1048576 ranks")
    assert meter.seconds() < 1
    for key, shown in [("j", "step"), ("J", "MPI_Wait"), ("Home", "main"), ("s", "MPI_Wait ←"),
                       ("End", "halo a.c:26"), ("Enter", "└ MPI_Wait"), (".", "faulty")]:
        at(terminal.press(key), shown)
        assert meter.seconds() < 0.05, key
    assert meter.peak_megabytes() < 300
