"""The man pages cover what the programs offer."""

import re
import subprocess

import pytest


def page(prefix, name):
    shown = subprocess.run(["man", "--warnings", "-l", *prefix.glob(f"share/man/*/{name}")],
                           env={"MANWIDTH": "200", "LC_ALL": "C.UTF-8", "PATH": "/usr/bin"},
                           capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    return shown.stdout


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
    assert declared and declared == set(re.findall(r"atp_\w+", page(prefix, "atp.3")))
