"""The arguments and locals in reports: against gdb, in the summary, and for a hang's suspects."""

import json
import re

import pytest

from jobs import await_stall, line_of, mpirun, snapshot
from machines import TESTS, ranks

OPTIMIZED_OUT = "<optimized out>"
STALL = "programs/values/stall.c"
# What the failing line names must come out so, however the program was built.
ON_LINE = {
    "c": {"cells": "NULL", "i": "4712", "scaled": "0.15000000223517418"},
    "cpp": {"cells": "NULL", "index": "17",
            "weights": "vector[8] {0.5, 0.5, 0.5, 0.5, 0.5, 0.5, ...}"},
    "f90": {"grid": "array(0:9,-1:3)", "halo": "<not associated>", "n": "3", "i": "24",
            "title": '"first run"'},
}
# gdb lists no members, and takes an optional argument that is absent for one at address 0.
UNLIKE_GDB = {"cpp": {"cells": "NULL"}, "f90": {"absent": "<not present>"}}


@pytest.fixture
def cluster(cluster):
    """Values get a share of the analysis time, which must suffice on a loaded machine."""
    def start(**options):
        machine = cluster(**options)
        machine.env["ATP_MAX_ANALYSIS_TIME"] = "600"
        return machine
    return start


def crash(host, program, *arguments, **env):
    job = host.run("sh", "-c", 'ulimit -c unlimited; exec atp-run "$@"', "sh", program, *arguments,
                   status=139, **env)
    return job, host.report()


def by_place(report, variables):
    return {(report["nodes"][variable["node"]]["line"], variable["name"]): variable["value"]
            for variable in variables}


def values_of(report, rank):
    (entry,) = [entry for entry in report["values"] if entry["rank"] == rank]
    return by_place(report, entry["variables"])


def by_gdb(host, program, core):
    """gfortran's own main, which starts the program, is left out."""
    out = host.run("gdb", "-batch", "-nx", "-iex", "set auto-load off",
                   "-iex", "set debug-file-directory /nonexistent",
                   "-x", TESTS / "e2e/lib/gdb_values.py", program, core).out
    return {(frame["line"], name): value for frame in json.loads(out.partition("VALUES")[2])
            for name, value in frame["variables"].items()
            if "kinds" in frame["file"] and not (frame["file"].endswith("90") and "arg" in name)}


def plain(value):
    """A structure of which nothing is left may be written with its members or without."""
    return OPTIMIZED_OUT if re.fullmatch(rf"{{(\w+ = {OPTIMIZED_OUT}(, )?)+}}", value) else value


@pytest.mark.parametrize("compiler, language, flags, least", [
    ("gcc", "c", "-O0", 38), ("gcc", "c", "-O2", 30),
    ("clang", "c", "-O0", 38), ("clang", "c", "-O2", 28),
    ("g++", "cpp", "-O0", 17), ("g++", "cpp", "-O2", 11),
    ("clang++", "cpp", "-O0 -fstandalone-debug", 14), ("clang++", "cpp", "-O2", 11),
    ("gfortran", "f90", "-O0", 15), ("gfortran", "f90", "-O2", 13),
    ("gcc", "c", "-O0 -gsplit-dwarf", 38), ("gcc", "c", "-O2 -gdwarf-4", 30),
    ("gfortran", "f90", "-O0 -gdwarf-4", 15),
    pytest.param("gcc", "c", "-O2 -flto", 30, marks=pytest.mark.slow),
])
def test_values_are_those_of_gdb(host, build, compiler, language, flags, least):
    program = build(f"programs/values/kinds.{language}", *flags.split(), compiler=compiler)
    _, report = crash(host, program)
    variables = report["failures"][0]["variables"]
    named = {variable["name"]: variable["value"] for variable in variables if "on_line" in variable}
    assert named.items() >= ON_LINE[language].items()

    ours = {place: plain(value) for place, value in by_place(report, variables).items()
            if UNLIKE_GDB.get(language, {}).get(place[1]) != value}
    (core,) = (host.output / report.directory.name / path.name
               for path in report.directory.glob("core.*"))
    theirs = {place: plain(value) for place, value
              in by_gdb(host, program, core).items()
              if place[1] != "absent"}
    if (compiler, flags) == ("clang", "-O2"):
        # Clang leaves these in registers that calls overwrite. gdb prints those: 4712 for argc.
        theirs |= {place: OPTIMIZED_OUT for place in theirs if place[1] in ("argc", "range")}
    assert ours == theirs
    assert sum(not value.startswith("<") for value in ours.values()) >= least


