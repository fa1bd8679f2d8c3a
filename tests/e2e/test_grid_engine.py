"""mpirun in jobs of a real Grid Engine, which starts Open MPI's daemons itself."""

import re
import shutil
import subprocess

import pytest

from jobs import line_of, snapshot
from machines import TESTS, Report, read, wait_for
from rehearsal import DOZES

GRID_ENGINE = TESTS / "testbed" / "gridengine"

pytestmark = pytest.mark.slow


@pytest.fixture
def machine(cluster):
    machine = cluster()
    subprocess.run([GRID_ENGINE, "--unpack"], check=True)
    machine.env.update(line.split("=", 1) for line in machine.run(GRID_ENGINE).out.splitlines())
    for name in "ATP_RSH", "OMPI_MCA_plm_rsh_agent":
        del machine.env[name]
    return machine


class BatchJob:
    def __init__(self, machine, build, wrapper, *options):
        self.machine, self.out = machine, machine.work / f"out{len(machine.jobs)}"
        shutil.rmtree(machine.output, ignore_errors=True)
        (machine.work / "script").write_text(
            f"{wrapper} mpirun {build(DOZES, '-DWITH_MPI')}\necho status $?\n")
        machine.run("qsub", "-V", "-cwd", "-j", "y", "-o", self.out, "-pe", "mpi", 6, *options,
                    "script")
        wait_for(lambda: read(self.out).count("ready") == 6, "the job to start")

    def end(self, order=None):
        """Returns what it has printed."""
        if order:
            (self.machine.work / order).touch()
        self.machine.run("sh", "-c", "while qstat | grep -q .; do sleep 0.5; done")
        if order:
            (self.machine.work / order).unlink()
        return read(self.out)


def assert_whole(report, trigger):
    assert (report["trigger"], report["missing"], len(report["hosts"])) == (trigger, "", 3)
    assert report.within("main") == set(range(6))


def test_jobs_with_atp(machine, build):
    job = BatchJob(machine, build, "atp-run")
    assert re.fullmatch(r"JOBID.*\n\d+ +6 +3 .*dozes\n", machine.run("atp-dump", "--list").out)
    assert_whole(snapshot(machine, 1, host="n2"), "request")
    assert job.end("finish").endswith("ready\nstatus 0\n")
    machine.assert_tidy()

    printed = BatchJob(machine, build, "atp-run").end("crash.3")
    assert printed.count("ATP:") == 1 and printed.endswith("status 139\n")
    assert_whole(machine.report(), "crash")
    assert machine.report().at(*line_of(DOZES, "crash")) == {3}

    printed = BatchJob(machine, build, "atp-run --hang-timeout=4").end("hang")
    assert printed.count("ATP now aborts the job.") == 1
    assert_whole(machine.report(), "timeout")


def test_task_of_an_array_without_atp(machine, build):
    job = BatchJob(machine, build, "", "-t", 7)
    assert re.fullmatch(r"JOBID.*\n1_7 .* script \(without ATP\)\n",
                        machine.run("atp-dump", "--list", host="n2").out)
    assert_whole(snapshot(machine, "1_7", host="n2"), "request")
    machine.run("atp-dump", "--hang", "--kill", "1_7", host="n2")
    assert "status 0" not in job.end()


def test_time_limit_in_a_queue_that_sends_sigterm(machine, build):
    """The job makes progress, so no other SIGTERM would be reported."""
    machine.run("qconf", "-mattr", "queue", "terminate_method", "SIGTERM", "all.q")
    BatchJob(machine, build, "exec atp-run", "-l", "h_rt=45").end()
    assert_whole(Report(wait_for(lambda: list(machine.output.glob("*/report.json")),
                                 "the report")[0].parent), "terminated")
