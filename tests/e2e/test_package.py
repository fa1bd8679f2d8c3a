"""The archive of scripts/package, as a user without root gets it."""

import re
import shutil
import subprocess

import pytest

from conftest import scratch_directory
from jobs import Case, Launcher, await_stall, snapshot
from machines import TESTS
from terminal import Terminal

pytestmark = pytest.mark.slow
GLIBC = ("ld-linux", "libc.so", "libdl.so", "libm.so", "libpthread.so", "librt.so")


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def prefix():
    """Takes the place of the installation that the other tests use."""
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    home = scratch_directory()
    archive = output("flock", TESTS.parent, TESTS.parent / "scripts/package", "x86_64").strip()
    output("tar", "-xf", archive, "-C", home)
    (top,) = home.iterdir()
    yield top
    shutil.rmtree(home)


def binaries(prefix):
    found = [path for path in prefix.rglob("*")
             if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    assert len(found) > 15
    return found


def test_it_needs_only_glibc_2_28(prefix):
    own = {path.name for path in binaries(prefix)}
    for path in binaries(prefix):
        listing = output("readelf", "--dynamic", "--version-info", path)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= 28, path
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
            assert name.startswith(GLIBC) or name in own, path
        for places in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", listing):
            assert all(place.startswith("$ORIGIN") for place in places.split(":")), path


def test_no_library_has_a_name_that_an_application_could_ask_for(prefix):
    names = [name for path in binaries(prefix) for name in
             re.findall(r"\(SONAME\).*\[(.*)\]", output("readelf", "--dynamic", path))]
    assert len(names) > 10 and [name for name in names if not name.startswith("libatp")] == []


def test_each_bundled_library_has_its_licence(prefix):
    packages = {path.parent.name.rpartition("-")[0]
                for path in prefix.glob("share/licenses/atp/*/licenses") if any(path.iterdir())}
    assert packages == {"bzip2", "elfutils", "jansson", "libedit", "liblzma", "libunwind",
                        "libzlib", "ncurses", "zstd"}


@pytest.mark.parametrize("name", ["openmpi", "openmpi5", "mpich"])
def test_crash_and_hang(cluster, build, name):
    launcher, crash, hang = Launcher(name), Case("crash/segv.c"), Case("hang/wait_chain.c")
    machine = cluster()
    machine.start("atp-run", *launcher.command(machine),
                  *crash.command(build, launcher.compiler)).until("Explore it with")
    crash.check_failure(machine.report())
    Terminal(machine, 100, 30).run("atpview", machine.output / machine.reports()[0].name).until(
        "SIGSEGV", "q quit")
    machine = cluster()
    machine.start("atp-run", *launcher.command(machine),
                  *hang.command(build, launcher.compiler)).until("ready")
    await_stall(machine)
    report = snapshot(machine)
    assert report.proven and report.suspects == hang.suspects
