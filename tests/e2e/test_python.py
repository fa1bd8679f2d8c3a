"""Jobs of mpi4py scripts: their lines in every view, and Python's own troubles."""

import subprocess

import pytest

from jobs import await_stall, line_of, snapshot
from machines import TESTS, Report
from terminal import Terminal

PYTHON = "/usr/bin/python3"
TROUBLES, LIBRARIES = "programs/python/troubles.py", "programs/python/libraries.py"


def at(mark, source=TROUBLES):
    return "{}:{}".format(*line_of(source, mark))


@pytest.fixture
def start(host, build):
    """Starts a job whose rank 1 gets into this trouble."""
    native = build("programs/python/native.c", "-shared", "-fPIC", compiler="gcc")

    def start_job(trouble, *options, wrapper=("atp-run",), size=2, **env):
        return host.start(*wrapper, "mpirun", "-np", size, PYTHON, *options, TESTS / TROUBLES,
                          trouble, native, **env).until("ready")
    return start_job


def stalled(machine):
    await_stall(machine)
    return snapshot(machine)


def shown(path):
    """The functions of the tests' own code and of MPI."""
    return [node["function"] for node in path if node.get("function", "").startswith(("MPI_", "["))
            or node.get("file", "").endswith(("troubles.py", "native.c"))]


def lead_path(report, rank):
    return report.path(report.process(rank)["threads"][0][1])


def test_crash_under_a_script(host, start):
    assert start("crash").wait() == 139
    report = host.report()
    path = report.path(report["failures"][0]["node"])
    assert shown(path) == ["<module>", "crash", "store"]
    names = [node.get("function") for node in path]
    in_ffi = ["libffi" in node.get("module", "") for node in path]  # on Arm it has no named frame
    assert names.index("_PyEval_EvalFrameDefault") < names.index("crash") < in_ffi.index(True)
    assert f"world.Barrier (MPI_Barrier) at {at('waits')}" in report.summary
    assert "Py" not in report.summary and "ffi" not in report.summary
    assert f"crash@{at('crashes')}" in (report.directory / "atpMergedBT_line.dot").read_text()
    place = host.output / report.directory.name
    assert at("crashes") in host.run("atpview", "--format", "html", place).out


def test_viewer_goes_from_native_code_up_to_the_script(host, start):
    assert start("crash").wait() == 139
    terminal = Terminal(host, 120, 40).run("atpview", host.output / host.report().directory.name)
    terminal.until("int *cell", without=["# crashes"])
    terminal.press("k").until("# crashes")


@pytest.mark.parametrize("trouble, options, status, words", [
    ("uncaught", ["-m", "mpi4py"], 1, "{}: uncaught KeyError: 'time_step'"),
    ("abort_in_handler", [], 3, "while handling KeyError: 'time_step' (raised at {} in")])
def test_abort_for_an_exception(host, start, trouble, options, status, words):
    assert start(trouble, *options).wait() == status
    report = host.report()
    assert report.suspects == {1} and words.format(at("raises")) in report.text
    assert report["job"]["command"].endswith("troubles.py")


def test_what_a_script_has_printed_is_its_last_words(host, start):
    assert start("exit_with_message").wait() == 2
    assert host.report()["failures"][0]["message"] == "no time step in the settings"


@pytest.mark.parametrize("trouble, last", [("uncaught", "MPI_Finalize"),
                                           ("uncaught_at_exit", "park")])
def test_hang_after_an_uncaught_exception(host, start, trouble, last):
    start(trouble).until("KeyError")
    report = stalled(host)
    assert shown(lead_path(report, 1))[-4:] == ["uncaught", "read_time_step", "[uncaught KeyError]",
                                                last]
    assert report["exceptions"] == [{
        "ranks": "1", "uncaught": True, "type": "KeyError", "message": "'time_step'",
        "function": "read_time_step", "file": str(TESTS / TROUBLES),
        "line": line_of(TROUBLES, "raises")[1]}]
    assert report.suspects == {1} and report.proven
    assert report.text.startswith("Rank 1 is leaving after an uncaught KeyError, raised at "
                                  f"{at('raises')} in read_time_step ('time_step').")


def test_deadlock_is_blamed_on_the_ranks_that_handle_an_exception(host, start):
    """Although they are the majority."""
    start("receive_on_leaving", size=3).until("ready", 2)
    report = stalled(host)
    assert report.suspects == {1, 2} and not report.proven
    assert f"are handling the KeyError raised at {at('raises')}" in report.text
    assert f"world.recv (MPI_Mprobe) at {at('waits on leaving')}" in report.text


