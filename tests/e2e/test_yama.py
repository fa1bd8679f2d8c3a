"""Under each scope of Yama, a user without root gets the best report that it allows."""

from guest import NEEDS_GUEST, run_in_guest
from jobs import line_of
from machines import TESTS, Report, read

pytestmark = NEEDS_GUEST

WAITS = "programs/waits.c"


class Run:
    def __init__(self, directory):
        self.log, self.stranger = read(directory / "log"), read(directory / "stranger")
        self.snapshot = Report(None, read(directory / "snapshot.json"))
        self.snapshot_text = " ".join(read(directory / "snapshot.txt").split())
        self.directory = directory

    @property
    def report(self):
        (last,) = self.directory.glob("atp.*")
        return Report(last)

    def assert_crash_is_whole(self):
        report = self.report
        assert (report["trigger"], report["missing"], report.suspects) == ("crash", "", {1})
        assert report.within("main") == {0, 1} and report.at(*line_of(WAITS, "sleeps")) == {1}
        assert self.log.count("ATP: job") == 1 and "status 139\n" in self.log


def test_all_scopes(prefix, build, tmp_path):
    run_in_guest(prefix, tmp_path, build(WAITS, "-O1"), read(TESTS / "programs/sites/yama.sh"),
                 ["--hosts", "1"])
    runs = {name: Run(tmp_path / name)
            for name in ["bare", "scope1", "moved", "moved-any", "scope2", "scope3"]}

    sleeper = " ".join(read(tmp_path / "sleeper").split())
    assert "ptrace is denied. Start the job with atp-run" in sleeper and "status 1" in sleeper
    for name in "bare", "scope1", "moved", "moved-any":
        snapshot = runs[name].snapshot
        assert (snapshot["missing"], snapshot.activity("denied")) == ("", set()), name
        assert snapshot.at(*line_of(WAITS, "sleeps")) == {1}
        assert "ptrace_scope" not in runs[name].log + runs[name].snapshot_text
    # Only the agent may trace a rank, unless Open MPI has let everyone.
    assert "not permitted" in runs["scope1"].stranger and "not permitted" in runs["moved"].stranger
    assert runs["moved-any"].stranger == "00000000\n"
    runs["scope1"].assert_crash_is_whole()

    # That summary goes into the launcher's own file, which Yama does not let the agent share.
    killed = runs["moved"]
    assert killed.report["trigger"] == "killed"
    assert killed.report.summary.splitlines()[0] in killed.log and killed.log.endswith("\n2000\n")

    for scope in 2, 3:
        run = runs[f"scope{scope}"]
        assert (run.snapshot["missing"], run.snapshot.within("main")) == ("1", {0})
        assert "No stack from rank 1: ptrace is denied. Allow ptrace" in run.snapshot_text
        assert f"kernel.yama.ptrace_scope is {scope}" in run.snapshot_text
        run.assert_crash_is_whole()
        assert f"kernel.yama.ptrace_scope is {scope}" in run.log
