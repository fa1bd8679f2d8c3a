"""Command lines and expectations that several test files share."""

import re
from pathlib import Path

from machines import TESTS, ranks

LAMMPS_MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def mpirun(machine, size=6):
    return ["mpirun", "-H", machine.hosts, "-np", size]


def line_of(source, mark):
    """The file name and number of the line that ends in `// MARK` or `! MARK`."""
    lines = (TESTS / source).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if re.search(rf"(//|!) {mark}$", line)]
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

    @staticmethod
    def names(kind):
        return sorted(f"{kind}/{path.name}" for path in (TESTS / "cases" / kind).glob("*.*"))

    def command(self, build, compiler=None):
        if self.source.endswith(".py"):
            return ["/usr/bin/python3", TESTS / self.source]
        flags = self.header.get("flags", "").split()
        return [build(self.source, "-fopenmp", *flags, compiler=compiler)]

    def check_tree(self, report):
        assert report["trigger"] == self.header["trigger"]
        lost = self.suspects if report["trigger"] == "killed" else set()
        assert ranks(report["missing"]) == lost
        assert ranks(report["nodes"][0]["ranks"]) == set(range(6)) - lost
        for line, expected in self.marks.items():
            assert report.at(Path(self.source).name, line) == expected, f"line {line}"

    def check_failure(self, report):
        self.check_tree(report)
        assert report.suspects == self.suspects
        if "signal" in self.header:
            assert {failure["signal"] for failure in report["failures"]} == {self.header["signal"]}
