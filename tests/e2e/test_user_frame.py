"""A verdict names the user's own line, past libraries and their error functions."""

import json
import re
import shutil
import subprocess

import pytest

from jobs import line_of
from machines import Cluster, Report
from terminal import Terminal

VECTORS, CALLER = "programs/errors/vectors.c", "programs/errors/caller.c"
WRAPPERS = "programs/errors/wrappers.c"
LAMMPS_START = """units lj
lattice fcc 0.8
region box block 0 {size} 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 {seed}
pair_style lj/cut 2.5
fix 1 all nve
"""
# The function that notices each mistake.
LAMMPS_MISTAKES = {
    "Input::file": "minimise {seed}",
    "Input::include": "include absent.{seed}",
    "Pair::init": "run {seed}",
    "Thermo::lost_check": "pair_coeff 1 1 1 1\ntimestep 0.5\nthermo 1\nrun 100",
    "Domain::pbc": "pair_coeff 1 1 1 1\ntimestep 1e308\nrun 100",
}


@pytest.fixture
def caller(host, build):
    """A program whose library is installed under another prefix, and stripped."""
    library = host.work / "site" / "lib" / "libgrid.so"
    library.parent.mkdir(parents=True)
    (host.work / "symbols").mkdir()
    shutil.copy(build("programs/errors/grid.c", "-shared", "-fPIC", compiler="gcc"), library)
    host.run("objcopy", "--only-keep-debug", library, "symbols/libgrid.debug")
    host.run("strip", library)
    return build(CALLER, "-O0", str(library), compiler="gcc")


def test_viewer_and_gdb_open_at_the_users_line(host, caller):
    job = host.start("atp-run", "--hold-time=1", caller, "resize").until("The job is held")
    place = "{}:{}".format(*line_of(CALLER, "resize"))
    assert host.report().text == (f"Rank 0 died of SIGABRT in grid_resize, called from shrink at "
                                  f"{place}, through grid_fatal.")
    assert host.report()["failures"][0]["message"] == "grid error: a size is negative"
    assert " -g " not in job.err
    terminal = Terminal(host, 120, 40).run("atpview")
    terminal.until("q quit", f"─ {place} ─")
    assert "$1 = -4" in host.run("atp-gdb", "--batch", "-ex", "print size",
                                 host.report()["job"]["id"]).out


def test_unlikely_part_of_a_stripped_function_has_its_name(host, caller):
    assert "grid_check.cold" in host.run("nm", "symbols/libgrid.debug").out
    host.run("atp-run", caller, "check", status=134)
    assert "in abort, within grid_check, called from main" in host.report().text


def test_debug_files_are_fetched_by_the_viewer_and_not_by_the_job(host, caller):
    if not isinstance(host, Cluster):
        pytest.skip("needs a network namespace, since the server listens on all addresses")
    server = host.start("debuginfod", "-vvv", "-F", "-p", 8002, "-d", ":memory:", "symbols")
    asking = {"DEBUGINFOD_URLS": "http://127.0.0.1:8002",
              "DEBUGINFOD_CACHE_PATH": host.work / "cache", "no_proxy": "127.0.0.1"}
    server.until("recorded buildid=")
    host.run("atp-run", caller, "store", status=139, **asking)
    assert "/buildid/" not in server.err + server.out and not (host.work / "cache").exists()

    address = re.search(r"in libgrid.so\+(0x\w+), within grid_store, called from main",
                        host.report().text)[1]
    assert host.report().summary.count(f"libgrid.so+{address}") == 2
    place = "{}:{}".format(*line_of("programs/errors/grid.c", "store"))
    assert place in host.run("addr2line", "-e", "symbols/libgrid.debug", address).out
    assert place not in host.run("atpview").out
    assert f"put at {place}, within grid_store" in host.run("atpview", **asking).out


def run_wrappers(host, build, way, *flags):
    """Returns the new report."""
    before = set(host.reports())
    host.run("atp-run", "mpirun", "-np", 1, build(WRAPPERS, *flags), way,
             status=None, ATP_MAX_ANALYSIS_TIME=600)
    (new,) = set(host.reports()) - before
    return Report(new)


@pytest.mark.parametrize("way, level", [("require", "-O0"), ("require", "-O2"), ("complain", "-O2"),
                                        ("checked", "-O2"), ("give_up", "-O2")])
