"""An OTF2 archive as OTF2's own otf2-print reads it."""

import re
import subprocess
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

Call = namedtuple("Call", "rank location name file line start end count is_unfinished")
End = namedtuple("End", "time bytes order")
Collective = namedtuple("Collective", "rank operation comm root sent received start end")


def otf2_print(anchor, *options):
    done = subprocess.run(["otf2-print", "-Werror", *options, anchor], capture_output=True,
                          text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def number(text, name):
    return int(re.search(rf"{name}: (\d+)", text)[1])


def rank_named(text, name):
    """From `Sender: 1 ("Thread 0" <3>)`, where the second number is the location's."""
    found = re.search(rf'{name}: \d+ \("[^"]*" <(\d+)>\)', text)
    return int(found[1]) if found else -1


class Trace:
    """Reading it checks that calls nest, times never go back, and requests end at most once."""

    def __init__(self, folder):
        self.anchor = Path(folder) / "traces.otf2"
        self.definitions = otf2_print(self.anchor, "--show-global-defs")
        self.regions = {
            int(ref): (name, Path(file).name, int(line)) for ref, name, file, line in re.findall(
                r'(?m)^REGION +(\d+) +Name: "(\w+)".* File: (?:"(.*)" <\d+>|UNDEFINED), '
                r'Begin: (\d+)', self.definitions)}
        self.length = number(self.definitions, "Length")
        self.dropped = int(re.search(r"ATP::DROPPED_CALLS\s+Property value +(\d+)",
                                     otf2_print(self.anchor, "--show-info"))[1])
        self.calls, self.collectives, self.kinds = [], [], Counter()
        self.sends, self.receives = defaultdict(list), defaultdict(list)
        self.entered, self.began, self.pending, self.times = {}, {}, {}, {}
        events = otf2_print(self.anchor).replace("\n" + " " * 20, " ")
        for kind, location, time, text in re.findall(r"(?m)^([A-Z_]+) +(\d+) +(\d+) *(.*)", events):
            self.add(kind, int(location), int(time), text)
        assert not self.entered and not self.began

    def add(self, kind, location, time, text):
        assert self.times.get(location, 0) <= time <= self.length
        self.times[location] = time
        self.kinds[kind] += 1
        assert (location in self.entered) == (kind not in ("ENTER", "MEASUREMENT_ON_OFF"))
        rank, order, start = location % 2**32, sum(self.kinds.values()), time
        if kind in ("MPI_ISEND", "MPI_IRECV_REQUEST", "NON_BLOCKING_COLLECTIVE_REQUEST"):
            assert (rank, number(text, "Request")) not in self.pending
            self.pending[rank, number(text, "Request")] = order, time
        elif "Request: " in text:
            order, start = self.pending.pop((rank, number(text, "Request")))
        if kind == "ENTER":
            self.entered[location] = time, text.strip()
        elif kind == "LEAVE":
            self.add_call(location, time, text)
        elif kind == "MPI_COLLECTIVE_BEGIN":
            self.began[location] = time
        elif "Operation: " in text:
            self.collectives.append(Collective(
                rank, re.search(r"Operation: (\w+)", text)[1], self.comm(text),
                rank_named(text, "Root"), number(text, "Sent"), number(text, "Received"),
                self.began.pop(location, start), time))
        elif "Receiver: " in text:
            self.sends[rank, rank_named(text, "Receiver"), self.comm(text),
                       number(text, "Tag")].append(End(time, number(text, "Length"), order))
        elif "Sender: " in text:
            self.receives[rank_named(text, "Sender"), rank, self.comm(text),
                          number(text, "Tag")].append(End(time, number(text, "Length"), order))

    def add_call(self, location, time, text):
        start, region = self.entered.pop(location)
        assert text.startswith(region)
        polls = re.search(r'"polls" <\d+>; UINT64; (\d+)', text)
        self.calls.append(Call(location % 2**32, location,
                               *self.regions[int(re.search(r"<(\d+)>", region)[1])], start, time,
                               int(polls[1]) if polls else 1, '"unfinished"' in text))

    @staticmethod
    def comm(text):
        return re.search(r'Communicator: ("[^"]*" <\d+>)', text)[1]

    def counts(self):
        counts = Counter()
        for call in self.calls:
            counts[call.name] += call.count
        return counts

    @staticmethod
    def tally(ends):
        return Counter((sender, receiver, tag, end.bytes)
                       for (sender, receiver, _, tag), found in ends.items() for end in found)

    def latencies(self):
        """Of all messages that were received, matched by MPI's rule. Both ends must agree."""
        for channel, receives in self.receives.items():
            assert len(receives) <= len(self.sends[channel])
            for send, receive in zip(self.sends[channel], sorted(receives, key=lambda e: e.order)):
                assert send.bytes == receive.bytes
                yield receive.time - send.time
