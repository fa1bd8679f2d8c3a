"""Each kind of fault, in a program without MPI: a job of one rank."""

import platform
import re

import pytest

from jobs import line_of

FAULTS = "programs/faults.c"
BY_PROCESSOR = {
    "x86_64": [("wild_pointer", "SIGSEGV", "access through an invalid or misaligned pointer"),
               ("divide", "SIGFPE", "integer divide by zero"),
               ("illegal", "SIGILL", "illegal instruction.*"),
               ("breakpoint", "SIGTRAP", "breakpoint.*")],
    # Integer division does not trap there.
    "aarch64": [("wild_pointer", "SIGSEGV", "read of unmapped address 0x[0-9a-f]*adbeefdeadbeef"),
                ("illegal", "SIGTRAP", "a trap put in by the compiler.*"),
                ("breakpoint", "SIGTRAP", ".* or a breakpoint.*")],
}


@pytest.fixture
def faults(build):
    return build(FAULTS, "-D_GNU_SOURCE", compiler="gcc")


@pytest.mark.parametrize("way, signal, cause", [
    ("write_null", "SIGSEGV", "write to unmapped address 0x0"),
    ("read_null", "SIGSEGV", "read of unmapped address 0x10"),
    ("write_constant", "SIGSEGV", "write to read-only address 0x[0-9a-f]+"),
    *BY_PROCESSOR[platform.machine()],
    ("bad_call", "SIGSYS", "raised by the rank itself"),
    ("failed_assert", "SIGABRT", "Assertion `zero > 0' failed"),
    ("past_the_file", "SIGBUS", "access past the end of mapped file .*"),
    ("cpu_limit", "SIGXCPU", r"the CPU time limit \(ulimit -t\) was reached"),
    ("file_limit", "SIGXFSZ", "a file grew too large; ulimit -f is 1 MiB"),
    ("overflow", "SIGSEGV", "stack overflow; ulimit -s is 4 MiB"),
    ("thread_overflow", "SIGSEGV", "stack overflow in a thread whose stack is 1 MiB"),
])
def test_cause_is_decoded_and_status_is_kept(host, faults, way, signal, cause):
    job = host.run("atp-run", faults, way, status=host.start(faults, way).wait())
    report = host.report()
    (failure,) = report["failures"]
    assert failure["signal"] == signal
    assert re.fullmatch(cause, failure["cause"])
    assert f"died of {signal}: " in job.err
    assert (report["job"]["size"], report["transport"], report["missing"]) == (1, "local", "")
    assert way.replace("thread_overflow", "overflow_here") in report.failing_functions()
    host.assert_tidy()


def test_sent_signal_has_a_sender_and_no_address(host, faults):
    job = host.start("atp-run", faults, "wait_to_be_killed")
    sender = host.run("sh", "-c", f"kill -s SEGV {job.rank_pid(0)}")
    assert job.wait() == 139
    assert re.search(rf"died of SIGSEGV: sent by pid {sender.pid}\b", job.err)
    assert "address" not in job.err


def test_recursion_is_folded_and_keeps_its_outermost_frames(host, faults):
    job = host.run("atp-run", faults, "overflow", status=139)
    report = host.report()
    path = report.path(report["failures"][0]["node"])
    names = [node.get("function") for node in path]
    assert names[names.index("main"):][:4] == ["main", "overflow", "even", "odd"]
    assert len(path) < 16
    assert sum(node.get("omitted", 0) for node in path) > 30000
    assert len(job.err.splitlines()) <= 24


@pytest.mark.parametrize("way", ["loader_lock", "no_descriptors", "racing_exit"])
def test_fault_in_a_hard_spot_is_still_reported(host, faults, way):
    host.run("atp-run", faults, way, status=139)
    assert host.report().at(*line_of(FAULTS, "store")) == {0}


def test_smashed_stack_gives_the_faulting_frame(host, faults):
    job = host.run("atp-run", faults, "smash", status=139)
    assert host.report().at(*line_of(FAULTS, "smashed")) == {0}
    assert "[truncated]" in job.err


def test_program_in_a_script_starts_its_agent_when_it_crashes(host, faults):
    job = host.run("atp-run", "sh", "-c", f"ls / > /dev/null; {faults} write_null; echo status $?")
    assert "status 139" in job.out
    assert host.report()["job"]["command"] == str(faults)
    host.assert_tidy()
