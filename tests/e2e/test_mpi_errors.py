"""MPICH handles an erroneous call as it does without ATP, and a fatal one is reported."""

import re

import pytest

from jobs import line_of

SOURCE = "programs/mpi_errors.c"


def run(host, build, way, *wrapper):
    program = build(SOURCE, "-O0", compiler="mpicc.mpich")
    return host.run(*wrapper, "mpiexec.mpich", "-n", 2, program, way, status=None)


@pytest.mark.parametrize("way, output", [
    ("returns_late", "returned"), ("file_returns", "returned"), ("handled", "handled")])
def test_error_that_is_not_fatal(host, build, way, output):
    plain, watched = run(host, build, way), run(host, build, way, "atp-run")
    assert (watched.wait(), watched.out, watched.err) == (0, plain.out, plain.err)
    assert output in watched.out and not host.reports()


@pytest.mark.parametrize("way, mark, error", [
    ("world", "send", "Invalid rank"), ("threads", "send", "Invalid rank"),
    ("part", "send", "Invalid rank"), ("alone", "send", "Invalid rank"),
    ("window", "window", "Invalid rank"), ("file", "file", "Invalid count")])
def test_fatal_error(host, build, way, mark, error):
    job = run(host, build, way, "atp-run")
    report = host.report()
    assert (report["trigger"], report.suspects) == ("abort", {1})
    assert report.at(*line_of(SOURCE, mark)) == {1} and error in report.summary
    assert re.search(rf"Abort\(\d+\) on node 1 .*{error}", job.err, re.S)
    assert job.wait() != 0 and "returned" not in job.out


def test_fatal_error_keeps_its_status(host, build):
    """Only on the world is the status certain: otherwise Hydra's own SIGKILL may get into it."""
    assert run(host, build, "world", "atp-run").wait() == run(host, build, "world").wait() != 0
