"""--counters, against a program whose numbers of software events are known."""

import ctypes
import errno
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

from machines import Report
from terminal import Terminal

PROGRAM = "programs/events.c"
PAIR = ["mpirun", "-H", "n1,n2", "-np", 2]
SETTING = Path("/proc/sys/kernel/perf_event_paranoid")
PARANOID = int(SETTING.read_text()) if SETTING.exists() else None
HAS_HARDWARE = any(Path("/sys/bus/event_source/devices").glob("*/events/*cycles"))


def may_count():
    """A container may forbid the call. If not, it fails for want of attributes."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall({"x86_64": 298, "aarch64": 241}[platform.machine()], None, 0, -1, -1, 0)
    return ctypes.get_errno() == errno.EFAULT and (PARANOID <= 1 or os.geteuid() == 0)


pytestmark = pytest.mark.skipif(not may_count(),
                                reason="needs perf_event_open, for the kernel's events too")


def total(report, event, rank):
    (count,) = [entry["count"] for entry in report["counters_by_rank"]
                if (entry["event"], entry["rank"]) == (event, rank)]
    return count


def in_function(report, event, function):
    return next((entry for entry in report["counters_by_function"]
                 if (entry["event"], entry["function"]) == (event, function)), {"sum": 0})


def problems(report):
    return {entry["event"]: entry["reason"] for entry in report.get("counter_problems", [])}


def check_faults(job, report, rank, event="page-faults"):
    """The rank's own count includes its start, before the profile."""
    own = int(re.search(rf"rank {rank} faults (\d+)", job.out)[1])
    assert (rank + 1) * 20000 + 12000 <= total(report, event, rank) <= own


def test_totals_and_functions(cluster, build):
    machine = cluster(hosts=2)
    job = machine.run("atp-run", "--profile", "--counters=page-faults,task-clock,cs", *PAIR,
                      build(PROGRAM))
    report = machine.report()
    assert problems(report) == {}
    for rank in 0, 1:
        check_faults(job, report, rank)
        assert total(report, "task-clock", rank) >= 0.5e9 and total(report, "cs", rank) >= 300
    touched = in_function(report, "page-faults", "touch_pages")
    assert (touched["min_rank"], touched["max_rank"]) == (0, 1)
    assert (touched["min"], touched["max"]) == pytest.approx((20000, 40000), rel=0.03)
    assert 19400 <= in_function(report, "page-faults", "touch_in_thread")["sum"] <= 24600
    # Most of the time is there, and none of the faults.
    assert in_function(report, "task-clock", "spin")["sum"] > 0.5e9
    assert in_function(report, "page-faults", "spin")["sum"] < 200
    assert "Counters, mean per rank: " in job.err and "Most page-faults in touch_pages (" in job.err
    assert "faults per CPU second" in report.summary and "  Rank 1\n" in report.summary
    page = machine.run("atpview", "--format=html", machine.output / machine.reports()[0].name).out
    assert "<td>touch_pages</td>" in page.partition('id="counters"')[2]
    terminal = Terminal(machine, 160, 50).run("atpview", machine.output / machine.reports()[0].name)
    terminal.until("q quit")
    terminal.type("/spin").press("Enter").until("Events", "Counted", "task-clock")
    machine.assert_tidy()


@pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid at 2")
def test_user_is_told_what_is_forbidden(host, build):
    job = host.run(*host.as_user(), "atp-run", "--counters=faults,cs,migrations,faults:k",
                   "mpirun", "-np", 1, build(PROGRAM))
    report = host.report()
    check_faults(job, report, 0, "faults")
    assert in_function(report, "faults", "touch_pages")["sum"] == pytest.approx(20000, rel=0.03)
    reason = "kernel.perf_event_paranoid is 2, and must be 1 or less"
    assert problems(report) == dict.fromkeys(["cs", "migrations", "faults:k"], reason)
    assert [event["event"] for event in report["counters"] if "sum" in event] == ["faults"]
    assert f"Not counted ({reason}): cs, faults:k, migrations." in job.err
    assert "Counted in user mode only: faults." in report.summary


def test_hardware_events_are_counted_or_explained(host):
    job = host.run("atp-run", "--counters=cycles,instructions,cs:u", "/usr/bin/python3", "-c",
                   "sum(range(10**7))")
    report = host.report()
    assert "only in the kernel" in problems(report)["cs:u"]
    if HAS_HARDWARE:
        assert total(report, "instructions", 0) > 10**7 and "instructions per cycle" in job.err
    else:
        assert "(this machine has no hardware counters): cycles, instructions." in job.err
        assert "counters_by_rank" not in report and "Counters:" not in job.err


def test_names_of_libpfm(host):
    """The second is of another architecture's processor, or at least of a very old one."""
    host.run("atp-run", "--counters=PERF_COUNT_SW_TASK_CLOCK,netburst::instr_retired:NBOGUSNTAG",
             "/usr/bin/python3", "-c", "sum(range(10**7))")
    report = host.report()
    assert report["counters"][0]["generic"] == "task-clock"
    assert total(report, "PERF_COUNT_SW_TASK_CLOCK", 0) > 10**6
    assert list(problems(report).values()) == ["libpfm4 has no such event for this processor"]


@pytest.mark.parametrize("command, status", [(["atp-run"], 125), (["atp-dump", "--profile=1"], 2)])
@pytest.mark.parametrize("names, complaint", [
    ("cycles,instrutcions", "cannot count 'instrutcions'"), ("cycles:x", "cannot count 'cycles:x'"),
    (",", "name some events"), (",".join(f"r{n}" for n in range(17)), "at most 16")],
    ids=["misspelt", "modifier", "none", "many"])
def test_bad_list_is_refused(prefix, command, status, names, complaint):
    job = ["echo", "started"] if command == ["atp-run"] else []
    done = subprocess.run([prefix / "bin" / command[0], *command[1:], f"--counters={names}", *job],
                          capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "") and complaint in done.stderr


@pytest.mark.parametrize("wrapper", [["atp-run"], pytest.param([], marks=pytest.mark.slow)],
                         ids=["atp", "bare"])
def test_running_job(cluster, build, wrapper):
    machine = cluster(hosts=2)
    job = machine.start(*wrapper, *PAIR, build(PROGRAM), "endless")
    job.until("ready", 2)
    dump = machine.run("atp-dump", "--profile=2", "--json", "--counters=page-faults,task-clock")
    report = Report(None, dump.out)
    faults = sum(total(report, "page-faults", rank) for rank in (0, 1))
    assert in_function(report, "page-faults", "touch_pages")["sum"] == \
        pytest.approx(faults, rel=0.03, abs=1000)
    assert faults > 0 and job.running


@pytest.mark.slow
def test_job_with_its_own_profile_cannot_count_more(host, build):
    job = host.start("atp-run", "--counters=faults", "mpirun", "-np", 1, build(PROGRAM), "endless")
    job.until("ready")
    report = Report(None, host.run("atp-dump", "--profile=1", "--json", "--counters=faults,cs").out)
    assert total(report, "faults", 0) > 0 and list(problems(report)) == ["cs"]
