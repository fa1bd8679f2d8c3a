"""Wall clocks that are wrong."""

import shutil


def shim(build, seconds):
    return build("programs/skewed_clock.c", "-shared", "-fPIC", "-D_GNU_SOURCE",
                 f"-DSKEW_SECONDS={seconds}", compiler="gcc")


def mount_skewed_agents(machine, build, skews):
    """ATP keeps a preload from its agent, so each host has a script mounted in its place. HOST.so
    is the same preload for that host's ranks."""
    agent = machine.prefix / "lib/atp/atp-agent"
    real = shutil.copy(agent, machine.work / "atp-agent")
    for host, seconds in skews.items():
        script = machine.work / f"agent.{host}"
        script.write_text(f'#!/bin/sh\nLD_PRELOAD={shim(build, seconds)} exec {real} "$@"\n')
        script.chmod(0o755)
        machine.run("mount", "--bind", script, agent, host=host)
        shutil.copy(shim(build, seconds), machine.work / f"{host}.so")
