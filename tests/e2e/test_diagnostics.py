"""When ATP is on and cannot work, it says why in one line, and the job goes on. Also ATP_LOG."""

import os
import re
import shutil
import subprocess

import pytest

from jobs import line_of, mpirun
from machines import read, wait_for

REMOTE_CONTROL = "programs/remote_control.c"
CRASH = ["/usr/bin/python3", "-c", "import ctypes; ctypes.string_at(0)"]


def lines_of_atp(job):
    return [line for line in job.err.splitlines() if "ATP" in line or "atp-agent" in line]


def limited(limit):
    return ["bash", "-c", f'ulimit {limit}; exec "$@"', "bash"]


def copy_of_atp(machine):
    """Returns its atp-run and its agent."""
    copy = shutil.copytree(machine.prefix, machine.work / "copy", symlinks=True)
    return copy / "bin" / "atp-run", copy / "lib" / "atp" / "atp-agent"


def lose_library(agent):
    program = agent.read_bytes()
    assert b"libelf.so.1\0" in program
    agent.write_bytes(program.replace(b"libelf.so.1\0", b"libxyz.so.1\0"))


BROKEN_AGENTS = {
    "missing": (lambda agent: agent.unlink(), r"cannot run /\S+/atp-agent: it is missing\. Check"),
    "not-executable": (lambda agent: agent.chmod(0o644), r"it is not executable\. Check its perm"),
    "no-library": (lose_library, r"loading shared libraries: libxyz\.so\.1: cannot open .* ldd"),
    "dies": (lambda agent: agent.write_text("#!/bin/sh\nkill -KILL $$\n"),
             r"atp-agent ended as it started\. Check"),
}


@pytest.mark.parametrize("damage, private", [*((name, False) for name in BROKEN_AGENTS),
                                             ("no-library", True)])
def test_broken_agent_is_named_once(cluster, build, damage, private):
    machine = cluster(hosts=2, private=private)
    atp_run, agent = copy_of_atp(machine)
    harm, expected = BROKEN_AGENTS[damage]
    harm(agent)
    (machine.work / "order").write_text("finish\n")
    job = machine.run(atp_run, *mpirun(machine, 4), build(REMOTE_CONTROL), "order")
    assert job.out.count(" pid ") == 4
    lines = job.err.splitlines()
    assert len(lines) == (2 if private else 1)
    assert all(re.match(rf"ATP: rank \d .* runs without reports.*{expected}", line)
               for line in lines)


def test_crash_without_an_agent(host):
    atp_run, agent = copy_of_atp(host)
    lose_library(agent)
    _, crash = lines_of_atp(host.run(atp_run, *CRASH, status=139))
    assert re.match(r"ATP: rank 0 \(.*\) got SIGSEGV, and no report could be made: .*libxyz", crash)


def test_agent_dies_before_the_release(host):
    atp_run, agent = copy_of_atp(host)
    # It confirms its start, and lives until a failing rank wakes it for the first time.
    agent.write_text("#!/usr/bin/python3\nimport os, signal\n"
                     "os.write(2, b'\\0')\nsignal.sigwait([signal.SIGURG])\n")
    (line,) = lines_of_atp(host.run(atp_run, *CRASH, status=139))
    assert "got SIGSEGV, and no report could be made: atp-agent died" in line


def test_agent_dies_while_mpi_starts(host, build):
    atp_run, agent = copy_of_atp(host)
    # The rank connects before main, as MPI_Init starts, and as it ends. The third finds nobody.
    agent.write_text("#!/usr/bin/python3\nimport os, socket\nos.write(2, b'\\0')\n"
                     "listener = socket.socket(fileno=3)\nlistener.setblocking(True)\n"
                     "for _ in range(2):\n    listener.accept()[0].recv(1)\n"
                     "listener.close()\nopen('closed', 'w')\n")
    (host.work / "order").write_text("finish\n")
    tool = build("programs/slow_init.c", "-shared", "-fPIC")
    job = host.run(atp_run, "mpirun", "-np", 1, "sh", "-c",
                   f"LD_PRELOAD=$LD_PRELOAD:{tool} exec {build(REMOTE_CONTROL)} order")
    (line,) = lines_of_atp(job)
    assert "runs without reports: atp-agent died" in line


def test_warning_does_not_raise_sigpipe(host):
    atp_run, agent = copy_of_atp(host)
    agent.unlink()
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([atp_run, "/bin/echo", "ran"], env=host.env, stdout=subprocess.PIPE,
                          stderr=writer)
    os.close(writer)
    assert (done.returncode, done.stdout) == (0, b"ran\n")


