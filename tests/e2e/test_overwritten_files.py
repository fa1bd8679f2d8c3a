"""A library that changes on disk while the job runs."""

import os
import shutil

import pytest

from jobs import line_of, snapshot
from machines import read, wait_for

SOURCE = "programs/loads_library.c"
NOTE = "libflux.so changed on disk while the job ran"


def library(build, function, *flags):
    return build(SOURCE, f"-DLIBRARY={function}", "-O0", "-shared", "-fPIC", *flags,
                 compiler="gcc")


def install(new, path):
    os.rename(shutil.copy(new, f"{path}.new"), path)


def write_in_place(new, path):
    with open(path, "r+b") as file:
        file.write(new.read_bytes())


OVERWRITES = {"copy": shutil.copy, "copy with times": shutil.copy2,
              "truncate": lambda new, path: os.truncate(path, 0),
              "cut short": lambda new, path: path.write_bytes(new.read_bytes()[:5000])}
HARMLESS = {"rename": install, "delete": lambda new, path: path.unlink(),
            "touch": lambda new, path: path.touch()}


def start_held(host, build, *flags):
    """Returns when the agent has opened the library."""
    install(library(build, "old_flux", *flags), host.work / "libflux.so")
    program = build("programs/keeps_library.c", f"-L{host.work}", "-lflux",
                    f"-Wl,-rpath,{host.work}")
    job = host.start("atp-run", "--log=log", "mpirun", "-np", 1, program).until("awaits go")
    wait_for(lambda: any("libflux.so" in read(host.proc / str(agent) / "maps")
                         for agent in host.processes("atp-agent")), "the agent to open the library")
    return job


def start_loading(host, build, *words):
    """The library is made after the process has started, and no agent has opened it."""
    job = host.start(*words).until("awaits libflux.so")
    install(library(build, "old_flux"), host.work / "libflux.so")
    return job.until("awaits go")


def library_frames(report):
    return [node for node in report["nodes"] if node.get("module", "").endswith("libflux.so")]


def assert_nameless(report):
    assert library_frames(report)
    assert not any("function" in node or "line" in node for node in library_frames(report))


@pytest.mark.parametrize("overwrite, flags", [(way, []) for way in OVERWRITES.values()]
                         + [(write_in_place, []), (write_in_place, ["-Wl,--build-id=none"])])
def test_report_comes_at_once_without_the_new_names(host, build, overwrite, flags):
    job = start_held(host, build, *flags)
    new = library(build, "new_flux", *flags)
    overwrite(new, host.work / "libflux.so")
    host.go()
    assert job.wait() != 0
    report = host.report()
    assert NOTE in report.summary and report.within("await_go") == {0}
    assert_nameless(report)
    assert not any("once more" in read(log) for log in (host.work / "log").iterdir())


@pytest.mark.parametrize("way", HARMLESS)
def test_old_contents_are_still_read(host, build, way):
    job = start_held(host, build)
    HARMLESS[way](library(build, "new_flux"), host.work / "libflux.so")
    host.go()
    assert job.wait() == 134 and NOTE not in host.report().summary
    assert host.report().within("old_flux") == host.report().at(*line_of(SOURCE, "visit")) == {0}


@pytest.mark.parametrize("way", OVERWRITES)
def test_fault_is_put_down_to_the_file(host, build, way):
    job = start_loading(host, build, "atp-run", build(SOURCE, "-O0", compiler="gcc"))
    OVERWRITES[way](library(build, "new_flux"), host.work / "libflux.so")
    host.go()
    assert job.wait() in (135, 139)
    report = host.report()
    assert report["failures"][0]["cause"].startswith(f"{NOTE}, which is the likely cause")
    assert not report.within("new_flux") and report.at(*line_of(SOURCE, "call")) == {0}


def test_job_without_atp_and_library_that_it_has_made(host, build):
    job = start_loading(host, build, build(SOURCE, "-O0", compiler="gcc"), "inside")
    report = snapshot(host, job.pid)
    assert report.within("old_flux") == {0} and NOTE not in str(report)
    shutil.copy(library(build, "new_flux"), host.work / "libflux.so")
    report = snapshot(host, job.pid)
    assert NOTE in str(report)
    assert_nameless(report)
