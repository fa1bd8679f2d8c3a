"""atpview on real jobs: crashed, stripped, running and held."""

import re
import shutil
import subprocess

from jobs import lammps, line_of, mpirun
from machines import read, wait_for
from test_viewer import at, view

STEERED = "programs/steered.c"


def place(mark):
    return "{}:{}".format(*line_of(STEERED, mark))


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
    at(terminal, "SIGSEGV", "has no debug information", "\n─ Details ─")
    at(terminal.enter("/verlet::run"), "LAMMPS_NS::Verlet::run", "Module  liblammps.so")
