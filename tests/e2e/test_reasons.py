"""A failure keeps the reason that a runtime, the loader, MPI or the program gave for it."""

import os
import re

import pytest

from jobs import Launcher, line_of, mpirun
from machines import ranks, wait_for

FORTRAN, ENDINGS = "programs/errors/runtime.f90", "programs/errors/endings.c"
HARDENED = ["-D_FORTIFY_SOURCE=2", "-D_GLIBCXX_ASSERTIONS", "-fstack-protector-all"]
LAZY = "-Wl,--unresolved-symbols=ignore-all,-z,lazy,--export-dynamic-symbol=absent"


def only_failure(machine):
    (failure,) = machine.report()["failures"]
    return failure


@pytest.mark.parametrize("way, message, is_cause", [
    ("assertion", r"runtime: .*runtime.cpp:\d+: .*Assertion `many < 2' failed\.", False),
    ("double_free", r"free\(\): double free detected.*", True),
    ("smash", r"\*\*\* stack smashing detected.*", True),
    ("fortify", r"\*\*\* buffer overflow detected.*", True),
    ("bounds", r".*Assertion '__n < this->size\(\)' failed\.", True),
    ("terminate", "terminate called without an active exception", True),
    ("unflushed", "Error: no grid in input.dat", False),
    ("unsynchronized", "the mesh is inside out", False),
    ("handled", "step 5000", False),
])
def test_c_and_cxx(host, build, way, message, is_cause):
    program = build("programs/errors/runtime.cpp", *HARDENED, compiler="g++")
    plain = host.run(program, way, status=None)
    job = host.run("atp-run", program, way, status=plain.wait())
    assert job.out == plain.out and job.err.startswith(plain.err + "ATP: ")
    failure = only_failure(host)
    assert re.fullmatch(message, failure["message"])
    assert (failure["cause"] == failure["message"]) == is_cause


@pytest.mark.parametrize("way, status, message", [
    ("open", 2, "Fortran runtime error: Cannot open file 'absent.dat': No such file"),
    ("bounds", 2, "Fortran runtime error: Index '6' of dimension 1 of array 'cells' above upper"),
    ("allocate", 1, "bytes: Cannot allocate memory"),
    ("stop", 1, "ERROR STOP negative density"),
    ("print", 3, "the grid is too coarse"),
])
def test_fortran(host, build, way, status, message):
    host.run("atp-run", "mpirun", "-np", 1, build(FORTRAN, "-O0", "-fcheck=bounds"), way,
             status=status)
    report = host.report()
    assert message in only_failure(host)["message"] and message in " ".join(report.summary.split())
    assert (message in report.text) == (way != "print")
    assert report.at(*line_of(FORTRAN, way)) == {0}


def run_ending(host, build, launcher, way, *options):
    launcher = Launcher(launcher)
    program = build(ENDINGS, "-O0", LAZY, compiler=launcher.compiler)
    return host.run("atp-run", *options, launcher.command(host)[0], "-n", 2, program, way,
                    status=None)


@pytest.mark.parametrize("launcher", ["openmpi", "openmpi5", "mpich"])
@pytest.mark.parametrize("way, deed", [("before", "MPI_Comm_rank before MPI_Init"),
                                       ("after", "MPI_Barrier after MPI_Finalize")])
def test_call_while_mpi_is_not_running(host, build, launcher, way, deed):
    assert run_ending(host, build, launcher, way).wait() != 0
    report = host.report()
    assert report["trigger"] == "abort"
    assert "called {} in main at {}:{}.".format(deed, *line_of(ENDINGS, way)) in report.text


@pytest.mark.parametrize("launcher", ["openmpi", "mpich"])
def test_function_that_is_missing_when_it_is_called(host, build, launcher):
    job = run_ending(host, build, launcher, "symbol")
    assert job.wait() != 0 and re.search("endings: symbol lookup error: .*: absent\n", job.err)
    report = host.report()
    assert report.suspects == {1} and "SIGKILL" not in report.summary
    # A later loader gives ATP no chance to see more than the status.
    if os.confstr("CS_GNU_LIBC_VERSION") < "glibc 2.37":
        assert "undefined symbol: absent" in report.text
        assert report.at(*line_of(ENDINGS, "symbol")) == {1}


def test_exit_by_system_call_is_not_taken_for_a_kill(host, build):
    assert run_ending(host, build, "openmpi", "system_call").wait() == 127
    report = host.report()
    assert re.match("Rank 1 (exited with status 127|vanished: ATP could not see its exit status)",
                    report.text)
    assert "SIGKILL" not in report.summary and only_failure(host)["message"] == "leaving"


def test_status_after_the_first_host_has_ended(cluster, build):
    machine = cluster(hosts=2)
    job = machine.start("atp-run", "--report-status", *mpirun(machine, 4),
                        build(ENDINGS, "-O0", LAZY), "status", "go")
    job.until("finalized")
    wait_for(lambda: len(machine.processes("atp-agent")) == 1, "the first host's agent to end")
    machine.go()
    assert job.wait() == 3
    assert machine.report().text == (
        "Rank 3 exited with status 3 after MPI_Finalize in main at {}:{}.".format(
            *line_of(ENDINGS, "status")))
    assert only_failure(machine)["message"] == "Error: no convergence"


def test_status_0_is_not_reported(host, build):
    assert run_ending(host, build, "openmpi", "none", "--report-status").wait() == 0
    assert not host.reports()


@pytest.mark.parametrize("older, reason", [
    (None, "libflux.so was not found"),
    ("void other(void) {}", "undefined symbol: absent"),
], ids=["library", "symbol"])
def test_library_that_one_host_lacks(cluster, build, older, reason):
    machine = cluster(hosts=2)
    for name, code in ("n1", "void absent(void) {}"), ("n2", older):
        (machine.work / name).mkdir()
        if code:
            (machine.work / "flux.c").write_text(code)
            machine.run("gcc", "-shared", "-fPIC", "flux.c", "-o", f"{name}/libflux.so")
    program = build(ENDINGS, f"-L{machine.work}/n1", "-lflux", "-Wl,-z,now")
    contexts = [["-H", f"{name}:2", "-np", 2, "-x", f"LD_LIBRARY_PATH={machine.work / name}",
                 program, "none"] for name in ("n1", "n2")]
    job = machine.run("atp-run", "mpirun", *contexts[0], ":", *contexts[1], status=127)
    report = machine.report()
    assert re.match(rf"Ranks? [23-]+ could not be loaded on n2: {reason}", report.text)
    assert "ATP: " in job.err and ranks(report["nodes"][0]["ranks"]) <= {0, 1}
