"""Crashes of MPI jobs on several hosts."""

import re

import pytest

from jobs import Case, lammps, line_of, mpirun
from machines import Report, ranks, read, wait_for

REMOTE_CONTROL = "programs/remote_control.c"


@pytest.mark.parametrize("name, private", [
    pytest.param(name, private, id=f"{name}-{'private' if private else 'shared'}",
                 marks=[pytest.mark.slow] * (private and name != "crash/segv.c"))
    for name in Case.names("crash") for private in (False, True)])
def test_case(cluster, build, name, private):
    machine, case = cluster(private=private), Case(name)
    job = machine.run("atp-run", *mpirun(machine), *case.command(build),
                      status=int(case.header.get("status", 134)))
    report = machine.report()
    case.check_failure(report)
    assert report["transport"] == "pmix"
    assert job.err.count("ATP:") == 1
    machine.assert_tidy()


@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_mpirun_on_a_host_without_ranks(cluster, build, private):
    machine = cluster(hosts=4, private=private)
    job = machine.run("atp-run", "--output-dir=.", "mpirun", "-H", "n2:2,n3:2,n4:2",
                      build("cases/crash/segv.c"), status=139)
    (report,) = map(Report, machine.work.glob("atp.*"))
    assert (report.suspects, report["missing"], report["transport"]) == ({4}, "", "pmix")
    assert "6 ranks on 3 hosts" in job.err


def test_summary_reads_as_designed(cluster, build):
    machine = cluster()
    program = build("cases/crash/segv.c")
    job = machine.run("atp-run", *mpirun(machine), program, status=139)
    report = machine.report()
    summary = job.err[job.err.index("ATP:"):].splitlines()
    assert summary[:16] == [
        f"ATP: job {report['job']['id']} ({program}, 6 ranks on 3 hosts) crashed",
        "",
        f"Rank 4 (n3, pid {report['hosts'][2]['pids'][0]}) died of SIGSEGV: "
        "write to unmapped address 0x0",
        "  segv.c:14   cells[index] = value; // at: 4",
        "  cells = NULL, index = 0, value = 4",
        "The other 5 ranks wait in MPI_Barrier at segv.c:36.",
        "",
        "[4]      main  segv.c:35",
        "         └─ solve_step  segv.c:23",
        "            └─ apply_boundary  segv.c:18",
        "               └─ set_cell  segv.c:14 (inlined)   <- SIGSEGV",
        "[0-3,5]  main  segv.c:36",
        "         └─ MPI_Barrier",
        "",
        "No core files: ulimit -c is 0.",
        f"Explore it with: atpview {machine.output}/atp.{report['job']['id']}-1",
    ]
    assert "libatp" not in (report.directory / "report.json").read_text()
    assert all(len(process["threads"]) > 1 for process in report["processes"])
    assert report.directory.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("hosts, fanout", [(3, 32), pytest.param(16, 4, marks=pytest.mark.slow)])
def test_lammps(cluster, hosts, fanout):
    machine = cluster(hosts=hosts)
    job = machine.start("atp-run", f"--fanout={fanout}", *mpirun(machine, 2 * hosts),
                        *lammps(machine, 10**6))
    wait_for(lambda: "Step" in read(machine.work / "log.lammps"), "LAMMPS to run")
    machine.kill("SEGV", machine.on_host("lmp", f"n{hosts}")[0])
    assert job.wait() == 139
    report = machine.report()
    assert (report["missing"], report["transport"], len(report["hosts"])) == ("", "pmix", hosts)
    assert report.suspects < ranks(report["hosts"][-1]["ranks"])
    assert report.within("LAMMPS_NS::Input::file()") == set(range(2 * hosts))
    summary = re.search(r"(?s)ATP:.*Explore it with[^\n]*", job.err)[0]
    assert " -g " not in summary and summary.count("DEBUGINFOD_URLS") == 1
    assert "sent by pid" in summary
    assert len(summary.splitlines()) <= 24


def test_two_jobs_at_once_do_not_mix(cluster, build):
    machine = cluster()
    jobs = [machine.start("atp-run", *mpirun(machine), build(REMOTE_CONTROL), f"order{number}")
            for number in range(2)]
    pids = [{job.rank_pid(rank) for rank in range(6)} for job in jobs]
    for number in range(2):
        (machine.work / f"order{number}").write_text(f"crash {2 + number}\n")
    assert [job.wait() for job in jobs] == [139, 139]
    reports = sorted(map(Report, machine.reports()), key=lambda report: min(report.suspects))
    assert [report.suspects for report in reports] == [{2}, {3}]
    assert [{entry["pid"] for entry in report["processes"]} for report in reports] == pids
    assert [job.err.count("ATP:") for job in jobs] == [1, 1]


def test_crash_after_finalize_accounts_for_every_rank(cluster, build):
    machine = cluster()
    (machine.work / "order").write_text("late 3\n")
    machine.run("atp-run", *mpirun(machine), build(REMOTE_CONTROL), "order", status=139)
    report = machine.report()
    assert report.at(*line_of(REMOTE_CONTROL, "late crash")) == {3}
    listed = [report["nodes"][0]["ranks"], report["missing"], report.get("finished", "")]
    assert sorted(rank for text in listed for rank in ranks(text)) == list(range(6))
    machine.assert_tidy()


def test_job_without_mpi_is_gathered_through_the_directory(cluster, build):
    machine = cluster()
    program = build("programs/faults.c", "-D_GNU_SOURCE", compiler="gcc")
    job = machine.start("atp-run", *mpirun(machine), program, "wait_to_be_killed")
    job.until("pid", 6)
    machine.kill("BUS", machine.on_host("faults", "n2")[0])
    assert job.wait() == 135
    report = machine.report()
    assert (report["transport"], report.within("wait_to_be_killed")) == ("directory", set(range(6)))


def test_unwritable_output_still_gives_the_summary(host, build):
    (host.work / "order").write_text("crash 1\n")
    job = host.run("atp-run", "--output-dir=/dev/null/reports", "mpirun", "-np", 2,
                   build(REMOTE_CONTROL), "order", status=139)
    assert "Rank 1 (" in job.err
    assert "The report was not saved: cannot create /dev/null/reports: Not a directory" in job.err


def test_unwritable_state_directory_still_gives_a_whole_report(cluster, build):
    machine = cluster()
    (machine.work / "order").write_text("crash 3\n")
    machine.run("atp-run", "--state-dir=/proc/none", *mpirun(machine), build(REMOTE_CONTROL),
                "order", status=139)
    assert (machine.report()["missing"], machine.report()["transport"]) == ("", "pmix")
