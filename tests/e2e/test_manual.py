"""The man pages cover what the programs offer, and the guide shows what they print."""

import re
import shutil
import subprocess

import pytest

from jobs import mpirun
from machines import TESTS


def page(prefix, name):
    shown = subprocess.run(["man", "--warnings", "-l", *prefix.glob(f"share/man/*/{name}")],
                           env={"MANWIDTH": "200", "LC_ALL": "C.UTF-8", "PATH": "/usr/bin"},
                           capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    return shown.stdout


def look_up(manuals, name):
    """What `man NAME` shows to a user who has only these manuals."""
    return subprocess.run(["man", name], capture_output=True, text=True, check=True,
                          env={"MANPATH": str(manuals), "PATH": "/usr/bin"}).stdout


def options(prefix, command):
    usage = subprocess.run([prefix / "bin" / command, "--help"], capture_output=True, text=True,
                           check=True).stdout
    return set(re.findall(r"--[a-z-]+", usage))


@pytest.mark.parametrize("command", ["atp-run", "atp-dump", "atpview", "atp-gdb"])
def test_options(prefix, command):
    offered = options(prefix, command)
    assert len(offered) > 4
    assert offered - set(re.findall(r"--[a-z-]+", page(prefix, f"{command}.1"))) == set()


def test_settings(prefix):
    variables = {"ATP_" + option[2:].upper().replace("-", "_")
                 for option in options(prefix, "atp-run") - {"--check", "--help", "--version"}}
    assert variables == set(re.findall(r"ATP_\w+", page(prefix, "atp.7")))


def test_functions(prefix):
    declared = set(re.findall(r"atp_\w+(?=\()", (prefix / "include" / "atp.h").read_text()))
    assert declared and declared == set(re.findall(r"atp_\w+", page(prefix, "atp_dump.3")))
    for function in declared:
        assert f"{function}(" in look_up(prefix / "share/man", function).partition("SYNOPSIS")[2]


def test_man_atp_is_the_overview(prefix, tmp_path):
    assert look_up(prefix / "share/man", "atp").startswith("ATP(7)")
    upgraded = shutil.copytree(prefix / "share/man", tmp_path / "man")
    (upgraded / "man3/atp.3").write_text(".TH ATP 3\n.SH NAME\natp \\- left by version 0.1\n")
    assert look_up(upgraded, "atp").startswith("ATP(7)")


def test_the_guide_has_the_verdict_on_its_hang(cluster, build):
    machine = cluster()
    job = machine.start("atp-run", "--hang-timeout=3s", *mpirun(machine),
                        build("../examples/halo.c"))
    assert job.wait() == 137
    verdict = machine.report().text
    assert "tag 4" in verdict
    assert verdict in " ".join((TESTS.parent / "docs/guide.md").read_text().split())