def test_the_summary_shows_the_failing_lines_values(host, build):
    job, report = crash(host, build("programs/values/kinds.c", "-O2", compiler="gcc"))
    lines = "cells[i] = scaled; // FAILS\n  cells = NULL, i = 4712, scaled = 0.15000000223517418\n"
    assert lines in job.err and lines in report.summary
    assert "\x1b" not in (report.directory / "report.json").read_text()
    arguments = {variable["name"] for variable in report["failures"][0]["variables"]
                 if variable.get("argument") and variable["node"] == report["failures"][0]["node"]}
    assert arguments == {"cells", "i", "value", "weight"}


def test_a_setting_keeps_values_out(host, build):
    job, report = crash(host, build("programs/values/kinds.c", "-O2", compiler="gcc"), ATP_VALUES=0)
    assert "cells[i] = scaled" in job.err and "i = 4712" not in job.err
    stored = (report.directory / "report.json").read_text()
    assert "variables" not in stored and "first run" not in stored


def test_an_argument_that_was_not_stored_yet_is_not_guessed(host, build):
    program = build("programs/values/kinds.c", "-O0", compiler="gcc")
    host.run("sh", "-c", f"ulimit -s 1024; exec atp-run {program} two arguments", status=139)
    report = host.report()
    depths = [variable["value"] for variable in report["failures"][0]["variables"]
              if variable["name"] == "depth"]
    assert depths[0] == "<not set yet>" and 200 < int(depths[1]) < 256


def test_a_sleeping_suspect_on_another_host(cluster, build):
    """Its arguments are in registers, which /proc does not show."""
    machine = cluster(hosts=2)
    program = build(STALL)
    job = machine.start("atp-run", "mpirun", "-H", "n1:1,n2:3", "-np", 4, program)
    job.until("ready", 4)
    await_stall(machine)
    report = snapshot(machine)
    sleeps, waits = (line_of(STALL, mark)[1] for mark in ("SLEEPS", "WAITS"))
    assert report.suspects == {1}
    assert [entry["rank"] for entry in report["values"]] == [0, 1]
    assert values_of(report, 1)[sleeps, "block"] == "101"
    assert values_of(report, 1)[sleeps, "path"] == f'"{str(program)[1:]}"'
    assert values_of(report, 0)[waits, "cells"] == "100"
    assert "values" not in json.loads(machine.run("atp-dump", "--hang", "--json", ATP_VALUES=0).out)
    summary = machine.run("atp-dump", "--hang")
    assert f"Values of rank 1 at stall.c:{sleeps}: block = 101\n" in summary.out + summary.err


def test_a_computing_suspect_of_a_job_without_atp(cluster, build):
    """Its residual is in a vector register."""
    machine = cluster(hosts=1)
    machine.start(*mpirun(machine, 2), build(STALL), "compute").until("ready", 2)
    machine.let_all_run()
    report = snapshot(machine)
    assert ranks(report["verdict"]["suspects"]) == {1}
    found = {name: value for (_, name), value in values_of(report, 1).items()}
    assert (found["residual"], found["limit"], found["cells"]) == ("101.5", "2", "101")
    assert "values" not in json.loads(machine.run("atp-dump", "--hang", "--json", ATP_VALUES=0).out)
