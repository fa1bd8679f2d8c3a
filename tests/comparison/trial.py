"""All runs of one program, and what they come to."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from enum import Enum
from pathlib import Path

from comparison.judge import Judge, status_text
from comparison.runs import WITHOUT_ATP, Job, Outcome, Way, run

CONTROL_RUNS = 5
# Later runs get this many times as long as the first, so that a busy machine is no difference.
TIMEOUT_FACTOR = 4


class Verdict(Enum):
    IDENTICAL = "pass without ATP, and are identical with it"
    SAME_FAILURE = "fail without ATP, and have the same status with it"
    DIFFERENT = "DIFFER with ATP"
    NOT_COMPARED = "ran only without ATP"
    VARIES = "set aside: differ with ATP only as they do from run to run without it"
    TOO_SLOW = "set aside: do not end in time without ATP"
    NOT_BUILT = "set aside: cannot be built"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    details: list[str] = field(default_factory=list)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Trial:
    job: Job
    records: Path  # a directory for this job alone
    timeout: float
    judge: Judge

    def record(self, name: str, way: Way, timeout: float) -> Outcome:
        outcome = run(self.job, way, timeout)
        self.records.mkdir(parents=True, exist_ok=True)
        draft = self.records / "draft"
        draft.write_text(json.dumps(asdict(outcome), indent=1))
        draft.replace(self.records / f"{name}.json")
        return outcome

    def without_atp(self, number: int) -> Outcome:
        """Each of these runs is made only once."""
        name = f"{WITHOUT_ATP.name} {number}"
        if (kept := self.records / f"{name}.json").exists():
            return Outcome(**json.loads(kept.read_text()))
        return self.record(name, WITHOUT_ATP, self.timeout * (TIMEOUT_FACTOR if number else 1))

    def differences(self, bare: list[Outcome], outcomes: dict[Way, Outcome]) -> list[str]:
        return [f"{way.name}: {line}" for way, outcome in outcomes.items()
                for line in self.judge.differences(bare, outcome, way)]

    def compare(self, ways: list[Way]) -> Result:
        """A run with ATP is never repeated. If one differs, a fixed number of further runs without
        ATP show what varies by itself."""
        first = self.without_atp(0)
        if first.status is None:
            return Result(Verdict.TOO_SLOW)
        if not ways:
            return Result(Verdict.NOT_COMPARED, [status_text(first.status)] if first.status else [])
        outcomes = {way: self.record(way.name, way, self.timeout * TIMEOUT_FACTOR) for way in ways}
        apparent = self.differences([first], outcomes)
        if not apparent:
            return (Result(Verdict.SAME_FAILURE, [status_text(first.status)]) if first.status
                    else Result(Verdict.IDENTICAL))
        bare = [self.without_atp(number) for number in range(1 + CONTROL_RUNS)]
        real = self.differences(bare, outcomes)
        return Result(Verdict.DIFFERENT if real else Verdict.VARIES,
                      [f"all runs are in {self.records}", *(real or apparent)])
