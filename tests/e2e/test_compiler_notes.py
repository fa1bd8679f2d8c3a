"""What gcc, gfortran and clang say of hot loops, from records that they write in the test."""

import gzip
import html
import json
import os
import shutil
import subprocess
import zlib

import pytest

from jobs import line_of
from machines import TESTS, Report
from terminal import Terminal

C, CXX, FORTRAN = "programs/loops.c", "programs/loops.cpp", "programs/loops.f90"
FLAG = "-fsave-optimization-record"


def compile_in(folder, compiler, *flags, source=C):
    """Builds folder/app through an object, from a copy of the source in another folder."""
    copy = folder.parent / "src" / (TESTS / source).name
    if not copy.exists():
        copy.parent.mkdir()
        shutil.copy(TESTS / source, copy)
    (folder / "objects").mkdir(parents=True, exist_ok=True)
    for words in (["-c", f"../src/{copy.name}", "-o", "objects/loops.o"],
                  ["objects/loops.o", "-lm", "-o", "app"]):
        subprocess.run([compiler, "-g", "-O3", *flags, *words], cwd=folder, check=True)
    return folder / "app"


def record_of(program):
    (record,) = program.parent.glob("objects/*.opt*")
    return record


def verdicts(report):
    return {(loop.get("inlined_into", loop["function"]), loop["line"]): loop["verdict"]
            for loop in report.get("loops", [])}


def expected_in_c():
    return {(function, line_of(C, mark)[1]): verdict for function, mark, verdict in [
        ("nest", "inner", "vectorized"), ("carry", "carried", "not vectorized"),
        ("call", "calling", "not vectorized"), ("shift_back", "inlined", "vectorized"),
        ("shift_on", "inlined", "not vectorized")]}


def of_kernels(report):
    return {key: verdict for key, verdict in verdicts(report).items()
            if key[0] != "main" and key != ("nest", line_of(C, "inner")[1] - 1)}


def search_again(machine, *options):
    """atpview looks for notes itself if the report has not."""
    report = dict(machine.report())
    report.pop("loops")
    report.pop("loops_advice", None)
    (machine.work / "bare.json").write_text(json.dumps(report))
    return Report(None, machine.run("atpview", "--format=json", *options, "bare.json").out)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_hot_loop_has_its_verdict(host, compiler):
    job = host.run("atp-run", "--profile", compile_in(host.work / "build", compiler, FLAG))
    report = host.report()
    assert of_kernels(report) == expected_in_c() and "loops_advice" not in report
    loops = {loop["function"]: loop for loop in reversed(report["loops"])}
    (calling,) = [node for node in report["nodes"] if node.get("function") == "main"
                  and node["samples"] > report["nodes"][0]["samples"] / 2]
    assert sum(loop["samples"] for loop in report["loops"]) > 0.9 * calling["samples"]
    assert loops["call"]["last_line"] == loops["call"]["line"] + 3
    assert loops["call"]["source"].startswith("while (i < n)")
    if compiler == "gcc":
        assert loops["carry"]["remark"] == \
            f"bad data dependence (line {line_of(C, 'dependence')[1]})"
    else:
        assert "library call cannot be vectorized" in loops["call"]["remark"]
    assert job.err.count("%  loop at loops.c:") == 3
    assert f"{compiler}: not vectorized: {loops['carry']['remark']}\n" in report.summary
    page = host.run("atpview", "--format=html", host.output / host.reports()[0].name).out
    assert "while (i < n)" in html.unescape(page.partition('id="loops"')[2])
    terminal = Terminal(host, 160, 50).run("atpview", host.output / host.reports()[0].name)
    terminal.until("q quit")
    terminal.type("/carry").press("Enter")
    terminal.until(f"Loop at line {loops['carry']['line']}: not vectorized", "<- not vec")


