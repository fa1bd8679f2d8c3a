"""The real PyTorch and its launchers. tests/run --all installs them."""

import os
from pathlib import Path

import pytest

from jobs import line_of, snapshot
from machines import TESTS, Report, ranks

pytestmark = pytest.mark.slow
TRAIN = TESTS / "programs" / "torch" / "train.py"


@pytest.fixture
def programs():
    path = Path(os.environ.get("TEST_TORCH", "/absent")) / "bin"
    if not (path / "torchrun").exists():
        pytest.skip("needs PyTorch, which micromamba can install")
    return path


def at(mark):
    return "{}:{}".format(*line_of("programs/torch/train.py", mark))


def losses(job):
    return sorted(line for line in job.out.splitlines() if " loss " in line)


def test_training_gives_the_same_losses(host, programs):
    command = [programs / "torchrun", "--nproc-per-node=2", TRAIN, "none"]
    bare = host.run(*command, LOADER="spawn")
    watched = host.run("atp-run", *command, LOADER="spawn")
    assert len(losses(bare)) == 16
    assert losses(watched) == losses(bare)
    assert "ATP" not in watched.err and not host.reports()
    host.assert_tidy()


def test_each_restart_on_two_hosts_has_its_report(cluster, programs):
    machine = cluster(hosts=2, slurm=True)
    job = machine.start("atp-run", "srun", "-N2", "-n2", "--mpi=none", programs / "torchrun",
                        "--nnodes=2", "--max-restarts=5", "--rdzv-backend=c10d",
                        "--rdzv-endpoint=n1:29400", TRAIN, "crash", "raise", "vanish", "none")
    for attempt in range(4):  # each takes much of a test's patience
        job.until(" step 1 ", 2 * attempt + 1)
    assert job.wait() == 0
    reports = [Report(directory) for directory in machine.reports()]
    assert [report["trigger"] for report in reports] == ["crash", "exit", "killed"]
    for report in reports:
        assert (report["job"]["id"], report["job"]["size"]) == ("1.0", 2)
        assert report.suspects == {1}
        assert ranks(report["missing"]) == ({1} if report["trigger"] == "killed" else set())


def test_srun_with_one_task_a_rank(cluster, programs):
    machine = cluster(hosts=2, slurm=True)
    job = machine.start("atp-run", "srun", "-N2", "-n2", "--mpi=none", programs / "python", TRAIN,
                        "raise", MASTER_ADDR="n1", MASTER_PORT=29500, LOADER="spawn")
    assert job.wait() == 1
    report = machine.report()
    assert (report.suspects, report["missing"]) == ({1}, "")


def test_accelerate(host, programs):
    """It starts several processes only if it is told that there are GPUs."""
    job = host.start("atp-run", programs / "accelerate", "launch", "--multi_gpu",
                     "--num_processes=2", TRAIN, "raise", HF_HUB_OFFLINE=1)
    assert job.wait() == 1
    report = host.report()
    assert (report.suspects, report["missing"]) == ({1}, "") and at("raise") in report.text


def test_a_job_without_atp(host, programs):
    job = host.start(programs / "torchrun", "--nproc-per-node=2", TRAIN, "stall").until("ready")
    host.let_all_run()
    report = snapshot(host)
    assert (report["job"]["id"], report["job"]["size"]) == (str(job.pid), 2)
    assert (report["missing"], report.suspects) == ("", {1})
    assert at("stall") in report.text and f"loss.backward at {at('backward')}" in report.text
    assert not {process["pid"] for process in report["processes"]} & \
        set(host.processes("pt_data_worker"))


def test_a_timeout_is_blamed_on_the_rank_that_did_not_come(host, programs):
    job = host.start("atp-run", programs / "torchrun", "--nproc-per-node=3", TRAIN, "timeout")
    assert job.until("ready").wait() == 1
    report = host.report()
    assert report.suspects == {2} and not report.proven
    claims = {claim["kind"]: claim for claim in report["verdict"]["causes"][0]["claims"]}
    assert claims["absent"]["site"] == at("stall")
    waits = claims["waits_for_ranks"]
    assert (waits["ranks"], waits["call"]) == ("0-1", "loss.backward")
    assert waits["site"] == at("backward")
    assert claims["gave_up"]["detail"] == "a timeout" and "rests on stacks" in job.err


def test_a_healthy_job_that_mostly_waits_has_no_suspect(host, programs):
    host.start("atp-run", programs / "torchrun", "--nproc-per-node=2", TRAIN,
               "unbalanced").until("ready", 20)
    report = snapshot(host, "--samples=20", "--interval=200ms")
    assert report.causes == [("moving", set())]
