"""atp-run --check, on sites that work and on sites with real faults."""

import re
import shutil

import pytest

from jobs import Launcher, snapshot, waiting
from machines import wait_for

TOPICS = ["launcher", "hosts", "MPI library", "state directory", "output directory", "PMIx",
          "ptrace", "recorder", "clocks", "crash", "hang"]
MPIRUN = ["mpirun", "-H", "n1,n2"]
HYDRA = ["mpiexec.mpich", "-hosts", "n1,n2", "-n", 2]


class Findings:
    def __init__(self, job):
        self.out = job.out
        rows = re.findall(r"(?m)^(\w.{16}) (ok|warning|FAILED|not tried) +(.*(?:\n {29}.*)?)",
                          job.out)
        self.grades = {topic.strip(): grade for topic, grade, _ in rows}
        self.texts = {topic.strip(): text for topic, _, text in rows}
        assert list(self.grades) == TOPICS

    def graded(self, *grades):
        return {topic for topic in TOPICS if self.grades[topic] in grades}

    @property
    def not_ok(self):
        return {topic: grade for topic, grade in self.grades.items() if grade != "ok"}


def assert_nothing_left(machine):
    wait_for(lambda: not any(map(machine.processes, ["atp-check-rank", "atp-agent", "atp-pmix"])),
             "the check's processes to end")
    for host in getattr(machine, "anchors", ["n1"]):
        var = machine.visible(machine.work / "var", host)
        assert list(var.rglob(".atp-check*")) == []
    assert [path.name for path in machine.work.iterdir()
            if not re.fullmatch(r"job\d+\.\w+|var|public", path.name)] == []


def check(machine, *words, status, before=(), atp_run="atp-run"):
    findings = Findings(machine.run(*before, atp_run, *words, status=status))
    assert_nothing_left(machine)
    return findings


@pytest.mark.parametrize("name, library", [("openmpi", "Open MPI v4"), ("openmpi5", "Open MPI v5"),
                                           ("slurm", "Open MPI v4"), ("mpich", "MPICH")])
def test_site_that_works(cluster, name, library):
    launcher = {"slurm": ["srun", "-N2"], "mpich": HYDRA}.get(
        name, [f"{Launcher(name).home}/bin/mpirun", *MPIRUN[1:]])
    machine = cluster(hosts=2, slurm=name == "slurm")
    found = check(machine, "--check", *launcher, status=0)
    assert found.not_ok == ({"PMIx": "not tried"} if name == "mpich" else {})
    assert found.texts["hosts"] == "2 ranks on 2 hosts: n1, n2"
    assert found.texts["MPI library"].startswith(library)
    assert machine.run("uname", "-r").out.strip() in found.out
    assert list((machine.work / "var").iterdir()) == []


def test_hosts_that_share_nothing_but_pmix(cluster):
    found = check(cluster(hosts=2, private=True), "--check", *MPIRUN, status=0)
    assert found.not_ok == {"state directory": "warning", "output directory": "warning"}
    assert "is not shared between n1 and n2" in found.texts["state directory"]


@pytest.mark.slow
def test_reports_are_fetched_from_the_host_that_has_them(cluster):
    found = check(cluster(hosts=2, private=True), "--check", "mpirun", "-H", "n2:2", status=0)
    assert found.graded("ok") >= {"crash", "hang"}
    assert found.grades["output directory"] == "warning"


@pytest.mark.slow
def test_hosts_that_share_nothing_under_mpich(cluster):
    found = check(cluster(hosts=2, private=True), "--max-analysis-time=10s", "--check", *HYDRA,
                  status=1)
    assert found.graded("FAILED") == {"state directory", "crash", "hang"}
    assert re.search(r"not shared between n1 and n2\n +Set ATP_STATE_DIR",
                     found.texts["state directory"])
    assert found.texts["crash"] == "the report lacks the stack of rank 0"


def test_one_rank_shows_nothing_about_other_hosts(host):
    found = check(host, "--check", "mpiexec.mpich", "-n", 1, status=0)
    assert found.not_ok == {"hosts": "warning", "PMIx": "not tried", "clocks": "not tried"}


def test_output_directory_that_cannot_be_written(host):
    found = check(host, "--output-dir=/proc/x", "--check", "mpiexec.mpich", "-n", 2, status=1)
    assert found.graded("FAILED") == {"output directory", "crash", "hang"}
    assert found.texts["crash"] == "a summary came, but no report was saved"


