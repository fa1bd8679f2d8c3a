"""atpview and atp-gdb on a job that has left only core files: the kernel's, gcore's or ATP's."""

import os
import shutil
from pathlib import Path

import pytest

from jobs import line_of, mpirun
from machines import TESTS, Report, ranks, read
from terminal import Terminal

SEGV, STALL = "cases/crash/segv.c", "programs/values/stall.c"
KINDS = "programs/values/kinds"
WITH_CORES = ["sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh"]

needs_kernel_cores = pytest.mark.skipif(
    set(read("/proc/sys/kernel/core_pattern")) & set("|/@"),
    reason="the kernel does not write cores into the working directory")


def merged(machine, *cores, **env):
    return Report(None, machine.run("atpview", "--format=json", *cores, **env).out)


def values(variables):
    return {variable["name"]: variable["value"] for variable in reversed(variables)}


def kernel_core(machine, *command, name, status=139, rank=None):
    """Runs a command in a directory of its own, and gives the core that it leaves a name."""
    place = machine.work / f"{name}.run"
    place.mkdir()
    env = {} if rank is None else {"PMI_RANK": rank, "PMI_SIZE": 4}
    machine.run("env", "-C", place, *WITH_CORES, *command, status=status, **env)
    (core,) = place.glob("core*")
    return core.rename(machine.work / name)


def stacks(report):
    """Each rank's lead stack, without what lies inside MPI."""
    return {process["rank"]: [(node["function"], node["line"])
                              for node in report.path(process["threads"][0][1])
                              if node.get("file", "").startswith(str(TESTS))]
            for process in report["processes"]}


def test_atps_own_cores_give_the_tree_of_its_report(cluster, build):
    machine = cluster()
    machine.run(*WITH_CORES, "atp-run", *mpirun(machine), build(SEGV), status=139,
                ATP_MAX_ANALYSIS_TIME=600)
    stored = machine.report()
    cores = [machine.output / stored.directory.name / path.name
             for path in stored.directory.glob("core.*")]
    report = merged(machine, *cores)
    assert report["job"]["id"] == stored["job"]["id"] and report["job"]["size"] == 6
    assert stacks(report) == {rank: stacks(stored)[rank] for rank in (0, 4)}
    assert report.text == stored.text and ranks(report["missing"]) == {1, 2, 3, 5}
    assert values(report["failures"][0]["variables"]) == values(stored["failures"][0]["variables"])
    assert report["signature"] == stored["signature"]
    assert report["job"]["arguments"] == stored["job"]["arguments"]
    assert "without --list" in machine.run("atpview", "--list", *cores, status=1).err
    assert "No core file from ranks 1-3,5." in machine.run("atpview", *cores).out

    both = machine.run("atp-gdb", "--batch", "-ex", "frame", *cores)
    assert "Opening the cores of ranks 0,4." in both.err
    assert "cells[index] = value;" in both.out and "MPI_Barrier(" in both.out
    refused = machine.run("atp-gdb", "--batch", "--ranks=1", *cores, status=1)
    assert "rank 1: no core file was given for it" in refused.err

    terminal = Terminal(machine, 140, 40).run("atpview", *cores)
    terminal.until("2 cores", "Rank 4 (pid ", "Values  cells = NULL")
    terminal.press("g").until("(gdb)", "cells[index] = value;")


@needs_kernel_cores
@pytest.mark.parametrize("compiler, launcher", [("mpicc", "mpirun"),
                                                ("mpicc.mpich", "mpiexec.mpich")])
def test_the_kernels_core_of_a_job_without_atp(cluster, build, compiler, launcher):
    """Open MPI's handler has raised the signal again, so the fault is further down the stack.
    Under MPICH, UCX's handler has done so on a stack of its own."""
    machine = cluster(hosts=1)
    machine.run(*WITH_CORES, launcher, "-np", 6, build(SEGV, compiler=compiler), status=None)
    (core,) = machine.work.glob("core*")
    report = merged(machine, core)
    (failure,) = report["failures"]
    assert (failure["ranks"], failure["signal"], report["job"]["size"]) == ("4", "SIGSEGV", 6)
    assert report.failing_functions()[-1] == "set_cell"
    assert "unmapped address 0x" in failure["cause"]
    assert values(failure["variables"])["cells"] == "NULL"
    assert "cells[index] = value;" in machine.run("atp-gdb", "--batch", "-ex", "frame", core).out


def test_gcores_of_a_hang(cluster, build):
    """The files' names say nothing of the ranks, and come in another order."""
    machine = cluster(hosts=1)
    job = machine.start(*mpirun(machine, 2), build(STALL)).until("ready", 2)
    machine.let_all_run()
    pids = machine.processes("stall")
    refused = machine.run("atp-dump", "--hang", "--cores=all", job.pid, status=1)
    assert "name its ranks" in refused.err
    for name, pid in zip(("core.b", "core.a"), pids):
        machine.run("gdb", "-batch", "-nx", "--readnever", "-p", pid, "-ex", f"gcore {name}")
    machine.kill("TERM", job.pid)
    job.wait()
    report = merged(machine, "core.a", "core.b")
    assert report["trigger"] == "request" and not report["failures"] and not report["notes"]
    assert report.at(*line_of(STALL, "WAITS")) == {0}
    assert report.at(*line_of(STALL, "SLEEPS")) == {1}
    assert {process["pid"] for process in report["processes"]} == set(pids)
    sleeper = values(report["values"][1]["variables"])
    assert (sleeper["block"], sleeper["cells"]) == ("101", "101")
    assert "values" not in merged(machine, "core.a", "core.b", ATP_VALUES=0)


