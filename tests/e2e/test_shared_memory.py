"""A rank that overwrites the memory it shares with its agent."""

import functools
import re
import subprocess

import pytest

from jobs import line_of

SCRIBBLE = "programs/scribble.c"
# Each region runs from one field of struct rank_shm up to another, or to the end.
REGIONS = {"all": ("magic", None), "start": ("magic", "fault"), "stage": ("stage", "released"),
           "released": ("released", "fault"), "between-magics": ("launch", "end_magic"),
           "after-phase": ("refused", "end_magic"), "recorder": ("recorder", None)}


@functools.cache
def byte_ranges(prefix):
    """FROM:TO for each region, by the library's debugging information."""
    fields = list({field for region in REGIONS.values() for field in region})
    questions = [f"-ex=p (long)&((struct rank_shm *)0)->{field}" if field
                 else "-ex=p sizeof(struct rank_shm)" for field in fields]
    answers = subprocess.run(["gdb", "-nx", "-batch", *questions, prefix / "lib" / "libatp.so"],
                             capture_output=True, text=True, check=True).stdout
    offsets = dict(zip(fields, re.findall(r"= (\d+)", answers), strict=True))
    return {name: f"{offsets[first]}:{offsets[end]}" for name, (first, end) in REGIONS.items()}


@pytest.mark.parametrize("region, fill", [
    *((region, fill) for region in ("all", "between-magics")
      for fill in ("zeros", "ones", "random")),
    ("start", "random"), ("stage", "ones"), ("released", "ones"), ("after-phase", "random"),
    ("recorder", "random")])
def test_crash_is_reported(host, build, prefix, region, fill):
    job = host.run("atp-run", "mpirun", "-np", 2, build(SCRIBBLE), fill, "crash",
                   byte_ranges(prefix)[region], status=139)
    report = host.report()
    assert (report["trigger"], report.suspects, report["missing"]) == ("crash", {0}, "")
    assert [failure["signal"] for failure in report["failures"]] == ["SIGSEGV"]
    assert report.at(*line_of(SCRIBBLE, "crash")) == {0}
    assert job.err.count("ATP:") == 1


@pytest.mark.parametrize("fill", ["zeros", "ones", "random"])
def test_healthy_job_ends_as_usual(host, build, prefix, fill):
    size = len(REGIONS)
    job = host.run("atp-run", "mpirun", "-np", size, build(SCRIBBLE), fill, "finish",
                   *byte_ranges(prefix).values())
    assert job.out == f"total {42 * sum(range(size))}\n" * size
    assert job.err == "" and not host.reports()
    host.assert_tidy()


@pytest.mark.parametrize("mistake", ["overrun", "underrun"])
def test_guard_pages(host, build, mistake):
    host.run("atp-run", "mpirun", "-np", 2, build(SCRIBBLE), "zeros", mistake, status=139)
    assert host.report().at(*line_of(SCRIBBLE, mistake)) == {0}
