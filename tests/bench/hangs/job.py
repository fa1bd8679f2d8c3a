"""Runs a generated program with Open MPI under ATP, on this host, and takes one snapshot of it."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Optional

from hangs.claims import Json
from hangs.log import Log, Position
from hangs.program import DELAYS, FILE_LOCKS, LINES, SOURCE_FILE, Program
from hangs.state import State, possible_states

SOURCES = Path(__file__).resolve().parent.parent / "programs" / "hangs"
LOOK_SECONDS, PATIENCE_SECONDS = 0.04, 120
# A job has stalled if, so many times over, each rank in MPI has polled that often in vain.
QUIET_ROUNDS, TURNS_PER_ROUND = 12, 3
# Starting is most of a run's cost, so Open MPI loads only what one host needs.
COMPONENTS = {
    "pml": "ob1", "btl": "self,vader", "coll": "basic,libnbc,self,tuned",
    "mtl": "^ofi,psm,psm2", "op": "^avx", "plm": "isolated", "ras": "^simulator,slurm,gridengine",
    "ess": "hnp,pmi", "pmix": "ext3x", "rmaps": "round_robin", "routed": "direct", "regx": "fwd",
    "schizo": "ompi,orte", "odls": "default", "shmem": "mmap", "reachable": "weighted",
    "mpool": "^hugepage", "rcache": "^grdma", "pstat": "^linux", "rtc": "^hwloc",
    "mpi_yield_when_idle": "1", "rmaps_base_oversubscribe": "1",
    "hwloc_base_binding_policy": "none", "odls_base_sigkill_timeout": "0"}


class Stall(NamedTuple):
    states: list[State]
    report: Json
    never_moved: set[int]  # even after the late ranks were let go


def build_interpreter(directory: Path) -> Path:
    table = ", ".join(f"[{line}] = place_{line}" for line in LINES)
    (directory / SOURCE_FILE).write_text("\n".join([
        '#include "interpreter.h"', *(f"PLACE({line})" for line in LINES),
        f"void (*const places[])(struct call *) = {{{table}}};\n"]))
    for command in (["cc", "-O2", "-shared", "-fPIC", f"{SOURCES}/nap.c", "-o", "libnap.so"],
                    ["mpicc", "-g", f"-I{SOURCES}", SOURCE_FILE, f"{SOURCES}/interpreter.c", "-L.",
                     "-lnap", f"-Wl,-rpath,{directory}", "-o", "program"]):
        subprocess.run(command, cwd=directory, check=True)
    return directory / "program"


def works_in(pid: int, directory: Path) -> bool:
    try:
        return directory.samefile(f"/proc/{pid}/cwd")
    except OSError:
        return False


class Job:
    def __init__(self, program: Program, interpreter: Path, prefix: Path, place: Path) -> None:
        self.program, self.prefix, self.place = program, prefix, place
        for rank, script in enumerate(program.scripts):
            (place / f"script.{rank}").write_text("\n".join(step.encode(rank) for step in script))
        self.logs = [Log(place / f"log.{rank}", program.scripts[rank]) for rank in program.ranks]
        self.environment = dict(
            os.environ, **{f"OMPI_MCA_{name}": value for name, value in COMPONENTS.items()},
            OMPI_MCA_osc="pt2pt" if program.has_lazy_locks else "sm",
            OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", TMPDIR=str(place),
            OMPI_MCA_btl_vader_backing_directory=str(place), PMIX_MCA_gds="hash",
            OMPI_MCA_osc_sm_backing_directory=str(place), HWLOC_PLUGINS_PATH=str(SOURCES),
            HWLOC_SYNTHETIC="pu:1", ATP_STATE_DIR=f"{place}/state", ATP_OUTPUT_DIR=str(place),
            ATP_IGNORE="crash,abort,exit,killed,terminated")
        with (place / "output").open("w") as output:
            self.launcher = subprocess.Popen(
                [prefix / "bin" / "atp-run", "mpirun", "-np", str(len(self.logs)), interpreter],
                cwd=place, env=self.environment, stdin=subprocess.DEVNULL, stdout=output,
                stderr=output)

    def positions(self) -> list[Position]:
        return [log.position() for log in self.logs]

    def living_pids(self) -> list[int]:
        return [log.pid for log in self.logs if works_in(log.pid, self.place)]

    def has_ended(self) -> bool:
        """After a fatal MPI error, mpirun may outlive its ranks for good."""
        started = sum(log.pid != 0 for log in self.logs)
        return self.launcher.poll() is not None or len(self.living_pids()) < started

    def polls(self, log: Log) -> bool:
        """A rank that has yet to start, or has finished, counts as one that never gets a turn."""
        return not (0 <= log.step < len(log.script)
                    and log.script[log.step].call in DELAYS | set(FILE_LOCKS))

    def await_quiet(self, deadline: float) -> bool:
        """False if the job has ended."""
        rounds, steps, turns = 0, [-1], [0]
        while rounds < QUIET_ROUNDS:
            time.sleep(LOOK_SECONDS)
            if self.has_ended():
                return False
            if time.monotonic() > deadline:
                raise TimeoutError("the job neither ends nor stalls, with its ranks at steps "
                                   f"{[log.step for log in self.logs]}")
            now = [log.step for log in self.logs]
            if now == steps and any(log.turns < before + TURNS_PER_ROUND and self.polls(log)
                                    for log, before in zip(self.logs, turns)):
                continue
            rounds = rounds + 1 if now == steps else 0
            steps, turns = now, [log.turns for log in self.logs]
        return True

    def await_stall(self) -> list[State]:
        """Empty if the job has ended."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.await_quiet(deadline):
            positions = self.positions()
            if all(position.step < len(log.script) for position, log in zip(positions, self.logs)):
                states = [state for state in possible_states(self.program, positions)
                          if state.is_stalled]
                if states:
                    return states
        return []

    def snapshot(self) -> Json:
        dump = subprocess.run([self.prefix / "bin" / "atp-dump", "--hang", "--json",
                               str(self.launcher.pid)], env=self.environment, capture_output=True)
        if dump.returncode and not self.has_ended():
            raise RuntimeError(dump.stderr.decode())
        return dict(json.loads(dump.stdout or "{}"))

    def signal_ranks(self, number: signal.Signals) -> None:
        for pid in self.living_pids():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def let_late_ranks_go(self, state: State) -> set[int]:
        """Returns the ranks that stay where they are. A job that fails moves nobody."""
        for log in self.logs:
            log.wake()
        while not self.has_ended() and any(
                0 <= log.step < len(log.script) and log.script[log.step].call in DELAYS
                for log in self.logs):
            self.signal_ranks(signal.SIGCONT)
            self.await_quiet(time.monotonic() + PATIENCE_SECONDS)
        return {rank for rank, log in enumerate(self.logs)
                if log.step == state.positions[rank].step}

    def observe(self) -> Optional[Stall]:
        """A snapshot is dropped only if the ranks' own logs show that they were still moving."""
        while states := self.await_stall():
            report = self.snapshot()
            if report and self.positions() == states[0].positions:
                is_tested = states[0].late and report["verdict"].get("certain")
                return Stall(states, report, self.let_late_ranks_go(states[0]) if is_tested
                             else set(self.program.ranks))
        return None

    def end(self) -> None:
        self.signal_ranks(signal.SIGKILL)
        self.launcher.kill()
        self.launcher.wait()