@pytest.mark.parametrize("limit", ["-f 8", "-n 4"])
def test_limit_refuses_the_shared_memory(host, limit):
    job = host.run("atp-run", *limited(limit), "/bin/echo", "ran")
    assert job.out == "ran\n"
    assert re.fullmatch(rf"ATP: .* cannot make the memory .* Raise ulimit {limit[:2]}\.\n", job.err)


def test_address_space_limit(host, prefix):
    size = host.run("awk", "/VmSize/ { print $2 }", "/proc/self/status", LC_ALL="C",
                    LD_PRELOAD=prefix / "lib" / "libatp.so").out
    room = 200  # KiB, which is less than the shared memory needs
    job = host.run("atp-run", *limited(f"-v {int(size) + room}"), "awk", 'BEGIN { print "ran" }',
                   LC_ALL="C")
    assert job.out == "ran\n"
    assert re.fullmatch(r"ATP: .* cannot make the memory .* Raise ulimit -v\.\n", job.err)


def test_process_limit(host):
    job = host.run(*host.as_user(), "atp-run", *limited("-u 1"), "/bin/echo", "ran")
    assert job.out == "ran\n"
    assert re.fullmatch(r"ATP: .* cannot start atp-agent: .* Raise ulimit -u\.\n", job.err)


@pytest.mark.parametrize("limit", ["-S -s 128", "-s 128"], ids=["soft", "hard"])
def test_small_stack_limit_does_not_matter(host, limit):
    host.run("atp-run", *limited(limit), *CRASH, status=139)
    assert host.report().suspects == {0}


def test_agent_does_not_hold_standard_error(host):
    job = host.start("atp-run", "/usr/bin/python3", "-c", "import signal; signal.pause()")
    (agent,) = wait_for(lambda: host.processes("atp-agent"), "the agent")
    wait_for(lambda: "/dev/null" in subprocess.getoutput(f"readlink {host.proc}/{agent}/fd/2"),
             "the agent to close its pipe")
    assert job.running


@pytest.mark.parametrize("how, words", [("throw", "mesh is not closed"), ("abort", "SIGABRT")])
def test_abort_while_the_loader_is_locked(host, build, how, words):
    source = "programs/throw_in_dlopen.cpp"
    host.run("atp-run", build(source, compiler="g++"), how, status=134)
    report = host.report()
    assert words in report.summary and report.at(*line_of(source, how)) == {0}


def test_log_tells_the_story_of_a_crash(host, build):
    (host.work / "order").write_text("crash 1\n")
    host.run("atp-run", "--log=logs/new", "mpirun", "-np", 2, "--wdir", "/", "sh", "-c",
             f"exec {build(REMOTE_CONTROL)} {host.work}/order", status=139)
    (log,) = (host.work / "logs" / "new").iterdir()
    story = [f"atp-run: ATP_LOG={host.work}/logs/new", "atp-run: running mpirun",
             "inert in mpirun, since it is part of a launcher",
             "inert in sh, since it is a shell or wrapper",
             r"is rank 1 of 2 \(launcher: open-mpi-\d\), since it is linked with MPI",
             "joined the agent", "phase: starting", r"started the recorder \S+openmpi",
             "phase: running", r"thread \d+ got SIGSEGV", ": released"]
    assert re.search(".*".join(story), read(log), re.DOTALL), read(log)
    assert read(log).count("starting this host's agent") == 1


def test_log_says_why_there_is_no_recorder(host, build):
    atp_run, agent = copy_of_atp(host)
    (agent.parent / "libatp-openmpi.so").unlink()
    (host.work / "order").write_text("finish\n")
    host.run(atp_run, "--log=logs", "mpirun", "-np", 1, build(REMOTE_CONTROL), "order")
    (log,) = (host.work / "logs").iterdir()
    assert re.search(r"no recorder: \S+libatp-openmpi.so: cannot open.*phase: ended", read(log),
                     re.DOTALL)


def test_log_that_cannot_be_written(host, prefix):
    refused = host.run("atp-run", "--log=/dev/null/logs", "/bin/echo", "ran", status=125)
    assert refused.out == "" and "ATP_LOG: cannot write /dev/null/logs/" in refused.err
    job = host.run("atp-run", "env", "ATP_LOG=/dev/null/logs", "/bin/echo", "ran")
    assert job.out == "ran\n" and job.err.count("ATP: ATP_LOG: cannot write") == 1
