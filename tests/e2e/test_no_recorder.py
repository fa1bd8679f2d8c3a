"""An installation that has no recorder for the job's MPI library."""

import shutil

import pytest

from jobs import snapshot, waiting

NOTE = "has no recorder for the job's MPI library"


@pytest.mark.parametrize("has_recorder", [False, True])
def test_report_says_once_that_there_is_no_recorder(cluster, build, prefix, has_recorder):
    machine = cluster()
    copy = shutil.copytree(prefix, machine.work / "installation", symlinks=True)
    if not has_recorder:
        (copy / "lib/atp/libatp-openmpi.so").unlink()
    waiting(machine, build, "one", wrapper=(copy / "bin/atp-run",))
    report = snapshot(machine)
    assert report["missing"] == ""
    assert sum(NOTE in note for note in report.get("notes", [])) == (0 if has_recorder else 1)
    assert bool(report.get("records")) == has_recorder
