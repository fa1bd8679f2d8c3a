"""ATP_HANG_TIMEOUT, and the calls of atp.h."""

import re
import shutil

import pytest

from jobs import Case, lammps, line_of, mpirun, snapshot, waiting
from machines import Report, wait_for

WATCHED = ["atp-run", "--hang-timeout=3"]


def requests_served(machine):
    return len(list(machine.state.glob("*/result.*")))


QUICK = ("hang/wait_chain.c", "hang/endless_loop.c", "hang/python_reduction.py")


@pytest.mark.parametrize("name, private", [
    ("hang/wait_chain.c", True),
    *(pytest.param(name, False, marks=[pytest.mark.slow] * (name not in QUICK))
      for name in Case.names("hang"))])
def test_case(cluster, build, name, private):
    machine, case = cluster(private=private), Case(name)
    job = machine.start("atp-run", "--hang-timeout=4", *mpirun(machine), *case.command(build))
    assert job.wait() == 137
    report = machine.report()
    assert (report["trigger"], report["missing"], report.suspects) == ("timeout", "", case.suspects)
    assert case.is_in_place(report)
    # At times mpirun then hangs itself, and is killed.
    report_only = job.err.replace("ATP: the launcher has not ended the job", "", 1)
    assert report_only.count("ATP:") == 1 and "ATP now aborts the job." in job.err
    machine.assert_tidy()


def test_hang_before_init(cluster, build):
    machine = cluster()
    assert waiting(machine, build, "before_init", wrapper=WATCHED).wait() == 137
    assert machine.report().suspects == {1} and machine.report()["idle_us"] >= 10e6


def test_failing_polls_are_no_progress(cluster, build):
    machine = cluster()
    assert waiting(machine, build, "polls", wrapper=WATCHED).wait() == 137
    report = machine.report()
    assert report.suspects == {1} and report.text.count("for messages from rank 1") == 2
    assert "Ranks 0,2,4 poll in MPI_Test" in report.text and "tag 5" in report.text


@pytest.mark.parametrize("way, record", [("last_moves", 1), ("last_moves", 0),
                                         ("tells_progress", 1)])
def test_one_rank_that_progresses_keeps_it_silent(cluster, build, way, record):
    machine = cluster()
    job = waiting(machine, build, way, wrapper=[*WATCHED, f"--record={record}"])
    wait_for(lambda: requests_served(machine) >= 2, "the watchdog to ask twice")
    assert snapshot(machine).text.startswith("The job is moving: rank 5")
    machine.go()
    assert job.wait() == 0 and job.err == "" and not machine.reports()


def test_continue_reports_a_standstill_once(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one", wrapper=[*WATCHED, "--hang-action=continue"])
    job.until("The job goes on.")
    before = requests_served(machine)
    wait_for(lambda: requests_served(machine) >= before + 2, "the watchdog to ask again")
    machine.go()
    assert job.wait() == 0 and machine.report().suspects == {1}


def test_hold_keeps_the_job_until_it_is_released(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one", wrapper=[*WATCHED, "--hang-action=hold"])
    job.until("Attach with: atp-gdb")
    assert snapshot(machine).suspects == {1}
    machine.run("atp-dump", "--release")
    assert job.wait() == 137 and len(machine.reports()) == 1


def test_suspended_job_does_not_hang(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "all_move", wrapper=WATCHED)
    pids = [job.rank_pid(rank) for rank in range(6)]
    machine.kill("STOP", *pids)
    wait_for(lambda: requests_served(machine) >= 2, "the watchdog to look")
    machine.kill("CONT", *pids)
    machine.go()
    assert job.wait() == 0 and not machine.reports()


def test_job_is_not_aborted_when_a_host_is_silent(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "last_moves", wrapper=[*WATCHED, "--max-analysis-time=3"])
    machine.kill("KILL", *machine.on_host("atp-agent", "n3"))
    job.until("The job goes on, since not all hosts answered.")
    machine.go()
    assert job.wait() == 0


def test_silent_through_real_applications(host):
    sample = open("/usr/share/doc/hpcc/examples/_hpccinf.txt").read()
    (host.work / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(?= +Ns)", "300", sample)
                                           .replace("2            Ps", "1 Ps"))
    for command in ["hpcc"], lammps(host, 1500):
        job = host.run("atp-run", "--hang-timeout=15", "mpirun", "-np", 2, *command)
        assert "ATP" not in job.err and not host.reports()
    assert "Success=1" in (host.work / "hpccoutf.txt").read_text()


def test_atp_dump_call(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "dumps")
    assert job.wait() == 0 and job.err.count("ATP:") == 1
    assert machine.report().at(*line_of("programs/waits.c", "dump")) == {3}


def test_fortran_calls_and_call_sites(cluster, build, prefix):
    machine, source = cluster(), "programs/calls.f90"
    program = build(source, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-latp")
    assert machine.start(*WATCHED, *mpirun(machine), program).wait() == 137
    asked, hung = map(Report, machine.reports())
    assert asked.at(*line_of(source, "dump")) == {0}
    assert hung.text == ("Collective 2 on MPI_COMM_WORLD does not match: rank 0 called MPI_Barrier "
                         "at {}:{} in calls; ranks 1-5 called MPI_Allreduce at {}:{} in calls."
                         ).format(*line_of(source, "barrier"), *line_of(source, "reduce"))


def test_unknown_mpi_library_disarms_it(host, build, prefix):
    shutil.copytree(prefix, host.work / "atp", symlinks=True,
                    ignore=shutil.ignore_patterns("libatp-*"))
    job = host.start(host.work / "atp/bin/atp-run", "--hang-timeout=3", "mpirun", "-np", 2,
                     build("programs/waits.c"), "one").until("ready", 2)
    wait_for(lambda: int(host.run("atp-dump", "--list").out.split()[8]) >= 5, "the timeout")
    assert "no MPI records" in snapshot(host)["verdict"]["evidence"]
    host.go()
    assert job.wait() == 0 and not host.reports()
