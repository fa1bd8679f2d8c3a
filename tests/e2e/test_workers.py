"""Jobs without MPI, under a stand-in for torchrun. test_pytorch.py has the real one."""

import pytest

from jobs import snapshot
from machines import TESTS, Report, ranks, wait_for

PROGRAMS = TESTS / "programs" / "torch"
TORCHRUN = PROGRAMS / "torchrun"


@pytest.fixture
def worker(build):
    library = build("programs/torch/libtorch_cpu.cpp", "-shared", "-fPIC",
                    "-Wl,-soname,libtorch_cpu.so", compiler="g++")
    named = library.with_suffix(".so")
    if not named.exists():
        named.hardlink_to(library)
    return ["/usr/bin/python3", PROGRAMS / "worker.py", named]


def on_two_hosts(machine, *command, attempts=1, wrapper=("atp-run",)):
    return [machine.start(*wrapper, TORCHRUN, 2, index, attempts, *command, host=f"n{index + 1}")
            for index in range(2)]


def test_each_attempt_has_a_whole_report_of_its_own(cluster, worker):
    """Only the second host counts the restarts, and each host has its own atp-run."""
    machine = cluster(hosts=2)
    troubles = ["crash", "raise", "vanish", "exit", "none"]
    jobs = on_two_hosts(machine, *worker, *troubles, attempts=len(troubles))
    assert [job.wait() for job in jobs] == [0, 0]
    reports = [Report(directory) for directory in machine.reports()]
    assert [report["trigger"] for report in reports] == ["crash", "exit", "killed", "exit"]
    for report in reports:
        assert report.suspects == {3}
        assert report.within("all_reduce") == {0, 1, 2}
        assert ranks(report["missing"]) == ({3} if report["trigger"] == "killed" else set())
        assert "MPI" not in report.summary
    assert "Rank 3 ended with status 3" in reports[3].text
    assert "".join(job.err for job in jobs).count("ATP:") == 4
    machine.assert_tidy()


@pytest.mark.parametrize("wrapper", [
    ["sh", "-c", 'grep -q absent /dev/null; "$@"; exit $?', "sh"],
    ["/usr/bin/python3", "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"]],
    ids=["shell", "python"])
def test_the_worker_is_the_program_behind_a_wrapper(host, worker, wrapper):
    job = host.start("atp-run", TORCHRUN, 1, 0, 1, *wrapper, *worker, "exit")
    assert job.wait() == 1
    report = host.report()
    assert (report.suspects, report.within("all_reduce")) == ({1}, {0})
    assert "worker.py" in report["job"]["command"]
    assert job.err.count("ATP:") == 1


@pytest.mark.parametrize("wrapper", [["atp-run"], []], ids=["atp", "bare"])
def test_a_launchers_pid_names_the_job_on_all_hosts(cluster, worker, wrapper):
    machine = cluster(hosts=2)
    first, last = on_two_hosts(machine, *worker, "stall", wrapper=wrapper)
    last.until("ready")
    listed = machine.run("atp-dump", "--list", host="n2").out.splitlines()[1:]
    assert [line.split()[1] for line in listed] == ["4"]
    report = snapshot(machine, first.pid)
    assert (report["job"]["size"], report["missing"]) == (4, "")
    assert report.within("all_reduce") == {0, 1, 2}
    assert report.suspects == {3} and "in load_batch" in report.text
    assert "Ranks 0-2 wait in torch.all_reduce at worker.py" in report.text


def test_a_watchdogs_abort_is_blamed_on_the_rank_that_did_not_come(host, worker):
    job = host.start("atp-run", TORCHRUN, 1, 0, 1, *worker, "watchdog").until("ready")
    host.let_all_run()
    (host.work / "stalled").touch()
    assert job.wait() == 1
    report = host.report()
    assert (report["trigger"], report.suspects) == ("crash", {1})
    assert "in load_batch. Rank 0 waited in torch.all_reduce at worker.py" in report.text
    assert "rests on stacks" in job.err


@pytest.mark.parametrize("variables", ["", "CROSS_RANK=0 CROSS_SIZE=1 LOCAL_SIZE=2"],
                         ids=["by-hand", "deepspeed"])
def test_workers_that_only_share_variables(host, worker, variables):
    script = (f"for rank in 0 1; do {variables} RANK=$rank LOCAL_RANK=$rank WORLD_SIZE=2 "
              'MASTER_ADDR=n1 MASTER_PORT=29500 "$@" & done; wait $!')
    assert host.start("atp-run", "sh", "-c", script, "sh", *worker, "raise").wait() == 1
    report = host.report()
    assert (report.suspects, report.within("all_reduce")) == ({1}, {0})
    assert "uncaught ValueError: the loss is not finite" in report.text


def test_slurm(cluster, worker):
    machine = cluster(hosts=2, slurm=True)
    srun = ["srun", "-N2", "-n2", "--mpi=none"]
    launch = [*srun, TORCHRUN, 2, "SLURM_PROCID", 1, *worker, "stall"]
    for number, wrapper in enumerate([["atp-run"], []], 1):
        job = machine.start(*wrapper, *launch).until("ready")
        listed = machine.run("atp-dump", "--list").out.splitlines()[1:]
        assert [line.split()[0] for line in listed] == [f"{number}.0"]
        report = snapshot(machine, f"{number}.0")
        assert (report["job"]["size"], report["missing"]) == (4, "")
        assert report.within("all_reduce") == {0, 1, 2}
        machine.run("scancel", number)
        job.wait()
        machine.run("sh", "-c", "rm arrived.* waits.*")
        wait_for(lambda: not machine.run("squeue", "-h").out, "the job to leave the queue")

    assert machine.start("atp-run", *srun, "--kill-on-bad-exit", *worker, "raise").wait() != 0
    report = machine.report()
    assert (report["trigger"], report.suspects) == ("exit", {1})
    assert report.within("all_reduce") == {0}
