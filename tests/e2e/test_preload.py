"""The ways in which ATP gets into a job."""

import shutil
import subprocess

import pytest

from jobs import line_of, mpirun
from machines import Report

REMOTE_CONTROL = "programs/remote_control.c"


def crash(machine, *command, **env):
    (machine.work / "order").write_text("crash 3\n")
    job = machine.run(*command, "order", status=139, **env)
    report = machine.report()
    assert (report.at(*line_of(REMOTE_CONTROL, "crash")), report["missing"]) == ({3}, "")
    assert job.err.count("ATP:") == 1
    return job


def forwarded(*names):
    return [word for name in ("ATP_OUTPUT_DIR", "ATP_STATE_DIR", *names) for word in ("-x", name)]


def test_around_the_rank(cluster, build):
    machine = cluster()
    crash(machine, *mpirun(machine), *forwarded(), "atp-run", build(REMOTE_CONTROL))


@pytest.fixture
def linked(build, prefix):
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/atp.pc"],
                           capture_output=True, text=True, check=True).stdout.split()
    return build(REMOTE_CONTROL, *flags)


def test_linked(cluster, linked):
    machine = cluster()
    crash(machine, *mpirun(machine), *forwarded("ATP_ENABLED=1"), linked)


def test_linked_and_not_enabled_is_inert(host, linked):
    (host.work / "order").write_text("crash 1\n")
    job = host.run("mpirun", "-np", 2, linked, "order", status=139)
    assert "ATP" not in job.err and not host.reports() and not host.state.exists()


def test_installation_can_be_moved_to_a_path_with_spaces(cluster, build, prefix):
    machine = cluster()
    moved = shutil.copytree(prefix, machine.work / "my tools (new)", symlinks=True)
    program = shutil.copy(build(REMOTE_CONTROL), machine.work / "my solver")
    machine.output = machine.work / "my reports"
    job = crash(machine, moved / "bin" / "atp-run", "--output-dir", "my reports", *mpirun(machine),
                program)
    assert f"atpview '{machine.output}/atp." in job.err


@pytest.mark.parametrize("given_by", ["option", "environment"])
def test_users_own_preload_keeps_working(cluster, build, given_by):
    machine = cluster()
    tool = build("programs/preload.c", "-shared", "-fPIC")
    option = ["-x", f"LD_PRELOAD={tool}" if given_by == "option" else "LD_PRELOAD"]
    env = {} if given_by == "option" else {"LD_PRELOAD": tool}
    job = crash(machine, "atp-run", *mpirun(machine), *option, build(REMOTE_CONTROL), **env)
    assert job.out.count("tool saw MPI_Init") == 6
    assert job.out.count("tool saw MPI_Barrier") == 11


def test_each_launch_in_a_script_is_a_job(host, build):
    (host.work / "order").write_text("crash 1\n")
    launch = f"mpirun -np 2 {build(REMOTE_CONTROL)} order"
    host.run("atp-run", "sh", "-c", f"{launch}; {launch}", status=139)
    assert len({Report(path)["job"]["id"] for path in host.reports()}) == 2


def test_command_keeps_its_pid_and_status(host):
    job = host.run("atp-run", "sh", "-c", "echo $$; exit 7", status=7)
    assert int(job.out) == job.pid


@pytest.mark.parametrize("arguments, status, message", [
    ([], 125, "no command given"),
    (["--bogus", "true"], 125, "unrecognized option '--bogus'"),
    (["--max-analysis-time=soon", "true"], 125, "ATP_MAX_ANALYSIS_TIME: 'soon' is not a duration"),
    (["--ignore=crash,boom", "true"], 125, "ATP_IGNORE: 'boom' is not one of"),
    (["no-such-program"], 127, "cannot run no-such-program: No such file"),
    (["/dev/null"], 126, "cannot run /dev/null: Permission denied"),
])
def test_bad_usage_is_refused(host, arguments, status, message):
    assert message in host.run("atp-run", *arguments, status=status).err


@pytest.mark.parametrize("option", ["--enabled=0", "--ignore=crash"])
def test_can_be_silenced(host, build, option):
    program = build("programs/faults.c", "-D_GNU_SOURCE", compiler="gcc")
    assert "ATP" not in host.run("atp-run", option, program, "write_null", status=139).err
    assert not host.reports()