def test_fortran(host):
    host.run("atp-run", "--profile",
             compile_in(host.work / "build", "gfortran", FLAG, "-fopenmp", "-fno-inline",
                        source=FORTRAN))
    found = {loop["line"]: loop["verdict"] for loop in host.report()["loops"]}
    expected = {line_of(FORTRAN, mark)[1]: verdict for mark, verdict in [
        ("carried", "not vectorized"), ("whole", "vectorized"), ("parallel", "vectorized"),
        ("labelled", "not vectorized"), ("calling", "not vectorized")]}
    assert {line: found.get(line) for line in expected} == expected
    (calling,) = [loop for loop in host.report()["loops"]
                  if loop["line"] == line_of(FORTRAN, "calling")[1]]
    assert calling["samples"] >= host.report().measures("function", "kernels::damp")[0]["sum"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("compiler, flags", [("g++", []), ("g++", ["-flto"]), ("clang++", [])],
                         ids=["gcc", "lto", "clang"])
def test_templates_macros_and_openmp(host, compiler, flags):
    """One command compiles and links, which gives the records other names."""
    subprocess.run([compiler, "-g", "-O3", "-fopenmp", FLAG, *flags, TESTS / CXX, "-o", "app"],
                   cwd=host.work, check=True)
    host.run("atp-run", "--profile", "./app")
    loops = host.report()["loops"]

    def verdicts_at(mark, function=""):
        return [loop["verdict"] for loop in loops
                if loop["line"] == line_of(CXX, mark)[1] and function in loop["function"]]

    assert verdicts_at("divide", "<double>") == verdicts_at("parallel") == ["vectorized"]
    assert verdicts_at("divide", "<long") == verdicts_at("macro") == ["not vectorized"]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
def test_record_of_an_earlier_build_is_not_used(host, compiler):
    record = record_of(compile_in(host.work / "build", compiler, FLAG))
    for path in record, host.work / "src/loops.c":  # as if that had been a minute ago
        os.utime(path, (path.stat().st_mtime - 60,) * 2)
    job = host.run("atp-run", "--profile", compile_in(host.work / "build", compiler, "-O1"))
    assert host.report()["loops"] == [] and job.err.count(FLAG) == 1


def test_packaged_program_gets_no_advice(host):
    job = host.run("atp-run", "--profile", "awk", "BEGIN { for (i = 0; i < 5e6; i++) s += i }")
    assert ": profile" in job.err and FLAG not in job.err


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
def test_records_that_are_elsewhere_damaged_or_stale(host, compiler):
    program = compile_in(host.work / "build", compiler, FLAG)
    record, source = record_of(program), host.work / "src/loops.c"
    away = host.work / "away" / record.name
    away.parent.mkdir()
    record.rename(away)
    host.run("atp-run", "--profile", program)
    assert host.report()["loops"] == []
    assert ("--compiler-notes" if compiler == "gcc" else FLAG) in host.report()["loops_advice"]
    told = host.run("atpview", "--format=json", "--compiler-notes=away",
                    host.output / host.reports()[0].name)
    assert of_kernels(Report(None, told.out)) == expected_in_c()

    def advice_for(contents):
        record.write_bytes(contents)
        shutil.copystat(away, record)
        report = search_again(host)
        assert report["loops"] == []
        return report["loops_advice"]

    whole = away.read_bytes()
    assert "is damaged" in advice_for(whole[:-6])
    assert "is damaged" in advice_for(b"\0" * 100 + whole[100:])
    shutil.copy2(away, record)
    assert of_kernels(search_again(host)) == expected_in_c()
    os.utime(record)
    assert "is not of this build" in search_again(host)["loops_advice"]
    source.write_text("\n\n" + source.read_text())
    assert "is not of this build" in advice_for(whole)
    assert search_again(host, "--compiler-notes=away")["loops"] == []


@pytest.mark.slow
def test_two_builds_in_one_tree(host):
    """The record of the other build is older and has other verdicts."""
    compile_in(host.work / "other", "gcc", FLAG, "-O2", "-fno-tree-vectorize")
    program = compile_in(host.work / "build", "gcc", FLAG)
    (host.work / "other").rename(host.work / "build/other")
    host.run("atp-run", "--profile", program)
    assert of_kernels(host.report()) == expected_in_c()
    compile_in(host.work / "late", "gcc", FLAG, "-O2")
    rival = record_of(host.work / "build/other/app")
    shutil.copy(record_of(host.work / "late/app"), rival)
    shutil.copystat(record_of(program), rival)
    report = search_again(host)
    assert "several that disagree" in report["loops_advice"]
    assert "vectorized" not in verdicts(report).values()


@pytest.mark.slow
def test_endless_record_is_given_up_and_never_read_for_a_crash(host):
    program = compile_in(host.work / "build", "gcc", FLAG)
    record = record_of(program)
    written = record.stat().st_mtime_ns
    packer = zlib.compressobj(wbits=31)
    entries = packer.compress(b'{"kind": "note"}, ' * 2**20) + packer.flush()
    record.write_bytes(gzip.compress(b"[{}, [], [") + entries * 2000)  # 37 GB
    os.utime(record, ns=(written, written))
    assert "takes too long to read" in host.run("atp-run", "--profile", program).err
    crash = host.run("atp-run", "--profile", "--log=log", program, "crash", status=134)
    assert "SIGABRT" in crash.err
    assert not any("hot loops" in log.read_text() for log in (host.work / "log").iterdir())


@pytest.mark.slow
def test_profile_of_a_crash_has_counters_and_gets_its_notes_later(host):
    program = compile_in(host.work / "build", "gcc", FLAG)
    host.run("atp-run", "--counters=task-clock", program, "crash", status=134)
    profile = host.output / host.reports()[0].name / "profile"
    report = Report(None, host.run("atpview", "--format=json", profile).out)
    assert of_kernels(report) == expected_in_c()
    assert [event["event"] for event in report["counters"]] == ["task-clock"]