def test_state_directory_that_cannot_be_written(host):
    found = check(host, "--state-dir=/usr/state", "--check", "mpirun", "-np", 2, status=0,
                  before=host.as_user())
    assert found.grades["state directory"] == "warning"
    assert re.match(r"/usr/state cannot be written on \S+: Permission denied\n +Set ATP_STATE_DIR",
                    found.texts["state directory"])


def test_no_recorder(host, prefix):
    copy = shutil.copytree(prefix, host.work / "public", symlinks=True)
    (copy / "lib/atp/libatp-openmpi.so").unlink()
    found = check(host, "--check", "mpirun", "-np", 2, status=1, atp_run=copy / "bin/atp-run")
    assert found.graded("FAILED") == {"recorder"}
    assert (found.grades["crash"], found.grades["hang"]) == ("ok", "not tried")


def test_ptrace_denied(host, build):
    found = check(host, "--check", "mpirun", "-np", 2, status=0,
                  before=[build("programs/no_ptrace.c", compiler="gcc")])
    assert found.grades["ptrace"] == "warning"
    assert re.match(r"denied for rank.*\n.*ptrace_scope", found.texts["ptrace"])


def test_skewed_clock(cluster, build):
    shim = build("programs/skewed_clock.c", "-shared", "-fPIC", "-D_GNU_SOURCE",
                 "-DSKEW_SECONDS=600", compiler="gcc")
    skew = f'[ $(hostname) = n1 ] || LD_PRELOAD="$LD_PRELOAD {shim}"; exec "$@"'
    found = check(cluster(hosts=2), "--check", *MPIRUN, "sh", "-c", skew, "sh", status=0)
    assert found.not_ok == {"clocks": "warning"}
    assert found.texts["clocks"].startswith("n2 is 10 min ahead of n1")


def test_without_an_mpi_library(cluster):
    found = check(cluster(hosts=2), "--check=/no/libmpi.so", *HYDRA, status=1)
    assert found.not_ok == dict.fromkeys(["MPI library", "PMIx", "recorder", "clocks", "hang"],
                                         "not tried")
    assert "/no/libmpi.so: cannot open" in found.texts["MPI library"]


def test_library_of_another_launcher(host):
    found = check(host, "--check=libmpi.so.40", "mpiexec.mpich", "-n", 2, status=1)
    assert found.graded("FAILED") == {"MPI library"}
    assert "did not join the 2 processes into one job" in found.texts["MPI library"]


def test_ranks_without_atp(host):
    found = check(host, "--check", "mpiexec.mpich", "-n", 2, "env", "-u", "LD_PRELOAD", status=1)
    assert found.graded("FAILED") == {"hosts"}
    assert found.texts["hosts"].startswith("ATP did not get into the ranks")


@pytest.mark.parametrize("words, cause, quoted", [
    (["--check", "mpirun", "--no-such-option"], "ended with status 1", "| mpirun: Error: unknown"),
    (["--check", "no-such-launcher"], "ended with status 127", "cannot run no-such-launcher"),
    (["--check", "printf", r"\033[2J%.0s"], "0 ranks were seen to start", r"| \x1b[2J"),
    (["--max-analysis-time=1s", "--check", "sh", "-c", "exec sleep 1000"],
     "had not ended after 3", "inside an allocation")])
def test_launcher_that_fails(host, words, cause, quoted):
    before = host.processes()
    found = check(host, *words, status=1)
    assert found.not_ok == dict.fromkeys(TOPICS, "not tried") | {"launcher": "FAILED"}
    assert cause in found.texts["launcher"]
    assert quoted in found.out
    assert host.processes() == before


def test_interruption_ends_the_launcher(host):
    job = host.start("atp-run", "--check", "sh", "-c", "exec tail -f /dev/null")
    wait_for(lambda: host.processes("tail"), "the launcher")
    host.kill("TERM", job.pid)
    assert job.wait() == 143
    assert host.processes("tail") == []
    assert_nothing_left(host)


@pytest.mark.slow
def test_running_job_and_its_settings_are_left_alone(cluster, build):
    machine = cluster()
    job = waiting(machine, build, "one")
    found = Findings(machine.run("atp-run", "--hold-time=1h", "--hang-action=continue", "--profile",
                                 "--check", *MPIRUN))
    assert found.not_ok == {}
    assert job.running and machine.reports() == []
    assert snapshot(machine)["job"]["size"] == 6


def test_bad_usage(host):
    assert "no launcher given" in host.run("atp-run", "--check", status=125).err
    assert "ATP_FANOUT" in host.run("atp-run", "--fanout=x", "--check", "mpirun", status=125).err
    assert "ATP_ENABLED" in host.run("atp-run", "--check", "mpirun", status=1, ATP_ENABLED=0).err
