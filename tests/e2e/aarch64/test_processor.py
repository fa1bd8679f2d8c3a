"""What only aarch64 has. test_arm.py runs these on an emulated processor with every feature."""

import re
from pathlib import Path

import pytest

from jobs import line_of, snapshot
from machines import Report, read

HABITS, GUARDED = "programs/aarch64/habits.c", "programs/aarch64/guarded.c"
WITH_CORES = ["sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh"]


def needs(feature):
    return pytest.mark.skipif(feature not in read("/proc/cpuinfo").split(),
                              reason=f"needs a processor with {feature}")


@pytest.fixture
def habits(build):
    """Its return addresses are signed."""
    return build(HABITS, "-D_GNU_SOURCE", "-mbranch-protection=standard", compiler="gcc")


def has_lines(report, *marks):
    return all(report.at(*line_of(HABITS, mark)) == {0} for mark in (*marks, "dispatch"))


def waiting_stack(host, habits, way):
    job = host.start("atp-run", habits, way).until("ready")
    host.let_all_run()
    report = snapshot(host)
    assert job.running and "woken" not in job.out
    return report


def stored(host, pattern=""):
    """The only report's directory or a file in it, as the host spells it."""
    directory = host.report().directory
    (name,) = [path.name for path in directory.glob(pattern)] if pattern else [""]
    return host.output / directory.name / name


def ask_gdb(host, program, core, *commands):
    options = [word for command in commands for word in ("-ex", command)]
    return host.run("gdb", "-nx", "-batch", *options, program, core).out


@needs("paca")
def test_signed_stack_in_a_report_and_in_cores(host, habits):
    host.run(*WITH_CORES, "atp-run", habits, "crashes", status=139)
    assert has_lines(host.report(), "store", "inner", "outer")
    core = stored(host, "core*")
    assert re.search(r"(?s)store .*inner .*outer .*main ", ask_gdb(host, habits, core, "bt"))
    again = Report(None, host.run("atpview", "--format=json", core).out)
    assert has_lines(again, "store", "inner", "outer")


def test_callers_values_in_preserved_vector_registers(host, habits):
    """`other` is in d8, which the callee has saved, and `kept` is still in d9."""
    host.run("atp-run", "--max-analysis-time=600", habits, "crashes", status=139)
    values = {each["name"]: each["value"] for each in host.report()["failures"][0]["variables"]}
    assert (values["given"], values["kept"], values["other"]) == ("2", "2.25", "2.5")


@needs("paca")
def test_signed_stack_under_a_handler(host, habits):
    report = waiting_stack(host, habits, "waits_in_handler")
    assert has_lines(report, "handler", "store", "inner", "outer")


def test_every_sample_in_the_vdso_reaches_main(host, habits):
    host.run("atp-run", "--profile", habits, "reads_clock")
    stacks = host.run("atpview", "--format=folded", "--functions", stored(host)).out.splitlines()
    assert any(";read_clock;clock_gettime" in stack for stack in stacks)
    assert [stack for stack in stacks if not stack.startswith("main;reads_clock;read_clock")] == []


def test_caller_of_a_leaf_is_found_without_a_stop(host, habits):
    assert has_lines(waiting_stack(host, habits, "sleeps_in_leaf"), "one call", "to one call")


def test_caller_of_a_leaf_is_not_guessed_among_two(host, habits):
    report = waiting_stack(host, habits, "sleeps_in_either_leaf")
    assert has_lines(report, "to two calls") and not report.within("two_calls")
    assert report.within("[unknown]") == report.within("syscall") == {0}


@needs("sve")
def test_frame_whose_size_goes_by_the_vectors(host, habits):
    assert has_lines(waiting_stack(host, habits, "spins_with_spill"), "spill")


@needs("sve")
@pytest.mark.parametrize("size", [32, 256])
def test_vectors_outlast_a_handler_and_reach_the_core(host, habits, size):
    granted, last = map(int, host.run("atp-run", habits, "recovers_with_vector",
                                      VECTOR_BYTES=size).out.split())
    assert last == 7 + granted // 8 - 1
    host.run(*WITH_CORES, "atp-run", habits, "crashes_with_vector", VECTOR_BYTES=size, status=139)
    core = stored(host, "core*")
    assert f"= {last}\n" in ask_gdb(host, habits, core, f"print $z5.d.s[{granted // 8 - 1}]")


@needs("bti")
def test_every_entry_is_a_branch_target(host, build):
    program = build(GUARDED, "-D_GNU_SOURCE", "-Wl,-z,now", "-lmpi_mpifh")
    job = host.run("atp-run", "mpirun", "-np", 1, program, status=139)
    assert "guarded 1, then 2\nhandled\n" in job.out
    report = host.report()
    assert report.at(*line_of(GUARDED, "crash")) == {0}
    assert {record["site"] for record in report["records"] if record["kind"] == "recent"} == {
        "{}:{}".format(*line_of(GUARDED, mark)) for mark in ("first", "bound", "Fortran")}
    host.run("atp-run", "mpirun", "-np", 1, program, "misses", status=132)


@needs("bti")
def test_patched_library_keeps_its_guarded_pages(host, build):
    library = build("programs/aarch64/marked_mpi.c", "-shared", "-fPIC", "-nostartfiles",
                    "-mbranch-protection=standard", compiler="gcc")
    maps = host.run("atp-run", "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {library}" '
                    "exec cat /proc/self/smaps").out
    code = re.search(rf"(?s)r-xp[^\n]*{Path(library).name}\n.*?VmFlags:[^\n]*", maps)[0]
    assert " bt" in code and not re.search(r"Anonymous: +0 kB", code)
