"""Ranks that each have a pid or user namespace of their own, for a user without root."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from jobs import Launcher, line_of, mpirun, snapshot
from machines import Report, wait_for
from traces import Trace

REMOTE_CONTROL = "programs/remote_control.c"
NOBODY = 65534  # Apptainer and Slurm need a user whom the system knows
OWN_USERS = ["bwrap", "--dev-bind", "/", "/"]
OWN_PIDS = [*OWN_USERS, "--unshare-pid", "--proc", "/proc"]
APPTAINER = Path(os.environ.get("TEST_MPI_PACKAGES", "/nowhere")) / "apptainer/bin/apptainer"
MPI_PLUGINS = ["/usr/lib/x86_64-linux-gnu/openmpi/lib/openmpi3",
               "/usr/lib/x86_64-linux-gnu/pmix2/lib"]


class Site:
    """A cluster on which a user without root starts 6 ranks, each through `container`."""

    def __init__(self, cluster, container, launcher="openmpi", atp_inside=True, private=False):
        self.launcher, self.container, self.atp_inside = Launcher(launcher), container, atp_inside
        self.machine = machine = cluster(slurm=launcher == "slurm", private=private)
        directory = Path(machine.env["CLUSTER_DIR"])
        directory.chmod(0o755)
        for host in machine.anchors:
            (directory / host).chmod(0o1777)
        machine.work.chmod(0o777)
        self.user = machine.as_user(NOBODY)
        self.atp_run = machine.work / "public/bin/atp-run"
        self.rsh = shutil.copy(machine.env["ATP_RSH"], machine.work)

    def launcher_user(self):
        """The launcher may enter other hosts, as sshd would let it. Its ranks drop that right."""
        rights = "+sys_admin,+sys_chroot,+sys_ptrace"
        return ["setpriv", f"--inh-caps={rights}", f"--ambient-caps={rights}", *self.user[1:],
                f"OMPI_MCA_plm_rsh_agent={self.rsh}", f"HYDRA_LAUNCHER_EXEC={self.rsh}"]

    def start(self, *program, options=()):
        atp = [self.atp_run, f"--state-dir={self.machine.state}",
               f"--output-dir={self.machine.output}", *options]
        outside, inside = ([], atp) if self.atp_inside else (atp, [])
        return self.machine.start(
            *self.launcher_user(), *outside, *self.launcher.command(self.machine), "setpriv",
            "--inh-caps=-all", *self.container, *inside, *program)

    def order(self, text):
        (self.machine.work / "order").write_text(f"{text}\n")

    def assert_whole(self, report, trigger):
        assert (report["trigger"], report["missing"]) == (trigger, "")
        assert [(host["name"], host["ranks"]) for host in report["hosts"]] == [
            ("n1", "0-1"), ("n2", "2-3"), ("n3", "4-5")]

    def check_snapshot_and_crash(self, program):
        job = self.start(program, "order").until("pid", 6)
        self.machine.let_all_run()
        report = snapshot(self.machine, user=self.user)
        self.assert_whole(report, "request")
        assert report.at(*line_of(REMOTE_CONTROL, "await")) == set(range(6))
        self.order("crash 3")
        assert job.wait() != 0
        report = Report(self.machine.reports()[-1])
        self.assert_whole(report, "crash")
        assert report.at(*line_of(REMOTE_CONTROL, "crash")) == report.suspects == {3}
        assert report.within("main") == set(range(6))
        assert job.err.count("ATP:") == 1
        assert f"atpview {self.machine.output / report.directory.name}\n" in job.err
        (self.machine.work / "order").unlink()

    def check_watchdog(self, program):
        job = self.start(program, "order", options=["--hang-timeout=2"])
        assert job.wait() != 0 and "ATP now aborts the job." in job.err
        report = Report(max(self.machine.reports(), key=os.path.getmtime))
        self.assert_whole(report, "timeout")
        assert report.at(*line_of(REMOTE_CONTROL, "await")) == set(range(6))


@pytest.fixture
def site(cluster):
    if subprocess.run(["setpriv", f"--reuid={NOBODY}", *OWN_PIDS, "true"]).returncode:
        pytest.skip("needs root, and user namespaces for other users")
    return lambda *words, **options: Site(cluster, *words, **options)


@pytest.mark.parametrize("container, launcher, atp_inside", [
    (OWN_PIDS, "openmpi", True), (OWN_USERS, "openmpi", False), (OWN_PIDS, "mpich", True),
    pytest.param(OWN_PIDS, "mpich", False, marks=pytest.mark.slow),
    pytest.param(OWN_PIDS, "openmpi", False, marks=pytest.mark.slow),
    pytest.param(OWN_PIDS, "slurm", False, marks=pytest.mark.slow)],
    ids=lambda value: value if isinstance(value, str) else None)
def test_snapshot_and_crash(site, build, container, launcher, atp_inside):
    place = site(container, launcher, atp_inside)
    place.check_snapshot_and_crash(build(REMOTE_CONTROL, compiler=place.launcher.compiler))


def test_watchdog(site, build):
    site(OWN_PIDS).check_watchdog(build(REMOTE_CONTROL))


def test_hosts_that_share_no_directory(site, build):
    place = site(OWN_PIDS, private=True)
    job = place.start(build(REMOTE_CONTROL), "order", options=["--fanout=2"]).until("pid", 6)
    place.order("crash 5")
    assert job.wait() != 0
    place.assert_whole(place.machine.report(), "crash")


def test_healthy_job_leaves_nothing(site, build):
    place = site(OWN_PIDS, atp_inside=False)
    place.order("finish")
    job = place.start(build(REMOTE_CONTROL), "order")
    assert (job.wait(), job.err, place.machine.reports()) == (0, "", [])
    place.machine.assert_tidy()


def test_two_jobs_of_hydra_stay_apart(site, build):
    machine = site(OWN_PIDS).machine
    program = build(REMOTE_CONTROL, compiler="mpicc.mpich")
    for _ in range(2):
        machine.start("mpiexec.mpich", "-n", 2, *OWN_PIDS, "atp-run", program,
                      "order").until("pid", 2)
    wait_for(lambda: len(list(machine.state.glob("*/job"))) == 2, "both jobs to be listed")
    assert re.fullmatch(r"JOBID.*\n(\d+ +2 .*remote_control\n){2}",
                        machine.run("atp-dump", "--list").out)


def test_proc_from_outside_gets_one_line(site, build):
    machine = site(OWN_PIDS).machine
    (machine.work / "order").write_text("finish\n")
    job = machine.run("atp-run", *mpirun(machine, 2), *OWN_USERS, "--unshare-pid",
                      build(REMOTE_CONTROL), "order")
    assert job.err.count("ATP:") == 1 and "bwrap --proc /proc" in job.err


def copy_with_libraries(root, *paths):
    files = [file for path in map(Path, paths) for file in [path, *path.rglob("*.so*")]
             if file.is_file()]
    listed = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    for file in {*files, *map(Path, re.findall(r"(/\S+) \(0x", listed))}:
        copy = root / file.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def make_image(root, program):
    """Has Open MPI and /app/solver, which the host has not, with a separate debug file."""
    for name in "app", "usr/lib/debug/app", "etc", "tmp", "var/tmp", "proc", "sys", "dev":
        (root / name).mkdir(parents=True)
    for name in "bin", "lib", "lib64":
        (root / "usr" / name).mkdir(exist_ok=True)
        (root / name).symlink_to(f"usr/{name}")
    for name in "passwd", "group", "hosts", "resolv.conf", "localtime":
        (root / "etc" / name).touch()
    copy_with_libraries(root, "/bin/sh", "/usr/bin/env", program, *MPI_PLUGINS)
    debug = root / "usr/lib/debug/app/solver.debug"
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program,
                    root / "app/solver"], check=True)
    shutil.rmtree(root / program.parents[1].relative_to("/"))


@pytest.fixture
def apptainer(site, build):
    """A site with real Apptainer, and the root of its image."""
    if not APPTAINER.exists():
        pytest.skip("needs Apptainer, which tests/run --all installs with micromamba")

    def start(*options, atp_inside=False, launcher="openmpi"):
        place = site([], launcher, atp_inside)
        work = place.machine.work
        place.image = work / "image"
        make_image(work / "root", build(REMOTE_CONTROL))
        if atp_inside:
            copy_with_libraries(work / "root", work / "public/lib/atp/atp-agent")
            shutil.copytree(work / "public", work / "root/opt/atp", symlinks=True)
            place.atp_run = "/opt/atp/bin/atp-run"
        place.machine.run(APPTAINER, "build", "--sandbox", place.image, work / "root")
        place.container = [APPTAINER, "exec", *options, place.image]
        return place
    return start


@pytest.mark.slow
@pytest.mark.parametrize("atp_inside", [True, False], ids=["inside", "outside"])
@pytest.mark.parametrize("options", [[], ["--pid"]], ids=["users", "pids"])
def test_apptainer(apptainer, options, atp_inside):
    place = apptainer(*options, atp_inside=atp_inside)
    assert atp_inside or not list(place.image.glob("usr/lib/*/libdw*"))
    place.check_snapshot_and_crash("/app/solver")
    place.check_watchdog("/app/solver")


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["openmpi", "slurm"])
def test_apptainer_leaves_nothing(apptainer, launcher):
    place = apptainer("--pid", launcher=launcher)
    place.order("finish")
    job = place.start("/app/solver", "order")
    assert job.wait() == 0 and "ATP" not in job.err
    place.machine.assert_tidy()


@pytest.mark.slow
def test_trace_in_an_image_without_otf2(apptainer):
    place = apptainer()
    place.order("finish")
    job = place.start("/app/solver", "order", options=["--trace"])
    assert job.wait() == 0 and "The trace has" in job.err
    assert {call.rank for call in Trace(place.machine.report().directory / "trace").calls} == set(
        range(6))


@pytest.mark.slow
def test_apptainer_under_slurm(apptainer):
    apptainer("--pid", launcher="slurm").check_snapshot_and_crash("/app/solver")


@pytest.mark.slow
def test_apptainer_runs_the_command_whatever_keeps_atp_out(apptainer):
    place = apptainer()
    machine, show = place.machine, ["sh", "-c", "echo $ATP_HANG_TIMEOUT $LD_PRELOAD $1", "sh"]

    def run(*options):
        return machine.run(*place.user, "atp-run", "--hang-timeout=9", APPTAINER, "-q", "exec",
                           *options, place.image, *show, "-w")
    job = run("--cleanenv", "-B", "/var/tmp:/mnt")
    assert (job.out, job.err) == ("9 /.atp/libatp.so.0 -w\n", "")
    job = run("-B", "/var/tmp", "--no-home", "-w")
    assert job.out == "9 -w\n" and job.err.count("it is opened with --writable") == 1
    # The image's C library now lacks a version that libatp needs, and that its shell does not.
    (libc,) = place.image.glob("usr/lib/*/libc.so.6")
    shell = place.image / "usr/bin/sh"
    for file in libc, shell:
        file.write_bytes(file.read_bytes().replace(b"GLIBC_2.34\0", b"GLIBC_2.0x\0"))
    job = run()
    assert job.out == "9 -w\n" and job.err.count("is older than ATP's") == 1
