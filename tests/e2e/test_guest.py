"""What only a kernel of our own can give: real NFS. tests/testbed/guest emulates a machine for
each test, which takes a minute or two."""

import os
import shutil
import subprocess

import pytest

from jobs import line_of
from logged import REMOTE_CONTROL
from machines import TESTS, Report

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="needs root"),
              pytest.mark.skipif(not shutil.which("qemu-system-x86_64"),
                                 reason="needs scripts/install-packages guest")]

TESTBED = TESTS / "testbed"
DEADLINE = 900  # seconds


@pytest.fixture
def guest(prefix, tmp_path):
    """Runs a script on a cluster in the guest, with ./job as the program, and returns its reports
    by the names of their output directories."""
    def run(options, program, script):
        shutil.copy(program, tmp_path / "job")
        (tmp_path / "home").mkdir()
        done = subprocess.run(
            [TESTBED / "guest", "--share", TESTBED, "--share", prefix, "--", TESTBED / "cluster",
             *options, "--", "env", f"PATH={prefix}/bin:/usr/sbin:/usr/bin", "bash", "-c", script],
            cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True,
            timeout=DEADLINE)
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        return {path.parent.name: Report(path) for path in tmp_path.glob("*/atp.*-1")}
    return run


def test_early_crash_is_whole_on_nfs(guest, build):
    """Rank 0 starts last, so the other hosts look for the job's directory before it is there. The
    first time, the state directory is not there either."""
    reports = guest(["--nfs", "home"], build(REMOTE_CONTROL, compiler="mpicc.mpich"), """
        echo crash 0 > order
        export ATP_STATE_DIR=$PWD/home/.local/state/atp
        for run in first second; do
            atp-run --log=log.$run --output-dir=home/$run mpiexec.mpich -hosts n1,n2,n3 -n 3 sh -c '
                until [ $PMI_RANK != 0 ] || [ "$(grep -ls joins $ATP_LOG/* | wc -l)" = 2 ]; do
                    sleep 0.2
                done
                exec ./job order'
            cp -r home/$run .
        done""")
    assert set(reports) == {"first", "second"}
    for report in reports.values():
        assert (report.at(*line_of(REMOTE_CONTROL, "crash")), report["missing"]) == ({0}, "")
