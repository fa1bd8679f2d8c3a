"""Whether a run with ATP differs from the runs without it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

from comparison.runs import Outcome, Way

# The summary is written in one piece, so nothing of the program's is inside it.
PROFILE_SUMMARY = re.compile(
    r"ATP: job [^\n]*: profile\n.*?^Explore it with: [^\n]*\n"
    r"((The trace has|There is no trace|\d+ calls were dropped)[^\n]*\n)*",
    re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\b(0x)?[0-9a-f]*\d[0-9a-f]*\b|\d+")


def status_text(status: int | None) -> str:
    return "no end" if status is None else f"status {status}"


def shape(line: str) -> str:
    return NUMBER.sub("#", line)


def shapes(lines: Counter[str]) -> Counter[str]:
    return Counter(map(shape, lines.elements()))


@dataclass(frozen=True)
class Judge:
    masks: list[re.Pattern[str]]

    def masked(self, text: str) -> str:
        return reduce(lambda text, mask: mask.sub("*", text), self.masks, text)

    def observations(self, outcome: Outcome, way: Way | None = None) -> Counter[str]:
        """All but the status, as lines whose order does not count, since ranks write in any."""
        stderr, reports = outcome.stderr, outcome.reports
        if way and way.profiles:
            stderr = PROFILE_SUMMARY.sub("", stderr)
            reports = [name for name in reports if name != "profile"]
            reports += [] if "profile" in outcome.reports else ["the profile is missing"]
        parts = {"stdout": outcome.stdout.splitlines(), "stderr": stderr.splitlines(),
                 "file": outcome.files, "process": outcome.processes, "report": reports}
        return Counter(f"{part}: {self.masked(line)}" for part, lines in parts.items()
                       for line in lines)

    def differences(self, bare: list[Outcome], outcome: Outcome, way: Way) -> list[str]:
        """What sets `outcome` apart from all of `bare`, the runs without ATP. Where those differ
        among themselves, it may do as any of them did, and a line whose numbers vary may have
        others again. Of a job that fails only the status counts: ATP is meant to report on it."""
        statuses = {each.status for each in bare}
        found = []
        if outcome.status not in statuses:
            found.append(f"{status_text(outcome.status)} instead of "
                         + " or ".join(sorted(map(status_text, statuses))))
        elif outcome.status != 0:
            return []
        passing = [self.observations(each) for each in bare if each.status == 0]
        if not passing:
            return found
        seen = self.observations(outcome, way)
        always = reduce(and_, passing)
        varying = [shapes(each - always) for each in passing]
        extra = seen - always
        unexplained = shapes(extra) - reduce(or_, varying)
        missing = (always - seen) + (reduce(and_, varying) - shapes(extra))
        return (found + [f"- {line}" for line in missing.elements()]
                + [f"+ {line}" for line in extra.elements() if shape(line) in unexplained])
