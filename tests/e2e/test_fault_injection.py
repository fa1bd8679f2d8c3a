"""Faults in ATP itself and under it: the job keeps its status, and what can be kept is."""

import json
import os
import re

import pytest

from jobs import mpirun, snapshot
from machines import read

REMOTE_CONTROL = "programs/remote_control.c"


def steered(machine, build, *options):
    job = machine.start("atp-run", "--max-analysis-time=8", *options, *mpirun(machine),
                        build(REMOTE_CONTROL), "order")
    return job.until("pid", 6)


def crash(machine, job, rank):
    (machine.work / "order").write_text(f"crash {rank}\n")
    assert job.wait() == 139


@pytest.mark.parametrize("signal", ["KILL", pytest.param("STOP", marks=pytest.mark.slow)])
@pytest.mark.parametrize("host, lost", [("n2", "2-3"), ("n1", "0-1")], ids=["other", "first"])
def test_agent_lost(cluster, build, signal, host, lost):
    machine = cluster()
    job = steered(machine, build)
    machine.kill(signal, *machine.on_host("atp-agent", host))
    crash(machine, job, 4)
    report = machine.report()
    assert (report.suspects, report["missing"]) == ({4}, lost)
    assert f"No stack from ranks {lost}" in job.err


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_agent_of_the_failing_rank_lost(cluster, build, signal):
    machine = cluster()
    job = steered(machine, build)
    machine.kill(signal, *machine.on_host("atp-agent", "n3"))
    crash(machine, job, 4)
    report = machine.report()
    # A stopped agent is woken. A new one knows only the rank that has started it.
    assert (report.suspects, report["missing"]) == ({4}, "5" if signal == "KILL" else "")


@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_host_cut_off(cluster, build, private):
    machine = cluster(private=private)
    job = steered(machine, build)
    machine.run("nft", "add table inet cut; add chain inet cut out { type filter hook output "
                "priority 0; }; add rule inet cut out oifname eth0 drop", host="n2")
    (machine.work / "order").write_text("crash 0\n")
    job.until("Explore it with")
    machine.run("nft", "delete table inet cut", host="n2")
    assert job.wait() == 139
    report = machine.report()  # with a shared directory the host still has a way
    assert (report.suspects, report["missing"]) == ({0}, "2-3" if private else "")


@pytest.mark.parametrize("options", ["ro", "size=4k"], ids=["read-only", "full"])
@pytest.mark.parametrize("directory", ["state", "output"])
def test_bad_directory(cluster, build, options, directory):
    machine = cluster()
    for host in "n1", "n2", "n3":
        machine.run("sh", "-c", f"mkdir -p var/{directory}; mount -t tmpfs -o {options} none "
                    f"var/{directory}; head -c 4096 /dev/zero > var/{directory}/.fill; true",
                    host=host)
    job = steered(machine, build)
    crash(machine, job, 3)
    assert "Rank 3 (n2" in job.err and "The other 5 ranks" in job.err
    assert ("The report was not saved" in job.err) == (directory == "output")


def test_another_user_can_neither_trigger_nor_read(cluster, build):
    machine = cluster(hosts=1)
    owner, other = machine.as_user(), machine.as_user(4321)
    job = machine.start(*owner, "atp-run", "mpirun", "-np", 2, build(REMOTE_CONTROL), "order")
    job.until("pid", 2)
    machine.run(*owner, "atp-dump", "--hang")
    report = machine.report()
    for name in report["job"]["id"], job.pid:
        assert "no running job" in machine.run(*other, "atp-dump", "--hang", name, status=1).err
    machine.run(*other, "cat", report.directory / "report.json", status=1)
    (entry,) = machine.state.iterdir()
    machine.run(*other, "touch", entry / "request.2", status=1)
    key = json.loads(read(entry / "job"))["key"] % 2**64
    sockets = machine.run("cat", "/proc/net/unix").out
    (address,) = set(re.findall(rf"@(atp\.{key:016x}\S*)", sockets))
    ask = ("import socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
           f"s.connect('\\0{address}')\n"
           "try: s.send(b'D'); print(len(s.recv(9999)))\nexcept OSError: print(0)")
    sizes = [int(machine.run(*user, "/usr/bin/python3", "-c", ask).out) for user in (owner, other)]
    assert sizes[0] > 0 == sizes[1]
    crash(machine, job, 1)
    assert os.stat(machine.reports()[-1]).st_uid != 0


def test_state_directory_removed_under_the_job(cluster, build):
    machine = cluster()
    job = steered(machine, build)
    snapshot(machine)
    machine.run("rm", "-r", machine.state)
    crash(machine, job, 4)
    assert machine.report().suspects == {4}
