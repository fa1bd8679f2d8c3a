"""Jobs whose state and output directories are on a real NFS server that is slow, or stalls."""

import re

from guest import NEEDS_GUEST, run_in_guest
from jobs import line_of
from machines import TESTS, Report, read
from rehearsal import DOZES

pytestmark = NEEDS_GUEST

NOT_SAVED_YET = "The report is not saved yet"


class Session:
    def __init__(self, prefix, build, work, server):
        run_in_guest(prefix, work, build(DOZES, "-DWITH_MPI"),
                     f"bash {TESTS}/programs/sites/nfs.sh {server}",
                     ["--hosts", "3", "--slurm", "--nfs", "home"])
        self.saved = work / "saved"
        self.logs = {path.stem: re.sub(r"(?m)^.*Warning: setpgid.*\n", "", read(path))
                     for path in work.glob("*.log")}
        print(self.logs)

    def assert_healthy(self, name):
        assert self.logs[name] == "ready\nready\n" and not (self.saved / name).exists()

    def report(self, name, trigger):
        assert self.logs[name].count("ATP:") == 1 and "No stack from" not in self.logs[name]
        (directory,) = (self.saved / name).glob("atp.*")
        report = Report(directory)
        assert (report["trigger"], report["missing"]) == (trigger, "")
        assert report.within("main") == {0, 1}
        return report

    def assert_crash(self, name):
        status = 143 if name.startswith("srun") else 139  # as without ATP
        assert self.report(name, "crash").suspects == {1}
        assert f"status {status}\n" in self.logs[name]
        assert "{}:{}".format(*line_of(DOZES, "crash")) in self.logs[name]

    def assert_hang(self, name):
        assert self.report(name, "timeout") and "ATP now aborts the job." in self.logs[name]


def test_slow_server(prefix, build, tmp_path):
    session = Session(prefix, build, tmp_path, "slow")
    session.assert_healthy("healthy")
    assert session.report("snapshot", "request") and "status" not in session.logs["snapshot"]
    session.assert_crash("crash")
    session.assert_hang("srun-hang")
    assert not list((session.saved / "state").iterdir())


def test_server_that_stalls(prefix, build, tmp_path):
    """The late jobs start during the stall. Reports arrive once the server is back."""
    session = Session(prefix, build, tmp_path, "stalls")
    assert "home/state does not answer" in session.logs["list"]
    assert re.findall(r"(?m)^(\d\.0) +2 ", session.logs["list"]) == ["1.0", "2.0"]  # from Slurm
    for name in "srun-healthy", "late-healthy":
        session.assert_healthy(name)
    for name in "snapshot", "srun-snapshot":
        assert session.report(name, "request") and "status 1\n" in session.logs[name]
    for name in "crash", "srun-crash":
        session.assert_crash(name)
    session.assert_hang("late-hang")
    for name in "snapshot", "srun-snapshot", "crash", "srun-crash", "late-hang":
        assert NOT_SAVED_YET in session.logs[name]


def test_hosts_wait_for_locks_only_if_the_server_calls_back(prefix, build, tmp_path):
    session = Session(prefix, build, tmp_path, "versions")
    for version, finding in ("4.2", "is to call back"), ("4.0", "does not call back"):
        session.assert_crash(f"nfs{version}")
        first, second = (read(tmp_path / f"log{version}/atp.{host}.log") for host in ("n1", "n2"))
        assert finding in first and finding in second
        assert version == "4.2" or "woken" not in first + second
    assert not list((session.saved / "state").iterdir())
