"""The application's signal handlers run as they would without ATP."""

import mmap
import time

import pytest

from jobs import line_of, snapshot
from machines import Report, wait_for

HABITS = "programs/handler_habits.c"


@pytest.fixture
def habits(build):
    return build(HABITS, "-D_GNU_SOURCE", "-Wl,-z,now", compiler="gcc")


def compare(host, prefix, status, *command):
    plain = host.run(*command, status=status)
    preloaded = host.run(*command, status=status, LD_PRELOAD=prefix / "lib" / "libatp.so")
    assert plain.out == preloaded.out == host.run("atp-run", *command, status=status).out


@pytest.mark.parametrize("way, status", [("large", 0), ("in_thread", 0), ("with_own_stack", 0),
                                         ("contexts", 0), ("exits_after_jump", 3)])
def test_handler_sees_no_difference(host, prefix, habits, way, status):
    compare(host, prefix, status, habits, way)
    assert not host.reports()


@pytest.mark.parametrize("way", ["jumps_without_mask", "handler_faults", "raises_twice"])
def test_first_fault_is_reported(host, prefix, habits, way):
    compare(host, prefix, 139, habits, way)
    assert host.report().at(*line_of(HABITS, "touch")) == {0}
    assert host.report()["failures"][0]["cause"].startswith("write to protected address")


def test_abort_on_a_small_alternate_stack(host, prefix, habits):
    compare(host, prefix, 134, habits, "aborts_on_small_stack")
    assert host.report().at(*line_of(HABITS, "touch")) == {0}


def test_handler_that_returns_into_abort(host, prefix, habits):
    compare(host, prefix, 134, habits, "returns_into_abort")
    assert host.report().at(*line_of(HABITS, "assertion")) == {0}


def test_handler_without_room_is_not_run(host, prefix, habits):
    compare(host, prefix, 139, habits, "overflows")
    assert host.report()["failures"][0]["cause"].startswith("stack overflow")


@pytest.mark.parametrize("seconds", [3, pytest.param(35, marks=pytest.mark.slow)])
def test_waiting_handler_is_no_crash(host, habits, seconds):
    job = host.start("atp-run", habits, "waits_then_crashes").until("ready")
    due = time.monotonic() + seconds
    wait_for(lambda: not job.running or time.monotonic() > due, "the agent to look at the handler")
    place = "{}:{}".format(*line_of(HABITS, "touch"))
    assert f"A rank got SIGSEGV (write to protected address) in touch_page at {place}, and its " \
        "own signal handler has not returned." in snapshot(host)["notes"]
    host.go()
    assert job.wait() == 139
    (crash,) = [report for report in map(Report, host.reports()) if report["trigger"] == "crash"]
    assert crash.at(*line_of(HABITS, "real crash")) == {0}


def test_handler_that_reenters_malloc_is_ended(host, habits):
    host.run("atp-run", habits, "reenters_malloc", status=134)
    assert host.report().at(*line_of(HABITS, "free")) == {0}


def test_a_thread_costs_at_most_64_kib_or_two_pages(host, habits):
    plain, watched = (int(host.run(*wrapper, habits, "many_threads").out)
                      for wrapper in ([], ["atp-run"]))
    assert 0 < watched - plain <= max(64 << 10, 2 * mmap.PAGESIZE)


def test_crash_under_valgrind(host, habits):
    job = host.run("atp-run", "valgrind", "-q", habits, "handler_faults", status=139)
    assert "valgrind:" not in job.err and "sigprocmask" not in job.err
    assert host.report().at(*line_of(HABITS, "touch")) == {0}
