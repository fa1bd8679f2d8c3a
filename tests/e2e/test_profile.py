"""Profiles. Shares within a few points need an idle machine, and tests/bench/accuracy has those."""

import pytest

from jobs import BOTH_ABIS, lammps, line_of
from machines import Report, read, wait_for

WORKLOAD = "programs/workload.c"
PAIR = ["mpirun", "-H", "n1,n2", "-np", 2]


def samples(report, function):
    return sum(measure["sum"] for measure in report.measures("function", function))


@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_whole_run(cluster, build, private):
    machine = cluster(hosts=2, private=private)
    job = machine.run("atp-run", "--profile", *PAIR, build(WORKLOAD), 30, 1, 0)
    report = machine.report()
    assert (report["trigger"], report["missing"]) == ("profile", "")
    assert report.process(0)["waited_us"] > report.process(1)["waited_us"]
    assert "of the time is lost" in job.err and job.err.count("\n") <= 24
    assert samples(report, "solve") > samples(report, "assemble") > samples(report, "check") > 0
    (send,), (reduce,) = (report.measures("call", f"MPI_{name}") for name in ("Isend", "Allreduce"))
    assert (send["count"], send["bytes"], send["sizes"]) == (60, 480000, [0, 0, 0, 0, 60, 0, 0, 0])
    assert (reduce["count"], reduce["bytes"]) == (60, 1440)
    assert reduce["place"] == "{}:{}".format(*line_of(WORKLOAD, "reduce"))
    assert reduce["place"] in {line["place"] for line in report.measures("line", "MPI_Allreduce")}
    assert "waiting for the last rank, most often rank 1" in report.summary
    assert report.activity("growing") == {0} and "on rank 0" in job.err
    for node in report["nodes"]:
        below = sum(child["samples"] for child in report["nodes"]
                    if child.get("parent") == node["id"])
        assert node["min"] + node["max"] == node["samples"] >= below
    machine.assert_tidy()


@pytest.mark.parametrize("wrapper", [["atp-run"], []], ids=["atp", "bare"])
def test_running_job(cluster, wrapper):
    machine = cluster(hosts=2)
    job = machine.start(*wrapper, *PAIR, *lammps(machine, 10**7))
    wait_for(lambda: "Step" in read(machine.work / "log.lammps"), "LAMMPS to run")
    for _ in range(2):
        dump = machine.run("atp-dump", "--profile", 2)
        report = Report(machine.reports()[-1])
        assert samples(report, "LAMMPS_NS::PairLJCut::compute") > 0 and "User code" in dump.out
        assert 0 < report["nodes"][0]["max"] <= 202
        assert bool(report.measures("call", "MPI_Send")) == bool(wrapper)
    assert job.running and job.err == ""


@pytest.mark.parametrize("compiler, launch", BOTH_ABIS)
def test_bytes_are_exact_for_every_type(host, build, compiler, launch):
    job = host.run("atp-run", "--profile", launch, "-np", 2,
                   build("programs/traffic.c", compiler=compiler), 1)
    (call,) = host.report().measures("call", "MPI_Sendrecv")
    assert call["count"] == 20 and job.out.count(f"{call['bytes'] // 2} bytes") == 2


def test_program_without_mpi(host):
    job = host.run("atp-run", "--profile", "/usr/bin/python3", "-c", "import time; time.sleep(1)")
    largest = max(host.report().measures("area"), key=lambda measure: measure["sum"])
    assert ": profile" in job.err and largest["area"] == "other"


def test_program_that_closes_its_standard_error(host):
    assert ": profile" in host.run("atp-run", "--profile", "sleep", 1).err


def test_forked_child_has_only_the_descriptors_that_it_would_have(host):
    script = "import os; print(os.listdir('/proc/self/fd')) if os.fork() == 0 else os.wait()"
    program = ["/usr/bin/python3", "-c", script]
    assert host.run("atp-run", "--profile", *program).out == host.run(*program).out
