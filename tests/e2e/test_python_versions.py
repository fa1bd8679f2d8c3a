"""The reader of Python frames, on each version and kind of build, against Python itself."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from jobs import line_of, snapshot
from machines import TESTS

PROGRAMS = TESTS / "programs/python"
DEBIAN = "/usr/bin/python3"
OTHERS = (PROGRAMS / "versions").read_text().split()
WAYS = 8  # that mixed.py parks a thread at the end of


@pytest.fixture(params=["debian", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)])
def python(request):
    """tests/run --all installs the others."""
    if request.param == "debian":
        return DEBIAN
    path = Path(os.environ.get("TEST_PYTHONS", "/absent"), request.param.replace("=", "-"),
                "bin/python")
    if not path.exists():
        pytest.skip(f"needs {request.param}, which micromamba can install")
    return path


@pytest.fixture
def native(build):
    return build("programs/python/native.c", "-shared", "-fPIC", compiler="gcc")


def ask(python, expression):
    return subprocess.run([python, "-c", f"import sys, sysconfig; print({expression})"], check=True,
                          capture_output=True, text=True).stdout.strip()


def with_reader(build, source, *flags):
    reader = TESTS.parent / "gather/python"
    return build(source, f"-I{TESTS.parent}", reader / "layout.c", reader / "line_table.c", *flags,
                 compiler="gcc")


def test_row_agrees_with_the_headers(python, build):
    headers = ask(python, "sysconfig.get_path('include')")
    check = with_reader(build, "programs/python/check_layout.c",
                        *(f"-isystem{headers}{part}" for part in ["", "/internal",
                                                                  "/internal/mimalloc"]))
    result = subprocess.run([check], capture_output=True, text=True)
    assert (result.stdout, result.returncode) == ("", 0)


def test_line_tables_agree_with_python(python, build):
    tables = subprocess.run([python, PROGRAMS / "line_tables.py"], check=True, capture_output=True)
    result = subprocess.run([with_reader(build, "programs/python/check_lines.c"),
                             ask(python, "sys.version_info.minor")],
                            input=tables.stdout, capture_output=True)
    assert (result.stderr, result.returncode) == (b"", 0) and int(result.stdout) > 10000


def park_threads(host, python, native, wrapper=("atp-run",)):
    job = host.start(*wrapper, "mpirun", "-np", 1, "--bind-to", "none", python,
                     PROGRAMS / "mixed.py", native)
    job.until("parked", WAYS)
    host.let_all_run()
    return snapshot(host, "--samples=2", job.pid)


def scripted(path):
    return [[node["function"], node["file"], node["line"]] for node in path
            if node.get("language") == "python"]


def interleaving(path):
    return " ".join(node["function"] for node in path
                    if Path(node.get("file", "")).name in ("mixed.py", "native.c", "embed.c"))


def check_stacks(host, report):
    threads = report.process(0)["threads"]
    assert len(threads) == WAYS and not report.get("notes")
    orders = set()
    for tid, node in threads:
        path = report.path(node)
        expected = json.loads((host.work / f"{tid}.json").read_text()
                              .replace(r"\udcff", r"\\xff"))
        if any(function == "recursion" for function, _, _ in expected):
            assert any(node.get("omitted") for node in path)
            assert set(map(tuple, scripted(path))) == set(map(tuple, expected))
            assert interleaving(path).endswith("recursion rest park")
        else:
            assert scripted(path) == expected
            orders.add(interleaving(path))
    assert orders >= {"callbacks call_back outer inner call_back rest park",
                      "generators <genexpr> middle leaf call_back rest park"}
    return orders


def test_stacks_agree_with_the_traceback(python, host, native):
    report = park_threads(host, python, native)
    check_stacks(host, report)
    assert report.activity("blocked") == {0} and not report.activity("collecting")
    (exception,) = report["exceptions"]
    assert exception == {"ranks": "0", "type": "LookupError", "message": "no such cell, 7",
                         "function": "main", "file": str(PROGRAMS / "mixed.py"),
                         "line": line_of("programs/python/mixed.py", "raises")[1]}
    assert {node["calls"] for node in report["nodes"]
            if node.get("function") == "outer"} == {"inner"}
    values = {(report["nodes"][variable["node"]]["function"], variable["name"]): variable["value"]
              for variable in report["values"][0]["variables"]}
    assert {name: value for (function, name), value in values.items()
            if function == "variables"} == {
        "count": "3", "name": repr("é\n'"), "scale": "-2.5e-07", "nothing": "None", "flag": "True",
        "big": repr(-2**70), "whole": "100.0", "items": "<list>", "shared": "12"}
    assert values["<lambda>", "shared"] == "12" and values["<module>", "DEPTH"] == "400"


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_interpreter_inside_a_program(linking, host, build, native):
    config = ask(DEBIAN, "sysconfig.get_config_var('LIBPL')")
    version = ask(DEBIAN, "sysconfig.get_python_version()")
    libraries = {"shared": [f"-lpython{version}"],
                 "static": ["-no-pie", "-rdynamic", "-s", f"{config}/libpython{version}.a", "-lz",
                            "-lexpat"]}[linking]
    program = build("programs/python/embed.c", f"-I/usr/include/python{version}", *libraries,
                    compiler="gcc")
    orders = check_stacks(host, park_threads(host, program, native, wrapper=()))
    outer = "main run_script " if linking == "shared" else ""
    assert f"{outer}<module> main variables <lambda> rest park" in orders


def test_unknown_version_gives_native_frames_and_a_note(host, native):
    future = Path(shutil.copy(DEBIAN, host.work / "python3"))
    symbols = subprocess.run(["objdump", "-FD", "--disassemble=Py_Version", "-j", ".rodata",
                              future], check=True, capture_output=True, text=True).stdout
    with future.open("r+b") as file:
        file.seek(int(re.search(r"<Py_Version\S*> \(File Offset: (\w+)\)", symbols)[1], 16) + 2)
        file.write(bytes([99]))
    report = park_threads(host, future, native)
    assert not any(node.get("language") for node in report["nodes"])
    assert report.at(*line_of("programs/python/native.c", "pauses")) == {0}
    assert "cannot read this release of Python 3.99" in report["notes"][0]


def test_changing_stack_never_gives_a_wrong_line(python, host):
    job = host.start("atp-run", "mpirun", "-np", 1, python, PROGRAMS / "churn.py").until("ready")
    profile = json.loads(host.run("atp-dump", "--profile", "2s", "--json", job.pid).out)
    nodes = [node for node in profile["nodes"] if node.get("language")]
    made = [node for node in nodes if node["file"].startswith("made") and node.get("line")]
    assert made and {Path(node["file"]).name for node in nodes if node not in made
                     and node.get("line")} == {"churn.py"}
    for node in made:
        number = node["file"].removeprefix("made")
        assert node["function"] in (f"f{number}", "<genexpr>", "<module>")
        assert node["line"] == int(number)
