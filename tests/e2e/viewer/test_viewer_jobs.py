"""atpview on real jobs: crashed, stripped, running and held."""

import re
import shutil
import subprocess
from pathlib import Path

from jobs import lammps, line_of, mpirun
from machines import read, wait_for
from test_viewer import at, view

REMOTE_CONTROL = "programs/remote_control.c"


def place(mark):
    return "{}:{}".format(*line_of(REMOTE_CONTROL, mark))


def test_every_format_of_a_real_crash(cluster, build):
    machine = cluster()
    machine.run("atp-run", *mpirun(machine), build("cases/crash/segv.c"), status=139)
    stored = machine.output / machine.report().directory.name
    for options, name in [([], "report.txt"), (["--format=json"], "report.json"),
                          (["--format=dot"], "atpMergedBT_line.dot"),
                          (["--format=dot", "--functions"], "atpMergedBT.dot")]:
        assert machine.run("atpview", *options).out == read(stored / name)
    for report in (stored, stored / "atpMergedBT_line.dot"):
        assert machine.run("atpview", "--format=folded", "--functions", report).out == (
            "main;solve_step;apply_boundary;set_cell 1\nmain;MPI_Barrier 5\n")
    assert "[2-3]  main  segv.c:36" in machine.run("atpview", "--ranks=n2").out
    terminal = view(machine, machine.report()["job"]["id"], size=(100, 24), hint="the last report")
    at(terminal, "set_cell  segv.c:14   SIGSEGV", ">14     cells[index] = value;", "4 on n3, pid")


def test_a_stripped_program_is_resolved_later(host, build):
    program, symbols = host.work / "segv", host.work / "symbols"
    symbols.mkdir()
    shutil.copy(build("cases/crash/segv.c"), program)
    subprocess.run(["objcopy", "--only-keep-debug", program, host.work / "kept"], check=True)
    subprocess.run(["strip", program], check=True)
    host.run("atp-run", "mpirun", "--oversubscribe", "-np", 6, program, status=139)
    program.unlink()
    shutil.copy(build("cases/crash/segv.c", "-O1"), symbols / "segv")
    with_another_build = host.run("atpview", "--debug-dir", symbols)
    assert "segv.c" not in with_another_build.out and "segv+0x" in with_another_build.out
    assert "resolved no frame" in with_another_build.err
    shutil.move(host.work / "kept", symbols)
    at(view(host, "--debug-dir", symbols), "set_cell  segv.c:14   SIGSEGV  (inlined)",
       "└ solve_step  segv.c:23", "wait in MPI_Barrier at segv.c:36", without=["debug information"])


def test_lammps_without_sources(host):
    job = host.start("atp-run", "mpirun", "--oversubscribe", "-np", 2, *lammps(host, 10**6))
    wait_for(lambda: re.search(r"(?m)^ +50 ", read(host.work / "log.lammps")), "LAMMPS to run")
    host.kill("SEGV", host.processes("lmp")[0])
    job.wait()
    terminal = view(host)
    at(terminal, "SIGSEGV", "install its debug package", "\n─ Details ─")
    at(terminal.enter("/verlet::run"), "LAMMPS_NS::Verlet::run", "Module  liblammps.so")


def start_steered(machine, build, *options):
    job = machine.start("atp-run", *options, *mpirun(machine), build(REMOTE_CONTROL), "order")
    return job.until(" pid ", count=6)


def print_in_gdb(terminal, variable):
    """Presses g, and comes back."""
    terminal.press("g").until("(gdb)", without=["q quit"])
    screen = terminal.enter(f"print {variable}").until("$1 = ")
    terminal.enter("quit").until("q quit")
    return screen


def test_gdb_on_a_crash_held_on_another_host(cluster, build):
    machine = cluster()
    job = start_steered(machine, build, "--hold-time=5m")
    (machine.work / "order").write_text("crash 4\n")
    job.until("atp-gdb")
    terminal = view(machine, size=(100, 40))
    before = at(terminal, f"main  {place('crash')}   SIGSEGV", "4 on n3", "L lines")
    assert "$1 = 11" in print_in_gdb(terminal, "step")
    terminal.wait(lambda screen: screen == before, "the viewer as it was")
    assert job.running


def test_a_live_job(cluster, build):
    machine = cluster()
    job = start_steered(machine, build)
    machine.kill("STOP", job.rank_pid(3))
    terminal = view(machine, job.pid, size=(120, 40))
    terminal.until("live ", "r snapshot", f"main  {place('await')}")
    terminal.enter("#3").until("3 on n2", "State   stopped")
    (machine.work / "order").write_text("announce\n")
    job.until("going on", 5)
    machine.let_all_run()
    folded = machine.run("atpview", "--live", "--format=folded").out
    assert f"({place('barrier')});MPI_Barrier 5" in folded
    terminal.press("r").until("ranks 0-2,4-5 moved and rank 3 did not", "3 on n2")
    at(terminal.press("d"), "still in ", f"-> MPI_Barrier at {place('barrier')}")
    at(terminal.press("Enter").enter("#5").press("k"), f"main  {place('barrier')}", "5 on n3")
    assert "$1 = 5" in print_in_gdb(terminal, "rank")
    assert not machine.reports() and not list(Path(machine.env["TMPDIR"]).glob(".atpview*"))

    machine.kill("CONT", job.rank_pid(3))
    assert job.wait() == 0
    at(terminal.press("r"), f"main  {place('barrier')}", "no new snapshot")


def test_gdb_on_a_job_that_is_gone(cluster, build):
    machine = cluster()
    machine.run("atp-run", *mpirun(machine), build("cases/crash/segv.c"), status=139)
    terminal = view(machine).press("g")
    assert "core" in terminal.until("atp-gdb: ", "Press Enter to return")
    at(terminal.press("Enter"), "set_cell", "q quit")
