"""Slurm as sites run it: with cgroups, NFS and Yama, for a user without root. A boot of the
emulated machine is dear, so each test runs many jobs, and then judges what each has left."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from guest import DEADLINE, NEEDS_GUEST, TESTBED
from jobs import Case, line_of
from logged import REMOTE_CONTROL
from machines import TESTS, Report, read
from traces import Trace

pytestmark = NEEDS_GUEST

GROWS = "programs/cgroups/grows.c"
STALLS = "programs/cgroups/stalls.c"
# QEMU raises no floating-point traps, so there this program ends well.
NOT_EMULATED = ["death/fortran_fpe.f90"]
SRUN = "srun -K -N3 -n6"
LONE_RANKS = "srun -K -N3 -n3"
# Slurm kills a step one second after a rank's death, and the guest is over ten times slower than a
# real host. This gives it as much to do in that time.
SCALED_SECOND = """mkdir -p /root/.pmix
    echo pmix_event_caching_window=15 > /root/.pmix/mca-params.conf"""


class Result:
    def __init__(self, directory):
        self.directory = directory
        self.output, self.left = read(directory / "output"), read(directory / "left")
        self.status = int(read(directory / "status"))
        self.reports = [Report(path) for path in sorted(directory.glob("reports/*"))]

    def report(self):
        assert len(self.reports) == 1 and self.left == "", (self.directory, self.left, self.output)
        return self.reports[0]


class Guest:
    def __init__(self, work, prefix, build):
        self.work, self.prefix, self.build = work, prefix, build
        for name in "home", "programs", "results":
            (work / name).mkdir()
        for path in work, work / "results":
            path.chmod(0o777)

    def install(self, command):
        """Words that run a program of this machine in the guest."""
        *interpreter, program = command
        return shlex.join([*interpreter, shutil.copy(program, self.work / "programs")])

    def program(self, source, compiler=None):
        return self.install([self.build(source, compiler=compiler)])

    def boot(self, script):
        done = subprocess.run(
            [TESTBED / "guest", "--share", TESTS, "--share", self.prefix, "--", "env",
             f"PATH={self.prefix}/bin:/usr/sbin:/usr/bin", "bash", "-ec", script], cwd=self.work,
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE)
        print(done.stdout, done.stderr)
        assert done.returncode == 0

    def session(self, lines, setup=""):
        """Runs the lines, with the functions of session.sh. Returns the results by name."""
        (self.work / "session").write_text(
            "\n".join([f". {TESTS}/programs/cgroups/session.sh", *lines, ""]))
        as_user = ('chmod 755 "$CLUSTER_DIR"; chmod 1777 "$CLUSTER_DIR"/n?; '
                   "exec setpriv --reuid=1234 --regid=1234 --clear-groups bash session")
        self.boot(f"""
            echo 1 > /proc/sys/kernel/yama/ptrace_scope
            echo user:x:1234:1234::/:/bin/sh >> /etc/passwd
            export HWLOC_PLUGINS_PATH=/none  # they take long to load, in ranks and daemons alike
            echo 5000000 > /proc/self/timerslack_ns  # MPI_Init polls every 0.1 ms
            {setup}
            {TESTBED}/cluster --cgroups --nfs home -- sh -c {shlex.quote(as_user)}""")
        return {path.name: Result(path) for path in (self.work / "results").iterdir()}


@pytest.fixture
def guest(tmp_path, prefix, build):
    return Guest(tmp_path, prefix, build)


def assert_healthy(result, text=""):
    assert (result.status, result.left, result.reports) == (0, "", []), result.output
    assert text in result.output and "ATP" not in result.output and "error:" not in result.output


def assert_case(case, result):
    if case.header["trigger"] == "none":
        assert_healthy(result, case.header["output"])
    elif case.header["trigger"] == "request":
        case.check_tree(result.report())
        assert result.report().suspects == case.suspects
    else:
        case.check_failure(result.report())
        assert result.status != 0 and result.output.count("ATP:") == 1


@pytest.mark.parametrize("kind", ["crash", "death", "hang", "healthy"])
def test_cases(guest, kind):
    cases = {Path(name).stem: Case(name) for name in Case.names(kind) if name not in NOT_EMULATED}
    verb = "hang" if kind == "hang" else "run"
    results = guest.session(
        [f"{verb} {name} atp-run {SRUN} {guest.install(case.command(guest.build))}"
         for name, case in cases.items()], SCALED_SECOND)
    for name, case in cases.items():
        print(name)
        assert_case(case, results[name])


def test_twenty_healthy_jobs_in_a_row_end_well_and_leave_nothing(guest):
    """Every other one has ATP only in its ranks."""
    program = guest.program(REMOTE_CONTROL)
    launches = [f"atp-run {SRUN}", f"{SRUN} atp-run"] * 10
    results = guest.session([f"echo finish > order; run {number} {launch} {program} order"
                             for number, launch in enumerate(launches)])
    for number in range(20):
        assert_healthy(results[str(number)], "rank 5 pid")


def test_lost_hosts_and_time_limit(guest):
    """Here Slurm's second is a real one, in which the guest cannot be sure to take stacks."""
    steered, grows = guest.program(REMOTE_CONTROL), guest.program(GROWS)
    moves = guest.program(STALLS)
    results = guest.session(
        [f"kill_rank {rank} killed.{rank} atp-run {LONE_RANKS} {steered} order" for rank in (0, 2)]
        + [f"run memory.{rank} atp-run {LONE_RANKS} --mem=150M {grows} {rank}" for rank in (0, 1)]
        + [f"run memory.alone atp-run srun -N1 -n1 --mem=150M {grows} 0",
           f"run limit atp-run {LONE_RANKS} --time=1 sh -c '{moves} never; echo done'"])
    for name, rank in ("killed.0", 0), ("killed.2", 2), ("memory.0", 0), ("memory.1", 1), (
            "memory.alone", 0):
        report = results[name].report()
        assert (report["trigger"], report.suspects) == ("killed", {rank}), name
        assert ("struck in its cgroup of 150 MiB" in report.text) == name.startswith("memory"), name
        assert "ATP:" in results[name].output and "\n\n\n" not in results[name].output
    report = results["limit"].report()
    assert (report["trigger"], report.within("main")) == ("terminated", {0, 1, 2})


