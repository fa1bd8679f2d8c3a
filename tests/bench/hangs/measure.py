"""Judges ATP's verdicts on many generated programs, and counts."""

import json
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import NamedTuple, Optional

from hangs.claims import ranks
from hangs.faults import faulty_program
from hangs.job import Job, Stall, build_interpreter
from hangs.judge import Judgement, judge
from hangs.program import Program

MOST_DISCARDED = 20
FALSE, UNJUDGED = "verdicts with a falsehood", "programs that could not be judged"


class Trial(NamedTuple):
    number: int
    program: Program
    stall: Stall
    judgement: Judgement
    discarded: int  # programs that were drawn before it, and ended in spite of their faults

    def describe(self) -> str:
        faults = "; ".join(f"{fault.kind} in rank {fault.rank} at line {fault.line}"
                           for fault in self.program.faults)
        return "\n".join([f"program {self.number}: {faults}",
                          *(f"  FALSE {text}" for text in self.judgement.falsehoods),
                          *(f"  MISSED {text}" for text in self.judgement.omissions),
                          f"  ATP: {self.stall.report['verdict'].get('text')}"])

    def listing(self) -> str:
        state = self.stall.states[0]
        return "".join(
            f"rank {rank}, which waits for {sorted(state.waits_for(rank))}\n"
            + "".join(f"  {step}\n" for step in state.reached[rank]) for rank in state.ranks)

    def figures(self) -> dict[str, int]:
        verdict, state = self.stall.report["verdict"], self.stall.states[0]
        suspects = ranks(verdict.get("suspects", ""))
        touched = set().union(*(fault.touched for fault in self.program.faults))
        return {
            "programs that hang": 1,
            "  with two faults": len(self.program.faults) == 2,
            "others, which ended or failed": self.discarded,
            "claims": sum(len(cause["claims"]) for cause in verdict.get("causes", [])),
            FALSE: bool(self.judgement.falsehoods),
            "verdicts with the right cause": self.judgement.is_right,
            "  that suspect no bystander": self.judgement.is_right and suspects <= touched,
            "  that suspect all ranks": self.judgement.is_right and suspects == set(state.ranks),
            "proven, but only of bystanders": (verdict.get("confidence") == "proven"
                                               and not suspects & touched),
            "deadlocks": bool(state.knots),
            "  called certain": bool(state.knots and verdict.get("certain"))}


class Bench(NamedTuple):
    prefix: Path
    interpreter: Path
    seed: int

    def run(self, program: Program) -> Optional[Stall]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as place:
            job = Job(program, self.interpreter, self.prefix, Path(place))
            try:
                return job.observe()
            finally:
                job.end()

    def trial(self, number: int) -> Trial:
        dice, discarded = Random(f"{self.seed} {number}"), 0
        while not (stall := self.run(program := faulty_program(dice))):
            discarded += 1
            if discarded == MOST_DISCARDED:
                raise RuntimeError("no program hangs: perhaps none can start")
        return Trial(number, program, stall, judge(*stall), discarded)


def keep(trial: Trial, directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    (directory / "report.json").write_text(json.dumps(trial.stall.report))
    (directory / "truth.txt").write_text(f"{trial.describe()}\n{trial.listing()}")


def measure(prefix: Path, seed: int, numbers: range, jobs: int, kept: Optional[Path]) -> bool:
    """Returns whether all were judged, and nothing false was said."""
    totals: Counter[str] = Counter()
    by_fault: dict[str, list[bool]] = {}
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        bench = Bench(prefix, build_interpreter(Path(directory)), seed)
        futures = {number: pool.submit(bench.trial, number) for number in numbers}
        for number in numbers:
            try:
                trial = futures.pop(number).result()
            except (TimeoutError, RuntimeError, AssertionError) as error:
                print(f"program {number}: NOT JUDGED: {error!r}", flush=True)
                totals[UNJUDGED] += 1
                continue
            totals.update({name: int(value) for name, value in trial.figures().items()})
            for fault in trial.program.faults:
                by_fault.setdefault(fault.kind, []).append(trial.judgement.is_right)
            if not trial.judgement.is_right:
                print(trial.describe(), flush=True)
                if kept:
                    keep(trial, kept / f"{seed}-{trial.number}")
    for kind, results in sorted(by_fault.items()):
        print(f"{sum(results):6} of {len(results):4} right: {kind}")
    for name, total in totals.items():
        print(f"{total:6} {name}")
    return not totals[FALSE] and not totals[UNJUDGED]
