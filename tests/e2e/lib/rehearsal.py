"""The three reports that every way of starting a job must give whole."""

from jobs import line_of, snapshot
from machines import Report

DOZES = "programs/sites/dozes.c"


def rehearse(machine, start, size, hosts, hang_timeout=5):
    """`start(**settings)` starts DOZES under ATP. One job gives a snapshot and then hangs, and
    another crashes."""
    def assert_whole(report, trigger):
        assert (report["trigger"], report["missing"]) == (trigger, "")
        assert len(report["hosts"]) == hosts and report.within("main") == set(range(size))

    job = start(ATP_HANG_TIMEOUT=hang_timeout).until("ready", size)
    assert_whole(snapshot(machine, "--samples=1"), "request")
    (machine.work / "hang").touch()
    assert job.wait() != 0 and job.err.count("ATP now aborts the job.") == 1
    watchdogs = machine.report()
    assert_whole(watchdogs, "timeout")
    machine.assert_tidy()

    job = start().until("ready", size)
    (machine.work / f"crash.{size - 1}").touch()
    assert job.wait() != 0 and job.err.count("ATP:") == 1
    (directory,) = set(machine.reports()) - {watchdogs.directory}
    report = Report(directory)
    assert_whole(report, "crash")
    assert report.at(*line_of(DOZES, "crash")) == report.suspects == {size - 1}
    machine.assert_tidy()
