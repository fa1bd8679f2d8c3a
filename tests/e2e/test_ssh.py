"""Hosts that are reached through a real sshd on each."""

import shutil
from pathlib import Path

import pytest

from jobs import mpirun, snapshot, waiting
from machines import read, ranks
from rehearsal import DOZES, rehearse

SSHD = Path("/usr/sbin/sshd")

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(not SSHD.exists(), reason="needs scripts/install-packages sshd")]


def start_sshd(machine, host, keys):
    """It listens in the host's own network namespace, and has a /run of its own."""
    (keys / "sshd_config").write_text(
        f"HostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nStrictModes no\nPidFile none\n"
        "AuthenticationMethods publickey\nPermitUserRC no\n")
    server = machine.start("sh", "-c", 'mount -t tmpfs run /run && mkdir /run/sshd && exec "$@"',
                           "sh", SSHD, "-D", "-e", "-f", keys / "sshd_config", host=host)
    return server.until("Server listening")


def remote_shell(machine, keys):
    for name in "host", "user":
        machine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
    (keys / "known_hosts").write_text(f"n2,n3 {read(keys / 'host.pub')}")
    (machine.work / "ssh_config").write_text(
        f"IdentityFile {keys}/user\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
        f"UserKnownHostsFile {keys}/known_hosts\n")
    return f"ssh -F {machine.work}/ssh_config"


def test_snapshot_through_ssh(cluster, build):
    machine = cluster()
    waiting(machine, build, "one", wrapper=[])
    keys = machine.work / "keys"
    keys.mkdir()
    machine.env["ATP_RSH"] = remote_shell(machine, keys)
    # The remote shell must take this path for one word.
    copy = shutil.copytree(machine.prefix, machine.work / "it's ATP", symlinks=True)
    machine.env["PATH"] = f"{copy}/bin:{machine.env['PATH']}"

    servers = [start_sshd(machine, "n2", keys)]
    report = snapshot(machine)
    assert report["missing"] == "4-5"
    assert any("Cannot reach n3" in note and "Connection refused" in note
               for note in report["notes"])

    servers.append(start_sshd(machine, "n3", keys))
    report = snapshot(machine)
    assert (report["transport"], report["missing"]) == ("remote-shell", "")
    assert report.within("main") == ranks("0-5")
    assert all("Accepted publickey" in server.err for server in servers)


def test_job_that_mpirun_starts_through_ssh(cluster, build):
    """A session lasts while any process holds its output, so ATP must not keep one open."""
    machine = cluster()
    keys = machine.work / "keys"
    keys.mkdir()
    machine.env["OMPI_MCA_plm_rsh_agent"] = remote_shell(machine, keys)
    servers = [start_sshd(machine, host, keys) for host in ("n2", "n3")]
    command = ["atp-run", *mpirun(machine), build(DOZES, "-DWITH_MPI")]
    rehearse(machine, lambda **settings: machine.start(*command, **settings), 6, 3)
    (machine.work / "crash.5").rename(machine.work / "finish")
    assert "ATP" not in machine.run(*command).err
    for server in servers:
        server.until("Disconnected from user")