def test_waiting_for_the_gil(host, start):
    start("gil").until("parked")
    report = stalled(host)
    (steps,) = [wait["steps"] for wait in report["os_waits"] if wait["ranks"] == "1"]
    assert (steps[0]["kind"], steps[0]["main"]) == ("gil", True)
    assert shown(report.path(steps[1]["node"])) == ["hold", "park"]
    assert "waits for Python's GIL" in report.text and at("holds") in report.text


def test_in_the_collector(host, start):
    start("collector").until("parked")
    report = stalled(host)
    assert report.activity("collecting") == report.suspects == {1}
    assert "Rank 1 is in Python's garbage collector" in report.text


def test_waiting_for_a_multiprocessing_child(host, start):
    start("child").until("parked")
    report = stalled(host)
    (steps,) = [wait["steps"] for wait in report["os_waits"] if wait["ranks"] == "1"]
    child = report.path(steps[1]["node"])
    assert steps[0]["kind"] == "child" and shown(child)[-2:] == ["draw", "park"]
    assert [node["calls"] for node in child if node.get("function") == "draw"] == ["native.park"]
    assert f"plotter.join at {at('joins')}" in report.text and at("draws") in report.text


@pytest.mark.parametrize("trouble, activity", [("one_line", "spinning"), ("many_lines", "moving")])
def test_a_rank_moves_if_its_line_does(host, start, trouble, activity):
    job = start(trouble, wrapper=()).until("parked")
    host.let_all_run()
    assert 1 in snapshot(host, job.pid).activity(activity)


def test_gdb_and_profile_show_the_mixed_stack(host, start):
    job = start("reduction").until("parked")
    host.let_all_run()
    one = host.run("atp-gdb", "--ranks", 1, "--batch", "-ex", "bt").out
    names = [line.split()[1] for line in one.splitlines() if line.startswith("#")]
    assert [name for name in names[1:] if "pause" not in name and "reduce_local" not in name] == [
        "park", "add", "MPI_Reduce_local", "reduction", "<module>"]
    assert f"{at('reduces')} (Python)" in one
    both = host.run("atp-gdb", "--ranks", "0-1", "--batch", "-ex", "bt").out
    assert f"reduction  {at('reduces')}" in both and f"<module>  {at('waits')}" in both
    profile = Report(None, host.run("atp-dump", "--profile", "0.3s", "--json", job.pid).out)
    assert profile.at(*line_of(TROUBLES, "reduces")) == {1}


def test_core_file(host, start):
    start("receive_on_leaving")
    pid = stalled(host).process(1)["pid"]
    host.run("gcore", pid)
    report = Report(None, host.run("atpview", "--format", "json", f"core.{pid}").out)
    assert report.at(*line_of(TROUBLES, "waits on leaving")) == {1}
    assert report["exceptions"][0]["type"] == "KeyError"
    stack = host.run("atp-gdb", "--batch", "-ex", "bt", f"core.{pid}").out
    assert f"{at('waits on leaving')} (Python)" in stack


def test_module(host, start):
    modules = next(host.prefix.glob("**/python/atp.py")).parent
    assert start("dump", wrapper=(), PYTHONPATH=modules).wait() == 0 and not host.reports()
    assert start("dump", PYTHONPATH=modules).wait() == 0
    assert host.report().at(*line_of(TROUBLES, "dumps")) == {1}
    script = "import atp, time\nprint('ready', flush=True)\nwhile True: atp.atp_progress()"
    host.start("atp-run", PYTHON, "-c", script, PYTHONPATH=modules).until("ready")
    assert snapshot(host).activity("progressing") == {0}


@pytest.mark.slow
@pytest.mark.parametrize("library, mistake, words", [
    ("h5py", "h5py hang", "world.Barrier"), ("h5py", "h5py exception", "'faces' doesn't exist"),
    ("petsc4py", "petsc hang", "vector.norm"),
    ("petsc4py", "petsc exception", "Argument out of range")])
def test_libraries(host, library, mistake, words):
    if subprocess.run([PYTHON, "-c", f"import {library}"], capture_output=True).returncode:
        pytest.skip("needs scripts/install-packages python-libraries")
    host.start("atp-run", "mpirun", "-np", 3, PYTHON, TESTS / LIBRARIES,
               mistake.replace(" ", "_")).until("ready", 3)
    report = stalled(host)
    assert report.suspects == {1}
    assert words in report.text and at(mistake, LIBRARIES) in report.text
