"""Reports that earlier versions stored open whole. The files in tests/reports are as version 0.1.0
wrote them, for programs in tests/cases and tests/programs, and must never be made again. So are
those that version 0.2.0 wrote on aarch64."""

import json
import re

import pytest

from machines import TESTS, Report
from terminal import Terminal

STORED = TESTS / "reports"
CRASH, HANG, PROFILE = (STORED / f"{kind}-0.1.0" for kind in ("crash", "hang", "profile"))
ARM_CRASH, ARM_HANG = (STORED / f"{kind}-0.2.0-aarch64" for kind in ("crash", "hang"))
DIRECTORIES = pytest.mark.parametrize("directory", [CRASH, HANG, PROFILE, ARM_CRASH, ARM_HANG],
                                      ids=lambda path: path.name)


def fields(value, path=""):
    """Each number and string in a JSON value, with the path to it."""
    if not isinstance(value, (dict, list)):
        return {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {where: leaf for key, member in members
            for where, leaf in fields(member, f"{path}/{key}").items()}


def words(text):
    return " ".join(text.split())


def browse(host, directory):
    terminal = Terminal(host, 160, 50).run("atpview", directory)
    terminal.until("q quit")
    return terminal


@pytest.mark.parametrize("path", sorted(STORED.glob("**/*.json")),
                         ids=lambda path: str(path.relative_to(STORED)))
def test_writing_it_again_loses_no_field(host, path):
    old = json.loads(path.read_text())
    new = json.loads(host.run("atpview", "--format=json", path).out)
    old_records, new_records = old.pop("records", []), new.pop("records", [])  # in no stated order
    assert len(old_records) == len(new_records)
    assert [record for record in old_records
            if not any(record.items() <= each.items() for each in new_records)] == []
    stored, again = fields(old), fields(new)
    assert {where: again.get(where) for where in stored} == stored


@DIRECTORIES
def test_summary_has_the_stored_verdict_and_tree(host, directory):
    summary = host.run("atpview", directory).out
    if directory in (CRASH, ARM_CRASH):
        assert "died of SIGSEGV: write to unmapped address 0x0" in summary
    else:
        assert Report(directory).text in words(summary)
    frames = re.findall(r"(?m)^.*  \w+\.c:\d+.*$", Report(directory).summary)
    assert len(frames) >= 4 and [line for line in frames if words(line) not in words(summary)] == []


@pytest.mark.parametrize("name", ["report.json", "atpMergedBT_line.dot"])
@pytest.mark.parametrize("directory, stacks", [
    (CRASH, {"main;solve_step;apply_boundary;set_cell 1", "main;MPI_Barrier 5"}),
    (HANG, {"main;ring;exchange;complete;MPI_Waitall 3", "main;MPI_Finalize 3"}),
    (ARM_CRASH, {"main;solve_step;apply_boundary;set_cell 1", "main;MPI_Barrier 5"}),
], ids=["crash", "hang", "aarch64"])
def test_tree(host, directory, stacks, name):
    folded = host.run("atpview", "--format=folded", "--functions", directory / name).out
    assert set(folded.splitlines()) == stacks


def test_records_of_the_hang(host):
    browse(host, HANG).enter("#4").until("MPI_Waitall at patterns.c:62", "message from rank 2",
                                         "tag 5", "'rows'")


def test_tables_of_the_profile(host):
    summary = words(host.run("atpview", PROFILE).out)
    rows = [words(line) for line in Report(PROFILE).summary.splitlines()
            if re.match(r" +\d| +sizes:|Largest", line)]
    assert len(rows) > 25 and [row for row in rows if row not in summary] == []
    assert "Total of all ranks Seconds per rank Calls Bytes Min Mean Max MPI call" in summary
    browse(host, PROFILE).until("solve", "51.0%")
