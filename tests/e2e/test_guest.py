"""What only a kernel of our own can give: real NFS. tests/testbed/guest emulates a machine for
each test, which takes a minute or two."""

import pytest

from guest import NEEDS_GUEST, run_in_guest
from jobs import line_of
from logged import REMOTE_CONTROL
from machines import Report

pytestmark = NEEDS_GUEST


@pytest.fixture
def guest(prefix, tmp_path):
    """Runs a script on a cluster in the guest, with ./job as the program, and returns its reports
    by the names of their output directories."""
    def run(options, program, script):
        run_in_guest(prefix, tmp_path, program, script, options)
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
