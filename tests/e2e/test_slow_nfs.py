"""Jobs whose state and output directories are on a real NFS server that is slow, or stalls."""

from guest import NEEDS_GUEST, run_in_guest
from jobs import line_of
from machines import TESTS, Report, read
from rehearsal import DOZES

pytestmark = NEEDS_GUEST


def test_slow_and_stalled_server(prefix, build, tmp_path):
    run_in_guest(prefix, tmp_path, build(DOZES, "-DWITH_MPI"),
                 read(TESTS / "programs/sites/nfs.sh"),
                 ["--hosts", "3", "--slurm", "--nfs", "home"])
    logs = {path.stem: "".join(line for line in read(path).splitlines(True)
                               if "Warning: setpgid" not in line)
            for path in tmp_path.glob("*.log")}
    print(logs)

    for name in "slow-healthy", "stalls-srun-healthy", "stalled-healthy":
        assert logs[name] == "ready\nready\n" and not (tmp_path / "saved" / name).exists()
    assert (tmp_path / "left-when-slow").read_text() == ""

    def report_of(name):
        """After a stall it arrives once the server is back."""
        assert logs[name].count("ATP:") == 1 and "No stack from" not in logs[name], name
        assert name.startswith("slow") or "The report is not saved yet" in logs[name], name
        (directory,) = (tmp_path / "saved" / name).glob("atp.*")
        report = Report(directory)
        assert (report.within("main"), report["missing"]) == ({0, 1}, ""), name
        return report

    for name in "slow-crash", "stalls-crash", "stalls-srun-crash", "stalled-crash":
        assert report_of(name).suspects == {1} and "status 139\n" in logs[name], name
        assert "{}:{}".format(*line_of(DOZES, "crash")) in logs[name], name
    for name in "slow-srun-hang", "stalls-hang":
        assert report_of(name)["trigger"] == "timeout", name
        assert "ATP now aborts the job." in logs[name], name
    for name in "slow-snapshot", "stalls-snapshot", "stalls-srun-snapshot":
        assert report_of(name)["trigger"] == "request", name
        assert ("status 1\n" in logs[name]) == name.startswith("stalls"), name
    # Slurm still knows of its own.
    assert "home/state does not answer" in logs["stalls-list"]
    assert logs["stalls-list"].count("(without ATP)") == 2