def test_time_limit_of_batch_scripts(guest):
    """Only the last job has ATP in its script's shell. It has seconds to report in, so it has the
    machine to itself."""
    stalls = guest.program(STALLS, "mpicc.mpich")
    launch = f"mpiexec.mpich -launcher fork -n 2 {stalls}"
    results = guest.session([
        "touch now",
        f"batch stalled sbatch --wrap 'atp-run {launch} now'",
        f"batch moving sbatch --wrap 'atp-run {launch} never'",
        "wait",
        f"batch inside atp-run sbatch --wrap '{launch} never'",
        "wait"])
    assert all("DUE TO TIME LIMIT" in result.output for result in results.values())
    inside, stalled = results["inside"].report(), results["stalled"].report()
    assert (inside["trigger"], inside.within("main")) == ("terminated", {0, 1})
    assert (stalled["trigger"], stalled.at(*line_of(STALLS, "stall"))) == ("request", {0, 1})
    assert "seconds from its time limit" in results["stalled"].output
    assert not results["moving"].reports and "ATP" not in results["moving"].output


def test_other_hosts_stacks_are_had_with_and_without_atp_in_srun(guest):
    """srun is not told to end the step, so that only the released lock shows the loss."""
    program = guest.program(REMOTE_CONTROL)
    results = guest.session([f"kill_rank 0 outside atp-run srun -N3 -n3 {program} order",
                             f"kill_rank 0 inside srun -N3 -n3 atp-run {program} order"],
                            SCALED_SECOND)
    for result in results["outside"], results["inside"]:
        (report,) = result.reports
        assert (report.suspects, report.within("await_order")) == ({0}, {1, 2})
        assert result.status == 137 and result.output.count("ATP:") == 1


def test_traces_on_nfs_and_within_the_steps_memory(guest):
    program = guest.program("programs/trace/traced.c")
    results = guest.session([
        f"run ring atp-run --trace {SRUN} {program} ring 10",
        f"run large atp-run --trace srun -N1 -n1 --mem=150M {program} flood 1500000"])
    ring, large = results["ring"], results["large"]
    trace = Trace(ring.report().directory / "trace")
    assert ring.status == 0 and trace.counts()["MPI_Sendrecv"] == 6 * 20
    assert large.status == 0 and "error:" not in large.output, large.output
    assert "out of memory\nThe trace is not made yet. Make it with: atp-trace" in large.output


def test_memory_is_counted_by_the_ranks_own_cgroup_of_version_2(guest):
    """Slurm 22.05 cannot run several hosts on it, so the last job only has a step's variables.
    The first is killed just after the kernel has struck in another cgroup."""
    grows = guest.program(GROWS, "mpicc.mpich")
    steered = guest.program(REMOTE_CONTROL, "mpicc.mpich")
    guest.boot(f"""
        groups=/sys/fs/cgroup
        mount -t cgroup2 none $groups
        echo +memory > $groups/cgroup.subtree_control
        mkdir -p $groups/job/task $groups/other
        echo 150M > $groups/job/memory.max
        within() {{ echo $BASHPID > $groups/$1/cgroup.procs; shift; exec atp-run "$@"; }}
        await() {{ until "$@" 2> /dev/null; do sleep 0.5; done; }}
        has_report() {{ ls results/$1/*/report.json; }}
        (within other --output-dir=results/other {steered} order > out) &
        await grep pid out
        (within job/task --output-dir=results/job {grows} 0) || await has_report job
        kill -KILL $!
        await has_report other
        export SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1
        export SLURM_NODEID=0 SLURM_STEP_NUM_NODES=1
        (within job/task --log=log --output-dir=results/step {grows} 0) || await has_report step""")
    texts = {path.parent.name: Report(path).text for path in guest.work.glob("results/*/*")}
    assert "struck in its cgroup of 150 MiB" in texts["job"]
    assert "its cgroup has counted no kill" in texts["other"]
    assert "cgroup is out of memory" in read(next(guest.work.glob("log/*")))
