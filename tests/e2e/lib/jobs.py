"""Command lines and expectations that several test files share."""

import os
import re
import time
from pathlib import Path

import pytest

from machines import TESTS, Report, ranks, wait_for

LAMMPS_MELT = Path("/usr/share/lammps/examples/melt/in.melt")
BOTH_ABIS = [("mpicc", "mpirun"), ("mpicc.mpich", "mpiexec.mpich")]
# Makes Open MPI use UCX, as it does on InfiniBand.
OVER_UCX = ["--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any", "--mca", "pml_ucx_devices", "any",
            "-x", "UCX_TLS=tcp,self"]


def mpirun(machine, size=6):
    return ["mpirun", "-H", machine.hosts, "-np", size]


class Launcher:
    """A way to start 6 ranks on 3 hosts. tests/run says where Open MPI 5 is, if it has one."""

    NAMES = ["openmpi", "openmpi5", "slurm", "mpich"]

    def __init__(self, name):
        self.name = name
        self.home = os.environ.get("TEST_OPENMPI5") if name == "openmpi5" else "/usr"
        if not self.home:
            pytest.skip("needs Open MPI 5, which micromamba can install")
        self.compiler = {"mpich": "mpicc.mpich", "openmpi5": f"{self.home}/bin/mpicc"}.get(name)

    def cluster(self, start):
        return start(slurm=self.name == "slurm")

    def command(self, machine):
        if self.name == "slurm":
            return ["srun", "-N3", "-n6", "--kill-on-bad-exit"]
        if self.name == "mpich":
            return ["mpiexec.mpich", "-hosts", machine.hosts, "-n", 6]
        return [f"{self.home}/bin/mpirun", *mpirun(machine)[1:], *OVER_UCX * (self.name == "ucx")]


def waiting(machine, build, way, launcher=Launcher("openmpi"), wrapper=("atp-run",), extra=(),
            **env):
    """Starts tests/programs/waits.c, and returns when all ranks have reached their waits. It is
    built without tail calls, so that every wait has its own line."""
    program = build("programs/waits.c", "-O1", compiler=launcher.compiler)
    job = machine.start(*wrapper, *launcher.command(machine), *extra, program, way, **env)
    job.until("ready", 6)
    machine.let_all_run()
    return job


def snapshot(machine, *words, host="n1", user=()):
    """Takes one snapshot, which must succeed. A test first waits with await_stall or
    Machine.let_all_run, and never takes snapshots until it likes one: that would pass a verdict
    that is mostly wrong."""
    dump = machine.run(*user, "atp-dump", "--hang", "--json", *words, host=host)
    report = Report(None, dump.out)
    machine.last_seen = report.text
    machine.jobs.remove(dump)
    for path in machine.work.glob(f"{dump.files.name}.*"):
        path.unlink()
    return report


def await_stall(machine, *words, seconds=1):
    """Waits until no rank has made progress for this long. The job must have MPI records, and
    must have said that it is on its way to the stall."""
    def has_stalled():
        machine.let_all_run()
        idle = snapshot(machine, "--samples=1", *words).get("idle_us")
        assert idle is not None, "no rank counts its progress"
        remaining = seconds - idle / 1e6
        time.sleep(max(remaining, 0))  # only saves looks that cannot succeed
        return remaining <= 0
    wait_for(has_stalled, "the job to stall")


def line_of(source, mark):
    """The file name and number of the line that ends in a comment that is MARK."""
    lines = (TESTS / source).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if re.search(rf"(//|!|#) {mark}$", line)]
    return Path(source).name, number


def lammps(machine, steps, thermo=50):
    script = re.sub(r"(?m)^run\s.*", f"run {steps}", LAMMPS_MELT.read_text())
    script = re.sub(r"(?m)^thermo\s.*", f"thermo {thermo}\nthermo_modify flush yes", script)
    (machine.work / "in.melt").write_text(script)
    return ["lmp", "-in", "in.melt"]


class Case:
    """A program of tests/cases. Its opening comment says what should come of it on 6 ranks, and a
    line that ends in `at: RANKS` must be in the tree with exactly those ranks."""

    def __init__(self, name):
        self.source = f"cases/{name}"
        text = (TESTS / self.source).read_text()
        self.header = dict(re.findall(r"(?m)^(?://|!|#) *([a-z]+): *(.*?) *$", text))
        self.marks = {number: ranks(found[1]) for number, line in enumerate(text.splitlines(), 1)
                      if (found := re.search(r"\bat: *([\d,-]+) *$", line))}
        self.suspects = ranks(self.header.get("suspects", ""))
        self.patterns = re.findall(r"(?m)^(?://|!|#) *(says|never): *(.*?) *$", text)

    @staticmethod
    def names(kind):
        return sorted(f"{kind}/{path.name}" for path in (TESTS / "cases" / kind).glob("*.*"))

    def command(self, build, compiler=None):
        if self.source.endswith(".py"):
            return ["/usr/bin/python3", TESTS / self.source]
        flags = self.header.get("flags", "").split()
        return [build(self.source, "-fopenmp", *flags, compiler=compiler)]

    def is_in_place(self, report):
        return all(report.at(Path(self.source).name, line) == expected
                   for line, expected in self.marks.items())

    def check_tree(self, report):
        assert report["trigger"] == self.header["trigger"]
        lost = self.suspects if report["trigger"] == "killed" else set()
        assert ranks(report["missing"]) == lost
        assert ranks(report["nodes"][0]["ranks"]) == set(range(6)) - lost
        for line, expected in self.marks.items():
            assert report.at(Path(self.source).name, line) == expected, f"line {line}"

    def check_verdict(self, report):
        """`suspects: 0 | 0,4` accepts either set, and `*` any."""
        accepted = self.header["suspects"]
        assert accepted == "*" or report.suspects in map(ranks, accepted.split("|"))
        words = " ".join(report.summary.split("\n\n")[1].split())
        words = words.replace(Path(self.source).stem, "CASE")
        for kind, pattern in self.patterns:
            assert bool(re.search(pattern, words, re.IGNORECASE)) == (kind == "says"), pattern

    def check_failure(self, report):
        self.check_tree(report)
        assert report.suspects == self.suspects
        if "signal" in self.header:
            assert {failure["signal"] for failure in report["failures"]} == {self.header["signal"]}
