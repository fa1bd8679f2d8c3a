"""A profile outlasts a job that does not end well, and can be compared with another."""

import re

import pytest

from jobs import Case, Launcher, await_stall
from machines import TESTS, Report, wait_for

REMOTE_CONTROL = "programs/remote_control.c"
WORKLOAD = "programs/workload.c"


def start(machine, program, *words, options=(), launcher="openmpi"):
    return machine.start("atp-run", "--profile", *options, *Launcher(launcher).command(machine),
                         program, *words)


def await_samples(machine, function):
    """Until every rank has been sampled there. Leaves no report."""
    def is_seen():
        dump = machine.run("atp-dump", "--profile", "50ms", "--json", status=None)
        return dump.out and Report(None, dump.out).within(function) == set(range(6))
    wait_for(is_seen, f"samples in {function}")


def assert_whole_profile(report, function):
    assert (report["trigger"], report["missing"]) == ("profile", "")
    assert report.within(function) == report.activity("profiled") == set(range(6))
    assert "of the time is lost" in report.text and "Share" in report.summary


@pytest.mark.parametrize("order, trigger, launcher, private", [
    ("crash 3", "crash", "openmpi", False), ("abort 3", "abort", "openmpi", True),
    pytest.param("crash 3", "crash", "slurm", False, marks=pytest.mark.slow),
    pytest.param("abort 3", "abort", "mpich", False, marks=pytest.mark.slow)])
def test_failure(cluster, build, order, trigger, launcher, private):
    machine = cluster(slurm=launcher == "slurm", private=private)
    job = start(machine, build(REMOTE_CONTROL, compiler=Launcher(launcher).compiler), "order",
                launcher=launcher).until("pid", 6)
    await_samples(machine, "await_order")
    (machine.work / "order").write_text(f"{order}\n")
    assert job.wait() != 0
    failure = machine.report()
    assert (failure["trigger"], failure["missing"], failure.suspects) == (trigger, "", {3})
    profile = Report(failure.directory / "profile")
    assert_whole_profile(profile, "await_order")
    assert failure["profile_so_far"] == profile
    assert f"atpview {machine.output / failure.directory.name}/profile\n" in job.err


@pytest.mark.parametrize("options", [[], ["--ignore-sigterm=1"]], ids=["usual", "ignored"])
def test_sigterm_of_a_job_that_moves(cluster, build, options):
    machine = cluster()
    job = start(machine, build(WORKLOAD), 10**6, options=options).until("ready")
    await_samples(machine, "solve")
    machine.kill("TERM", job.pid)
    job.wait()
    assert_whole_profile(machine.report(), "solve")
    assert "so this is its profile up to now" in job.err


def test_failure_that_is_not_to_be_reported(cluster, build):
    machine = cluster()
    job = start(machine, build(REMOTE_CONTROL), "order", options=["--ignore=abort"]).until("pid", 6)
    await_samples(machine, "await_order")
    (machine.work / "order").write_text("abort 3\n")
    assert job.wait() != 0
    assert_whole_profile(machine.report(), "await_order")


def test_hang_is_waiting_and_not_communication(cluster, build):
    machine = cluster()
    job = start(machine, *Case("hang/send_ring.c").command(build)).until("ready")
    await_stall(machine)
    machine.run("atp-dump", "--hang", "--kill")
    job.wait()
    profile = Report(machine.report().directory / "profile")
    (ring,) = [loss for loss in profile.measures("loss", "MPI_Send") if loss["sum"] > 1e9]
    assert (ring["loss"], ring["rank_count"]) == ("late_receiver", 6)


@pytest.mark.slow
def test_time_limit(cluster, build):
    machine = cluster(slurm=True)
    machine.run("atp-run", "--profile", *Launcher("slurm").command(machine), "--time=1",
                build(WORKLOAD), 10**6, status=None)
    assert machine.report()["trigger"] == "terminated"
    assert_whole_profile(Report(machine.report().directory / "profile"), "solve")


def test_diff(host, build):
    for kind in "late-sender", "five-functions":
        host.run("atp-run", "--profile", "mpirun", "-np", 2,
                 build("programs/delays.c", "-fopenmp", "-fno-optimize-sibling-calls"), kind, 50,
                 1)
    before, after = sorted(host.reports(), key=lambda path: path.stat().st_mtime)
    text = host.run("atpview", "--diff", host.output / before.name, host.output / after.name).out
    rows = re.findall(r"(?m)^ *([-+][\d.]+) .*%  (.*)", text.split("By line")[0])
    changes = {name: float(change) for change, name in rows}
    assert changes["MPI_Barrier"] > 0 > changes["MPI_Recv"] and "moved" not in text
    assert [*map(abs, changes.values())] == sorted(map(abs, changes.values()), reverse=True)
    crash = TESTS / "reports/crash-0.1.0"
    refused = host.run("atpview", "--diff", crash, host.output / after.name, status=1)
    assert "cannot compare a profile with the first report" in refused.err
    old = TESTS / "reports/profile-0.1.0"
    assert "Nothing differs" in host.run("atpview", "--diff", old, old).out
    text = host.run("atpview", "--diff", old, host.output / after.name).out
    assert re.search(r"-3\.\d\d .*  solve\n", text)
