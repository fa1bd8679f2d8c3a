"""atpview --list, printed and on a terminal, and what a report says of its run."""

import json
import re
import shutil
import time

import pytest

from jobs import await_stall, mpirun
from machines import TESTS, Report, read
from terminal import Terminal

STORED = TESTS / "reports"
CRASH, HANG = STORED / "crash-0.1.0", STORED / "hang-0.1.0"


def groups(host, *paths):
    return json.loads(host.run("atpview", "--list", "--format=json", *paths).out)


def store(host, original, path, number, rename=lambda name: name):
    """A copy of a report as if it were of another job, which ran `number` minutes later."""
    report = Report(original)
    report["job"]["id"] = str(number)
    report["time_us"] += number * 60_000_000
    for entry in report["hosts"]:
        entry["name"] = rename(entry["name"])
    (host.work / path).mkdir(parents=True)
    (host.work / path / "report.json").write_text(json.dumps(report))


@pytest.fixture
def ensemble(host):
    """Six crashes, of which five are on one host, and two hangs."""
    for number in range(1, 6):
        store(host, CRASH, f"atp.{number}-1", number, lambda name: f"{name}x")
    store(host, CRASH, "deep/er/renamed", 6)
    for number in 7, 8:
        store(host, HANG, f"atp.{number}-1", number)
    return host


def test_reports_of_the_first_release_get_signatures(ensemble):
    crashes, hangs = groups(ensemble)
    assert crashes["text"] == "SIGSEGV in set_cell at segv.c:14" and crashes["count"] == 6
    assert crashes["reports"] == ["deep/er/renamed", *(f"atp.{n}-1" for n in range(5, 0, -1))]
    assert (crashes["host"][-1], crashes["host_count"]) == ("x", 5)
    assert hangs["text"].startswith("hang in MPI_Waitall") and hangs["count"] == 2
    assert crashes["signature"] != hangs["signature"]
    assert [group["count"] for group in groups(ensemble, ".", "atp.1-1/", "deep")] == [6, 2]


def test_the_same_crash_today_has_the_signature_of_the_stored_one(host, build):
    before = time.time()
    words = [str(build("cases/crash/segv.c")), "", "it's"]
    host.run("atp-run", "mpirun", "--oversubscribe", "-np", 5, *words, status=139,
             PBS_JOBID="7.server", PBS_JOBNAME="melt")
    report = host.report()
    (group,) = groups(host, CRASH, host.output)
    assert (group["count"], group["signature"]) == (2, report["signature"])
    job = report["job"]
    assert (job["arguments"], job["directory"], job["name"]) == (words, str(host.work), "melt")
    assert before - 1 < job["started_us"] / 1e6 < report["time_us"] / 1e6
    assert re.search(r"Started: +20.*\nRun time: +\d.*\nJob name: +melt\nDirectory: +/.*\n"
                     r"Command: +/.*segv '' 'it'\\''s'\n$", report.summary)
    terminal = Terminal(host, 120, 40).run("atpview")
    terminal.until("q quit")
    terminal.press("v").until("Job name:  melt")
    compared = host.run("atpview", "--diff", CRASH, host.output).out
    assert compared.startswith("These are different jobs: ") and "moved" not in compared


def hang(machine, program, size):
    job = machine.start("atp-run", *mpirun(machine, size), program).until("ready")
    await_stall(machine)
    machine.run("atp-dump", "--hang")
    machine.kill("TERM", job.pid)
    job.wait()


@pytest.mark.parametrize("name, sizes, title", [
    ("mismatched_collective", (2, 3), "mismatched collective in MPI_"),
    ("send_ring", (2, 3), "deadlock in MPI_Send at send_ring.c:"),
    pytest.param("skipped_collective", (3, 6), "deadlock in MPI_", marks=pytest.mark.slow),
    pytest.param("wait_chain", (4, 6), "hang in sleep at wait_chain.c:", marks=pytest.mark.slow),
])
def test_a_hang_has_one_signature_at_any_size(cluster, build, name, sizes, title):
    """Of two ranks in different collectives both are suspects, and of three only one."""
    machine = cluster(hosts=1)
    machine.env["ATP_IGNORE_SIGTERM"] = "1"
    for size in sizes:
        hang(machine, build(f"cases/hang/{name}.c"), size)
    (group,) = groups(machine, machine.output)
    reports = list(map(Report, machine.reports()))
    assert {report["job"]["size"] for report in reports} == set(sizes)
    assert group["text"].startswith(title)
    assert group["message"] in [report.text for report in reports]


def test_what_is_no_report_is_left_out(ensemble):
    (ensemble.work / "atp.1-1/report.json").write_text(read(CRASH / "report.json")[:300])
    (ensemble.work / "deep/report.json").write_text('{"of": "another tool"}')
    (ensemble.work / "deep/loop").symlink_to(ensemble.work)
    shutil.move(ensemble.work / "atp.7-1", ensemble.work / "deep/\x1b[31m")
    listed = ensemble.run("atpview", "--list")
    assert listed.out.startswith("ATP: 7 reports in 2 groups\n") and "\x1b" not in listed.out
    assert re.fullmatch("atpview: cannot read atp.1-1/report.json: it is cut short.*\n", listed.err)
    assert "cannot list absent" in ensemble.run("atpview", "--list", "absent", status=1).err
    assert "not html" in ensemble.run("atpview", "--list", "--format=html", status=2).err
    assert groups(ensemble, "var") == []


def test_enter_opens_a_report_and_q_comes_back(ensemble):
    terminal = Terminal(ensemble, 110, 24).enter('atpview atp.*; echo "status $?"')
    terminal.until("7 reports in 2 groups", "5 runs: SIGSEGV in set_cell", "2 runs: hang in",
                   "had the suspects in 5 of these 5 runs", "and 2 more", without=["atp.1-1"])
    terminal.press("Enter").until("job 5 (", "died of SIGSEGV", without=["2 groups"])
    terminal.press("q", "Space").until("2 groups", "atp.1-1", without=["and 2 more"])
    terminal.press("Tab", "Up", "Enter").until("job 1 (")
    terminal.press("q", "End", "Enter").until("job 7 (", "MPI_Waitall", without=["2 groups"])
    shutil.rmtree(ensemble.work / "atp.7-1")
    terminal.press("q", "Enter").until("2 groups", "atp.7-1: No such file")
    terminal.resize(40, 4).press("Home").until("5 runs: SIGSEGV", without=["2 runs"])
    terminal.press("q").until("status 0")
