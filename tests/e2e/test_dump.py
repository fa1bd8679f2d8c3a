"""atp-dump on jobs with and without ATP."""

import os
import re

import pytest

from jobs import Case, await_stall, lammps, line_of, mpirun, snapshot, waiting
from machines import read, wait_for
from terminal import Terminal

WAITS = "programs/waits.c"
ALL = set(range(6))


@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_snapshot_reads_as_designed_and_the_job_goes_on(cluster, build, private):
    machine = cluster(private=private)
    job = waiting(machine, build, "sleeper")
    await_stall(machine)
    dump, report = machine.run("atp-dump", "--hang"), machine.report()
    assert (report["trigger"], report["transport"], report["missing"]) == ("request", "pmix", "")
    assert report.proven and report.at(*line_of(WAITS, "sleeper's barrier")) == ALL - {1}
    assert "Rank 1 is not in MPI: it sleeps in await_sigusr1 at {}:{}".format(
        *line_of(WAITS, "sleeps")) in " ".join(dump.out.split())
    assert 1 in report.activity("blocked") and len(dump.out.splitlines()) <= 24
    assert all(0 < entry["vm_rss_kb"] <= entry["vm_hwm_kb"] < entry["vm_size_kb"]
               and entry["cpu_percent"] >= 0 and entry["state"] for entry in report["processes"])
    machine.kill("USR1", job.rank_pid(1))
    assert job.wait() == 0 and job.err == ""
    machine.assert_tidy()


def test_from_a_host_without_ranks_and_from_one_that_shares_nothing(cluster, build):
    for private, host in ((False, "n4"), (True, "n3")):
        machine = cluster(hosts=4, private=private)
        machine.hosts = "n1:2,n2:2,n3:2"
        waiting(machine, build, "one")
        assert snapshot(machine, host=host)["missing"] == ""


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("wrapper", [["atp-run"], []], ids=["atp", "bare"])
def test_blocked_calls_are_not_disturbed(host, build, flags, wrapper):
    job = host.start(*wrapper, "mpirun", "-np", 1, build(WAITS, flags), "calls").until("blocks", 4)
    host.let_all_run()
    report = snapshot(host, job.pid)
    assert report.at(*line_of(WAITS, "epoll")) == report.at(*line_of(WAITS, "write")) == {0}
    host.run("atp-dump", "--hang", "--samples=30", "--interval=1ms")
    host.run("atp-dump", "--profile=0.2")
    host.go()
    assert job.wait() == 0
    assert (job.out.count("whole"), job.out.count("disturbed")) == (3, 0)


@pytest.mark.parametrize("wrapper", [["atp-run"], []], ids=["atp", "bare"])
def test_killing_the_snapshot_leaves_no_rank_stopped(host, build, wrapper):
    job = host.start(*wrapper, "mpirun", "-np", 2, build(WAITS), "all_move").until("ready", 2)
    agents = len(host.processes("atp-agent"))
    dump = host.start("atp-dump", "--hang", "--samples=10000", "--interval=1ms", job.pid)
    wait_for(lambda: len(host.processes("atp-agent")) > agents, "the sampling")
    victims = " ".join(map(str, [*host.processes("atp-agent"), dump.pid]))
    host.run("sh", "-c", f"kill -s KILL {victims}", status=None)  # one may end with another
    host.go()
    assert job.wait() == 0


def test_snapshot_of_ranks_in_finalize(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "finalize")
    await_stall(machine)
    report = snapshot(machine)
    assert report.within("MPI_Finalize") == ALL - {1}
    assert (report.suspects, report["transport"]) == ({1}, "pmix")
    machine.go()
    assert job.wait() == 0


def test_early_exit_after_a_snapshot_is_still_noticed(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "leave")
    assert snapshot(machine)["transport"] == "pmix"
    machine.go()
    assert job.wait() == 1
    assert "Rank 2 exited with status 0 before MPI_Finalize" in job.err


def test_rank_that_has_not_reached_init(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "before_init")
    report = snapshot(machine)
    assert report.within("MPI_Init_thread") == ALL - {1}
    assert report.suspects == {1} and "Ranks 0,2-5 wait in MPI_Init at" in report.text
    machine.go()
    assert job.wait() == 0