def test_a_wrapper_is_known_by_its_declaration(host, build, way, level):
    report = run_wrappers(host, build, way, level)
    assert " in main at {}:{}, through {} at ".format(*line_of(WRAPPERS, way), way) in report.text
    hint = 'require was given "the density is negative".'
    assert (hint in report.text, hint in report.summary) == (way == "require", way == "require")
    assert way == "require" or "was given" not in report.text
    if way == "complain":  # Open MPI's handler prints a backtrace after it
        assert report["failures"][0]["message"] == "there are 2 arguments"


def test_a_function_that_takes_a_buffer_is_no_wrapper(host, build):
    report = run_wrappers(host, build, "unpack", "-O0")
    assert report.text.endswith("abort at {}:{}.".format(*line_of(WRAPPERS, "unpack")))


def test_errors_of_a_program_without_any_names_differ(host, build):
    reports = [run_wrappers(host, build, way, "-O0", "-s") for way in ("complain", "complain_too")]
    assert reports[0].text.endswith(". Rank 0 had printed: there are 2 arguments")
    assert reports[0].summary.count("had printed") == 1
    assert reports[0].text.partition(". ")[0] == reports[1].text.partition(". ")[0]
    assert reports[0]["signature"] != reports[1]["signature"]


def test_an_error_that_was_passed_up_is_placed_by_its_message(host, build):
    reports = {way: run_wrappers(host, build, way, "-O0") for way in ("deep", "deeper")}
    for way, report in reports.items():
        place = "{}:{}".format(*line_of(WRAPPERS, way))
        assert report.text.endswith(f"The error message names {place}.")
    assert reports["deep"]["signature"] != reports["deeper"]["signature"]


def run_lammps(host, number, mistake):
    script = LAMMPS_START + mistake + "\n"
    (host.work / f"in.{number}").write_text(script.format(size=4 + number % 3, seed=100 + number))
    host.run("atp-run", "--report-status", "mpirun", "--oversubscribe", "-np", 1 + number % 4,
             "lmp", "-log", "none", "-in", f"in.{number}", status=1)


@pytest.mark.parametrize("runs", [5, pytest.param(20, marks=pytest.mark.slow)])
def test_ensemble_of_lammps_runs_lists_by_cause(host, runs):
    functions = list(LAMMPS_MISTAKES)
    for number in range(runs):
        run_lammps(host, number, LAMMPS_MISTAKES[functions[number % len(functions)]])
    groups = json.loads(host.run("atpview", "--list", "--format=json", host.output).out)
    assert sorted((group["text"].partition(" in LAMMPS_NS::")[2], group["count"])
                  for group in groups) == [(name, runs // 5) for name in sorted(functions)]
    for report in map(Report, host.reports()):
        function = functions[int(report["job"]["arguments"][-1].partition(".")[2]) % 5]
        assert f" in LAMMPS_NS::{function}, through LAMMPS_NS::Error::" in report.text
        assert "install its debug package" in report.summary and " -g " not in report.summary


def test_mistakes_that_one_function_of_lammps_notices_differ(host):
    for number, mistake in enumerate(["fix 2 all absent", "fix 2 nobody nve", "fix 3 all unheard"]):
        run_lammps(host, number, mistake)
    groups = json.loads(host.run("atpview", "--list", "--format=json", host.output).out)
    assert [group["count"] for group in groups] == [2, 1]
    assert groups[0]["text"] == groups[1]["text"]
    texts = [Report(host.output / group["reports"][0]).text for group in groups]
    assert len({re.search(r"The error message names (modify.cpp:\d+)\.$", text)[1]
                for text in texts}) == 2


@pytest.mark.slow
@pytest.mark.parametrize("way, verdict, message", [
    ("sizes", "in main at {}:{}, through PetscError.", "Incompatible vector local lengths"),
    ("type", "in main at {}:{}, through PetscError.", "Unknown vector type: absent"),
    ("helper", "through PetscError. The error message names {}:{}.", "Incompatible vector"),
    ("pointer", "within VecSetValues, called from fill at {}:{}.", ""),
])
def test_petsc(host, build, way, verdict, message):
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", "PETSc"], capture_output=True,
                           text=True, check=True).stdout.split()
    job = host.run("atp-run", "mpirun", "-np", 1, build(VECTORS, "-O0", *flags), way, status=None)
    report = host.report()
    assert job.wait() != 0 and report.text.endswith(verdict.format(*line_of(VECTORS, way)))
    assert message in report["failures"][0].get("message", "") and " -g " not in report.summary