@needs_kernel_cores
def test_a_core_has_the_values_of_a_report(host, build):
    """Among them are a vector register, and strings that only the binary holds. gfortran's handler
    has raised the signal again, and had not asked for a siginfo."""
    for compiler, language in ("gcc", "c"), ("gfortran", "f90"):
        program = build(f"{KINDS}.{language}", "-O2", compiler=compiler)
        (failure,) = merged(host, kernel_core(host, program, name=language))["failures"]
        host.run("atp-run", program, status=139, ATP_MAX_ANALYSIS_TIME=600)
        live = Report(max(host.reports(), key=os.path.getmtime))["failures"][0]
        assert live["cause"].endswith(failure["cause"].partition("unmapped")[2])
        assert {name: value for name, value in values(failure["variables"]).items()
                if "0x" not in value} == {name: value for name, value
                                          in values(live["variables"]).items() if "0x" not in value}
        assert values(failure["variables"])["title"] == '"first run"'
    private = kernel_core(host, "env", "ATP_VALUES=0", program, name="private")
    assert "variables" not in merged(host, private)["failures"][0]


@needs_kernel_cores
def test_cores_that_are_cut_short_or_do_not_belong(host, build):
    program = build(f"{KINDS}.c", "-O2", compiler="gcc")
    old = kernel_core(host, program, name="core.old", rank=2)
    os.utime(old, (1, 1))
    whole, cut = (kernel_core(host, program, name=f"core.{rank}", rank=rank) for rank in (2, 3))
    stranger = kernel_core(host, program, name="core.stranger")
    os.truncate(cut, cut.stat().st_size // 2)
    (host.work / "core.empty").touch()
    (host.work / "core.head").write_bytes(whole.read_bytes()[:200])
    report = merged(host, old, whole, cut, stranger, "core.empty", "core.head")
    assert [Path(process["core"]).name for process in report["processes"]] == ["core.3", "core.2"]
    assert [name for name, _ in stacks(report)[2]][-1] == "store_cell"
    assert len(stacks(report)[2]) == 5
    assert [name for name, _ in stacks(report)[0]] == ["store_cell"]
    assert report.within("[truncated]") == {0}
    notes = "\n".join(report["notes"])
    for expected in ("2 of 6 files were left out: core.empty is empty.", "core.3 is cut short",
                     "core.3 is shown as rank 0, but may be", "core.stranger is not of the job",
                     "core.old is left out, since the same rank has a newer core"):
        assert expected in notes
    for command in "atpview", "atp-gdb":
        assert "core.head is cut short" in host.run(command, "core.head", status=1).err


@needs_kernel_cores
def test_a_program_that_no_longer_matches(host, build):
    ran, program = build(f"{KINDS}.c", "-O0", compiler="gcc"), host.work / "bin" / "kinds"
    program.parent.mkdir()
    shutil.copy(ran, program)
    core = kernel_core(host, program, name="core")
    shutil.copy(build(f"{KINDS}.c", "-O2", compiler="gcc"), program)
    text = host.run("atpview", core).out
    assert f"{program} has been rebuilt" in " ".join(text.split())
    assert text.count("kinds+0x") >= 4 and "store_cell" not in text and "-g" not in text
    assert "has been rebuilt" in host.run("atp-gdb", "--batch", core, status=None).err
    program.unlink()
    assert f"{program} is gone" in merged(host, core)["notes"][0]
    for options in ["--debug-dir", ran.parent], []:
        if not options:
            shutil.copy(ran, host.work)
        found = host.run("atpview", *options, core)
        assert "cells = NULL, i = 4712" in found.out and "is gone" not in found.out
        assert found.err == ""


@needs_kernel_cores
def test_an_assertion_and_a_core_that_was_asked_for(cluster, build):
    machine = cluster(hosts=1)
    failed = kernel_core(machine, "mpiexec.mpich", "-np", 1,
                         build("cases/crash/all_ranks_assert.c", compiler="mpicc.mpich"),
                         name="failed", status=None)
    assert "Assertion `" in merged(machine, failed)["failures"][0]["cause"]
    asked = kernel_core(machine, "sh", "-c", "env kill -ABRT $$; sleep 100", name="asked",
                        status=134)
    report = merged(machine, asked)
    assert not report["failures"] and "dumped by sending SIGABRT" in report["notes"][0]


@needs_kernel_cores
def test_open_mpis_handler_does_not_hide_who_sent_sigabrt(cluster, build):
    machine = cluster(hosts=1)
    failed = kernel_core(machine, "mpirun", "-np", 1, build("programs/errors/wrappers.c"),
                         "require", name="failed", status=134)
    assert merged(machine, failed).text.endswith('require was given "the density is negative".')
    job = machine.start(*WITH_CORES, "mpirun", "-np", 1, build("cases/hang/send_ring.c"))
    job.until("ready")
    machine.kill("ABRT", *machine.processes("send_ring"))
    job.wait()
    report = merged(machine, *machine.work.glob("core*"))
    assert not report["failures"] and "dumped by sending SIGABRT" in report["notes"][0]


@needs_kernel_cores
def test_pythons_frames(host):
    script = host.work / "crash.py"
    script.write_text("import ctypes\n\ndef peek():\n    ctypes.string_at(8)\n\npeek()\n")
    report = merged(host, kernel_core(host, "/usr/bin/python3", script, name="core"))
    assert report.at("crash.py", 4) == report.at("crash.py", 6) == {0}
