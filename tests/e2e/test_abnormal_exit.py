"""Deaths without a signal, other people's handlers, and languages."""

import os
import shutil

import pytest

from jobs import Case, await_stall, line_of, mpirun, snapshot, waiting
from machines import TESTS, wait_for

ENDINGS = "programs/exit_paths.c"
WORDS = {
    "early_exit.c": "Rank 0 exited with status 1 before MPI_Finalize in ",
    "fortran_fpe.f90": "floating-point divide by zero",
    "fortran_stop.f90": "in stability::check_courant at fortran_stop.f90:",
    "mpi_abort.c": "Rank 3 called MPI_Abort with code 42 in ",
    "openmp_overflow.c": "stack overflow in a thread",
    "own_handler.c": "write to unmapped address",
    "sigbus_mmap.c": "past the end of mapped file",
    "sigkill.c": "out-of-memory killer",
    "truncated_receive.c": "MPI_ERR_TRUNCATE",
    "uncaught_exception.cpp": "uncaught exception std::",
}


@pytest.mark.parametrize("name", Case.names("death"))
def test_case(cluster, build, name):
    machine, case = cluster(), Case(name)
    job = machine.run("atp-run", *mpirun(machine), *case.command(build),
                      status=int(case.header["status"]))
    machine.assert_tidy()
    case.check_failure(machine.report())
    assert WORDS[name.partition("/")[2]] in " ".join((job.err + machine.report().summary).split())
    assert case.header.get("output", "") in job.out + job.err


@pytest.mark.parametrize("way, status, place", [("abort", 3, "abort"), ("exit", 4, "exit"),
                                                ("_exit", 5, "bare exit"), ("return", 6, None)])
def test_summary_of_a_deliberate_end_is_short(host, build, way, status, place):
    job = host.run("atp-run", "mpirun", "-np", 3, build(ENDINGS), way, status=status)
    lines = job.err[job.err.index("ATP:"):].splitlines()
    deed = "called MPI_Abort with code 3" if way == "abort" else \
        f"exited with status {status} before MPI_Finalize"
    where = " in main at {}:{}".format(*line_of(ENDINGS, place)) if place else ""
    said = [f"Rank 1 {deed}{where}.", *[f'  rank = 1, way = "{way}"'] * bool(place)]
    assert lines[1:1 + len(said)] == said and lines[1 + len(said)].startswith("Explore it with")
    assert "cannot open input.dat" in job.out


def test_all_ranks_aborting_give_one_report(cluster, build):
    machine = cluster()
    job = machine.run("atp-run", *mpirun(machine), build(ENDINGS), "all_abort", status=3)
    assert job.err.count("ATP:") == 1 and machine.report()["trigger"] == "abort"


@pytest.mark.parametrize("way, status, ignored", [("after_finalize", 1, "none"),
                                                  ("at_exit", 0, "none"),
                                                  ("abort", 3, "abort,exit"), ("exit", 4, "exit")])
def test_no_incident(cluster, build, way, status, ignored):
    machine = cluster()
    job = machine.run("atp-run", f"--ignore={ignored}", *mpirun(machine), build(ENDINGS), way,
                      status=status)
    machine.assert_tidy()
    assert "ATP" not in job.err and not machine.reports()


def test_records_and_memory_outlive_sigkill(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one")
    await_stall(machine)
    assert 4 in snapshot(machine).within("MPI_Barrier")
    machine.kill("KILL", job.rank_pid(4))
    assert job.wait() == 137
    machine.assert_tidy()
    report = machine.report()
    (failure,) = report["failures"]
    assert failure["ranks"] == "4" and report.process(4)["vm_rss_kb"] > 1000
    assert "it was in MPI_Barrier at {}:{}".format(*line_of("programs/waits.c", "barrier")) \
        in failure["cause"]


@pytest.mark.parametrize("when, way, status", [
    ("before", "raises", 139), ("after", "raises", 139), ("after", "returns", 139),
    ("before", "exits", 7), ("after", "aborts", 9), ("after", "deadlocks", 139)])
def test_own_handler(host, build, when, way, status):
    job = host.run("atp-run", "mpirun", "-np", 2, build("programs/handlers.c"), when, way,
                   status=status)
    report = host.report()
    assert report["trigger"] == "crash" and "handled" in job.err
    assert report.at(*line_of("programs/handlers.c", "fault")) == report.suspects == {1}
    assert report["failures"][0]["cause"] == "write to unmapped address 0x0"


def test_handler_of_ucx(host, build):
    (host.work / "order").write_text("crash 1\n")
    job = host.run("atp-run", "mpiexec.mpich", "-n", 2,
                   build("programs/remote_control.c", compiler="mpicc.mpich"), "order", status=11)
    assert "Caught signal 11" in job.err
    assert host.report().at(*line_of("programs/remote_control.c", "crash")) == {1}


def test_python_faulthandler(host):
    script = ("from mpi4py import MPI; import ctypes\n"
              "if MPI.COMM_WORLD.rank: ctypes.string_at(0)\nMPI.COMM_WORLD.Barrier()")
    job = host.run("atp-run", "mpirun", "-np", 2, "/usr/bin/python3", "-Xfaulthandler", "-c",
                   script, status=139)
    assert "Fatal Python error: Segmentation fault" in job.err
    assert host.report().suspects == {1}
    assert host.report()["failures"][0]["cause"] == "read of unmapped address 0x0"


def test_jvm_runs_normally(host):
    job = host.run("atp-run", "java", "-XX:-OmitStackTraceInFastThrow",
                   TESTS / "programs/Faults.java")
    assert (job.out, job.err, host.reports()) == ("caught 5000\n", "", [])


def test_address_sanitizer_gives_its_own_report(host, build):
    program = build("programs/faults.c", "-D_GNU_SOURCE", "-fsanitize=address", compiler="gcc")
    job = host.run("atp-run", program, "write_null", status=1)
    assert "ERROR: AddressSanitizer: SEGV" in job.err


def test_program_replaced_while_it_runs(host, build):
    """The code is in a library, and the user has no right to the kernel's link to a deleted one."""
    library = shutil.copy(build("programs/remote_control.c", "-shared", "-fPIC"),
                          host.work / "libapp.so")
    host.run("mpicc", library, "-o", "app")
    job = host.start(*host.as_user(), "atp-run", "mpirun", "-np", 2, "./app", "order")
    job.until("pid", 2)
    (agent,) = host.processes("atp-agent")
    wait_for(lambda: "libapp.so" in (host.proc / str(agent) / "maps").read_text(), "the agent")
    for name in "app", "libapp.so":
        os.replace(shutil.copy("/bin/true", host.work / "new"), host.work / name)
    (host.work / "order").write_text("crash 1\n")
    assert job.wait() == 139
    assert host.report().at(*line_of("programs/remote_control.c", "crash")) == {1}