def test_stopped_rank_comes_before_a_late_one_and_stays_stopped(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one")
    machine.stop(job.rank_pid(4))
    report = snapshot(machine)
    assert report.activity("stopped") == {4} and report.causes == [("stopped", {4}), ("late", {1})]
    assert "stopped by a signal" in report.text and 4 in report.within("MPI_Barrier")
    wait_for(lambda: machine.process_state(job.rank_pid(4)) == "T", "the rank to stay stopped")


def test_rank_in_uninterruptible_sleep(cluster, build):
    machine = cluster()
    waiting(machine, build, "kernel")
    await_stall(machine)
    report = snapshot(machine)
    assert report.activity("uninterruptible") == {1}
    assert (report.suspects, report.process(1)["state"], report["missing"]) == ({1}, "D", "")


def test_rank_under_a_debugger(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one")
    machine.start("gdb", "-batch", "-iex", "set debuginfod enabled off", "-p", job.rank_pid(1),
                  "-ex", "shell echo holding; sleep 1000").until("holding")
    report = snapshot(machine)
    assert report.activity("traced") == report.suspects == report.within("await_go") == {1}


def test_without_ptrace(cluster, build):
    machine, deny = cluster(), build("programs/no_ptrace.c", compiler="gcc")
    job = waiting(machine, build, "one", wrapper=[deny, "atp-run"])
    await_stall(machine)
    report = snapshot(machine)
    assert report.within("MPI_Barrier") == ALL - {1}
    assert report.suspects == {1} and report.activity("denied")
    machine.go()
    assert job.wait() == 0
    spinner = machine.start("sh", "-c", "echo ready; while :; do :; done").until("ready")
    dump = machine.run(deny, "atp-dump", "--hang", spinner.pid, status=1)
    assert "ptrace is denied. Start the job with atp-run" in dump.out


def test_listing_and_choosing(cluster, build):
    machine = cluster()
    assert "no running job" in machine.run("atp-dump", "--hang", status=1).err
    jobs = [waiting(machine, build, "one"), waiting(machine, build, "one", wrapper=[])]
    rows = [line.split() for line in machine.run("atp-dump", "--list").out.splitlines()]
    assert rows[0] == ["JOBID", "RANKS", "HOSTS", "AGE", "COMMAND"] and len(rows) == 3
    assert rows[1][1:3] + rows[1][5:] == ["6", "3", jobs[0].process.args[-2]]
    assert rows[2][:2] + rows[2][-2:] == [str(jobs[1].pid), "6", "(without", "ATP)"]
    for name, problem in ([], "several jobs"), (["x7"], "no running job is called 'x7'"):
        refusal = machine.run("atp-dump", "--hang", *name, status=1).err
        assert problem in refusal and rows[1][0] in refusal and rows[2][0] in refusal
    assert snapshot(machine, rows[1][0]).process(0)["pid"] == jobs[0].rank_pid(0)


def test_list_clears_dead_entries(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one")
    (entry,) = machine.state.iterdir()
    machine.kill("KILL", *machine.processes("atp-agent"))
    machine.go()
    assert job.wait() == 0 and entry.exists()
    for path in entry, *entry.iterdir():
        os.utime(path, (0, 0))
    assert "no running jobs" in machine.run("atp-dump", "--list", host="n2").out
    assert not entry.exists()


@pytest.mark.parametrize("words", [[], ["--hang", "--list"], ["--hang", "--samples=0"],
                                   ["--hang", "--interval=soon"], ["--hang", "1", "2"],
                                   ["--profile=0"], ["--hang", "--samples=999", "--interval=1m"]])
def test_bad_usage(host, words):
    assert host.run("atp-dump", *words, status=2).err.startswith("atp-dump: ")


@pytest.mark.parametrize("wrapper, private", [(["atp-run"], False), (["atp-run"], True),
                                              ([], False)], ids=["atp", "private", "bare"])
def test_kill(cluster, build, wrapper, private):
    machine = cluster(private=private)
    job = waiting(machine, build, "one", wrapper=wrapper)
    machine.run("atp-dump", "--hang", "--kill")
    assert job.wait() != 0 and "ATP" not in job.err
    assert machine.report()["missing"] == ""
    machine.assert_tidy()


def test_host_without_an_agent_is_visited_and_progress_shows(cluster, build):
    machine = cluster()
    waiting(machine, build, "one")
    machine.kill("KILL", *machine.on_host("atp-agent", "n2"))
    terminal = Terminal(machine, width=120)
    terminal.run("atp-dump", "--hang", ATP_MAX_ANALYSIS_TIME="8")
    terminal.until("4 of 6 ranks have answered")
    terminal.until("Explore it with", without=["have answered"])
    assert (machine.report()["missing"], machine.report()["transport"]) == ("", "remote-shell")


@pytest.mark.parametrize("name", ["hang/blocked_io.c", "hang/skipped_collective.c",
                                  "hang/python_exception.py"])
def test_job_without_atp_is_judged_by_its_stacks(cluster, build, name):
    machine, case = cluster(), Case(name)
    job = machine.start(*mpirun(machine), "sh", "-c", '"$@"; true', "sh", *case.command(build))
    job.until("KeyError" if name.endswith(".py") else "ready")
    machine.let_all_run()
    report = snapshot(machine, job.pid)
    assert report.suspects == case.suspects and case.is_in_place(report)
    assert report["transport"] == "remote-shell" and not report.proven
    assert "no MPI records" in report["verdict"]["evidence"]


def test_unreachable_hosts_are_named(cluster, build):
    machine = cluster()
    waiting(machine, build, "one", wrapper=[])
    dump = machine.run("atp-dump", "--hang", ATP_RSH="/no/such/shell")
    assert machine.report()["missing"] == "2-5"
    assert "Cannot reach n2: cannot run /no/such/shell" in dump.out


def thermodynamic_rows(machine):
    return re.findall(r"(?m)^ *\d+(?: +[-\d.e]+){5} *$", read(machine.work / "log.lammps"))


@pytest.mark.slow
def test_snapshots_leave_lammps_results_unchanged(cluster):
    machine = cluster(hosts=2)
    command = ["mpirun", "-H", "n1,n2", "-np", 2, *lammps(machine, 10**7, thermo=10)]
    job = machine.start("atp-run", *command)
    wait_for(lambda: thermodynamic_rows(machine), "LAMMPS to run")
    for _ in range(50):  # 10 ms may pass without progress, but that proves nothing
        assert not snapshot(machine, "--interval=5ms").proven
    assert snapshot(machine, "--samples=20").text.startswith("The job is moving")
    machine.kill("TERM", job.pid)
    job.wait()
    watched = thermodynamic_rows(machine)[:-1]
    lammps(machine, 10 * len(watched), thermo=10)
    machine.run(*command)
    assert len(watched) > 2 and thermodynamic_rows(machine)[:len(watched)] == watched
