"""Names and lines, with and without debug information."""

import shutil
import subprocess

import pytest

from jobs import line_of

FAULTS = "programs/faults.c"


def failing_frames(host):
    report = host.report()
    return report.path(report["failures"][0]["node"])


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4", "-no-pie"]), ("gcc", ["-gz"]), ("gcc", ["-gsplit-dwarf"]),
    ("gcc", ["-flto"]), ("clang", []),
])
def test_inlined_frame_has_its_own_line(host, build, compiler, flags):
    program = build(FAULTS, "-D_GNU_SOURCE", "-w", *flags, compiler=compiler)
    job = host.run("atp-run", program, "write_null", status=139)
    caller, inlined = failing_frames(host)[-2:]
    assert caller["function"] == "write_null"
    assert caller["line"] == line_of(FAULTS, "inlined call")[1]
    assert (inlined["function"], inlined["line"]) == ("store", line_of(FAULTS, "store")[1])
    assert inlined["inlined"] and "inlined" not in caller
    assert "*cell = 1;" in job.err and " -g " not in job.err


def test_cxx_names_are_demangled_and_shortened_in_the_summary(host, build):
    job = host.run("atp-run", build("programs/names.cpp", compiler="g++"), status=139)
    relax = failing_frames(host)[-2]["function"]
    assert relax.startswith("mesh::Grid<std::map<") and relax.endswith("::relax(int) const")
    assert "mesh::Grid<>::relax  names.cpp" in job.err


def test_fortran_procedures_have_their_source_names(host, build):
    host.run("atp-run", build("programs/names.f90", "-O0", compiler="gfortran"), status=139)
    assert host.report().failing_functions()[-3:] == ["ocean", "advance", "ocean_state::deepen"]
    assert host.report().at(*line_of("programs/names.f90", "module procedure")) == {0}


@pytest.fixture
def program(host, build):
    return shutil.copy(build(FAULTS, "-D_GNU_SOURCE", compiler="gcc"), host.work / "app")


def test_separate_debug_file_is_found(host, program):
    subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program],
                   check=True)
    host.run("atp-run", program, "write_null", status=139)
    assert host.report().at(*line_of(FAULTS, "store")) == {0}


def test_without_debug_information_a_frame_is_a_function(host, program):
    subprocess.run(["strip", "--strip-debug", program], check=True)
    job = host.run("atp-run", program, "write_null", status=139)
    frame = failing_frames(host)[-1]
    assert frame["function"] == "write_null" and "line" not in frame
    assert job.err.count(" -g ") == 1


def test_without_symbols_a_frame_is_a_module_and_offset(host, program):
    symbols = subprocess.run(["nm", program], capture_output=True, text=True).stdout.splitlines()
    (start,) = [int(line.split()[0], 16) for line in symbols if line.endswith(" write_null")]
    subprocess.run(["strip", program], check=True)
    job = host.run("atp-run", program, "write_null", status=139)
    frame = failing_frames(host)[-1]
    assert "function" not in frame and frame["module"] == str(program)
    assert int(frame["function_offset"], 16) == start <= int(frame["offset"], 16)
    place = f"app+{frame['offset']}"
    assert f"  in {place}\n" in job.err and f"{place}   <- SIGSEGV" in job.err
    assert any(module["path"] == str(program) and module["build_id"]
               for module in host.report()["modules"])


def test_hostile_names_stay_text(host, program):
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym",
                    'write_null=a"b\\\x1b[31m|<x>{\udcff', program], check=True)
    job = host.run("atp-run", program, "write_null", status=139)
    assert "\x1b" not in job.err and "\\x1b[31m" in job.err
    for name in ["atpMergedBT.dot", "atpMergedBT_line.dot"]:
        drawn = subprocess.run(["dot", "-Tsvg", host.report().directory / name],
                               capture_output=True, text=True, check=True)
        assert drawn.stderr == "" and "|&lt;x&gt;{" in drawn.stdout
