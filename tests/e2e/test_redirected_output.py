"""A summary in a file that the job goes on writing, with and without pidfd_getfd."""

import pytest

from jobs import Case, mpirun
from machines import read, wait_for
from rehearsal import DOZES, rehearse

# Far more than a summary holds.
LATER_OUTPUT = "".join(f"{number}\n" for number in range(1, 2001))


def old_kernel(build):
    return build("programs/no_ptrace.c", "-DREFUSED=SYS_pidfd_getfd", "-DREFUSAL=ENOSYS",
                 compiler="gcc")


def run_into_log(host, kernel, *command):
    script = """{ echo before; atp-run "$@"; touch ended
                  until [ -e go ]; do sleep 0.1; done; seq 2000; } > log 2>&1"""
    job = host.start(*kernel, "sh", "-c", script, "sh", *command)
    wait_for((host.work / "ended").exists, "the job's end")
    host.assert_tidy()
    host.go()
    assert job.wait() == 0
    return read(host.work / "log")


def assert_nothing_is_overwritten(host, log):
    heading, _, verdict = host.report().summary.splitlines()[:3]
    assert log.startswith("before\n")
    assert f"{heading}\n" in log and f"{verdict}\n" in log
    assert log.endswith(LATER_OUTPUT)


@pytest.mark.parametrize("is_old", [False, True], ids=["new-kernel", "old-kernel"])
def test_program_that_crashes(host, build, is_old):
    log = run_into_log(host, [old_kernel(build)] * is_old, "/usr/bin/python3", "-c",
                       "import os; os.abort()")
    assert_nothing_is_overwritten(host, log)


@pytest.mark.slow
def test_mpirun_that_ends_the_job(host, build):
    """The summary of a killed rank goes to mpirun's own standard error."""
    log = run_into_log(host, [old_kernel(build)], "mpirun", "-np", 6,
                       *Case("death/sigkill.c").command(build))
    assert_nothing_is_overwritten(host, log)


@pytest.mark.slow
def test_all_reports_on_an_old_kernel(cluster, build):
    machine = cluster(hosts=2)
    command = [old_kernel(build), "atp-run", *mpirun(machine, 3), build(DOZES, "-DWITH_MPI")]
    rehearse(machine, lambda **settings: machine.start(*command, **settings), 3, 2)


def test_file_that_is_being_rewritten_is_not_appended_to(host, build):
    (host.work / "log").write_text("old text\n")
    host.run(old_kernel(build), "sh", "-c", "atp-run printf new 1<> log 2>&1")
    assert read(host.work / "log") == "new text\n"
