"""The other tests, run again on aarch64 in tests/testbed/guest. Each boot takes minutes."""

import functools
import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from guest import DEADLINE, TESTBED
from jobs import Case
from machines import TESTS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("heavy"),
              pytest.mark.skipif(os.geteuid() != 0 or platform.machine() != "x86_64",
                                 reason="needs root on x86-64")]
ROOT = TESTS.parent
HOME = Path(os.environ.get("ARM_HOME", ROOT / "build/arm"))
BUILD, PREFIX = ROOT / "build/aarch64-tests", ROOT / "build/aarch64-tests-prefix"
# Debian's kernel signs its own return addresses, which is slow to emulate. So it runs MPI on a
# processor that cannot.
KERNELS = {"4k": [], "64k": ["--kernel", HOME / "kernel-64k"]}
FOR_MPI = {"4k": ["--cpu", "neoverse-n1"], "64k": KERNELS["64k"]}
PAGE_SIZES = pytest.mark.parametrize("pages", KERNELS)
# Emulating a second costs more with a faster clock, so only what ends by itself gets one.
FAST = ["--shift", "1"]


@functools.cache
def prepare():
    for command in ([ROOT / "scripts/install-packages", "cross", "arm-guest"],
                    [TESTBED / "arm-root", HOME / "root"],
                    [TESTBED / "arm-kernel", HOME / "kernel-64k"],
                    [ROOT / "scripts/build-elsewhere", "aarch64-tests"]):
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


@pytest.fixture
def guest(tmp_path):
    """Runs a command there, which must succeed, and returns what it has printed."""
    def run(options, *command, prefix=PREFIX):
        prepare()
        done = subprocess.run(
            [TESTBED / "guest", "--arm", HOME / "root", "--share", ROOT, *options, "--", "env",
             f"TEST_PREFIX={prefix}", "TEST_PATIENCE=300", *command],
            cwd=tmp_path, env=dict(os.environ, PATH="/usr/sbin:/usr/bin"), stdin=subprocess.DEVNULL,
            capture_output=True, text=True, timeout=DEADLINE)
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        return done.stdout
    return run


def run_tests(guest, options, names, words="", marks="not slow", **where):
    """Returns how many have passed. None may be skipped."""
    said = guest(options, "python3", "-m", "pytest", "-q", "-m", marks, "-k", words,
                 *(f"{TESTS}/e2e/{name}" for name in names), **where)
    assert "skipped" not in said
    return int(re.search(r"(\d+) passed", said)[1])


@PAGE_SIZES
def test_page_size(guest, pages):
    assert int(guest(KERNELS[pages], "getconf", "PAGESIZE")) == int(pages[:-1]) << 10


@PAGE_SIZES
@pytest.mark.parametrize("kind, file, clock", [("crash", "test_crash.py", FAST),
                                               ("hang", "test_watchdog.py", []),
                                               ("healthy", "test_healthy.py", [])])
def test_cases(guest, pages, kind, file, clock):
    passed = run_tests(guest, FOR_MPI[pages] + clock, [f"{file}::test_case"], "shared or False",
                       marks="")
    assert passed == len(Case.names(kind))


@PAGE_SIZES
def test_signals_and_the_processor(guest, pages):
    run_tests(guest, KERNELS[pages] + FAST, ["aarch64", "test_causes.py", "test_handlers.py"],
              "not valgrind")


def test_values_cores_and_python(guest):
    run_tests(guest, KERNELS["64k"] + ["--shift", "2"], [
        "test_values.py::test_values_are_those_of_gdb",
        "test_core_files.py::test_a_core_has_the_values_of_a_report",
        "test_core_files.py::test_the_kernels_core_of_a_job_without_atp",
        "test_core_files.py::test_pythons_frames", "test_python.py::test_crash_under_a_script"],
        "not clang and not mpich and not gsplit")  # a .dwo file stays outside the guest


def test_waits_outside_mpi(guest):
    """These fill a pipe with a megabyte, which takes small pages."""
    run_tests(guest, FOR_MPI["4k"], [
        "test_os_waits.py::test_every_kind_of_wait_leads_to_its_owner",
        "test_os_waits.py::test_openmp_threads_that_do_not_sleep",
        "test_dump.py::test_blocked_calls_are_not_disturbed"], "not clang")


def test_reports_of_x86_64_open(guest):
    run_tests(guest, KERNELS["64k"], ["test_stored_reports.py"],
              "not records_of and not tables_of")  # those need tmux


@PAGE_SIZES
def test_units_of_the_agent(guest, pages):
    prepare()
    listed = json.loads((BUILD / "meson-info/intro-tests.json").read_text())
    programs = [test["cmd"][0] for test in listed
                if {"atp:gather", "atp:common"} & {*test["suite"]}]
    assert len(programs) > 25
    guest(KERNELS[pages] + FAST, "sh", "-c", 'cd /tmp; for test; do "$test" || exit; done', "sh",
          *programs)


def test_archive(guest, tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    archive = subprocess.run(["flock", ROOT, ROOT / "scripts/package", "aarch64"], check=True,
                             stdout=subprocess.PIPE, text=True).stdout.strip()
    shutil.unpack_archive(archive, tmp_path)
    (top,) = tmp_path.glob("atp-*")
    versions = subprocess.run(["readelf", "--version-info", *top.glob("bin/*"),
                               *top.glob("lib/**/*")], capture_output=True, text=True).stdout
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", versions))) <= 28
    assert 3 == run_tests(
        guest, KERNELS["64k"] + ["--shift", "2"],
        ["test_crash.py::test_case[crash/segv.c-shared]",
         "test_watchdog.py::test_case[hang/wait_chain.c-False]",
         "aarch64/test_processor.py::test_signed_stack_in_a_report_and_in_cores"], prefix=top)
