"""The archive of scripts/package and the other ways to get ATP, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import scratch_directory
from jobs import Case, Launcher, await_stall, snapshot
from machines import TESTS, ranks
from terminal import Terminal

pytestmark = pytest.mark.slow
GLIBC = ("ld-linux", "libc.so", "libdl.so", "libm.so", "libpthread.so", "librt.so")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
TOOLS = Path(os.environ.get("PACKAGE_TOOLS", TESTS.parent / "build/package-tools"))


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
    home.chmod(0o755)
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
                        "libzlib", "ncurses", "zstd", "libiberty", "libopen-trace-format2",
                        "libpfm4", "libyaml"}


def test_it_writes_traces(host, build):
    host.run("atp-run", "--trace", "mpirun", "-np", 2, build("programs/workload.c"), 2)
    assert "MPI_Allreduce" in output("otf2-print", "-Werror",
                                     host.report().directory / "trace/traces.otf2")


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


@pytest.mark.parametrize("variable, folder, flags", [
    ("TEST_OPENMPI5", "", ["--oversubscribe"]), ("TEST_MPI_PACKAGES", "mpich", [])])
def test_bare_root_with_glibc_2_28(prefix, variable, folder, flags):
    """It has that glibc, a shell, an MPI and the archive. The user is not root."""
    mpi = Path(os.environ.get(variable, "/nowhere"), folder)
    if not (mpi / "bin/mpiexec").exists():
        pytest.skip(f"needs {variable}")
    home = prefix.parent / f"home-{variable}"
    home.mkdir()
    home.chmod(0o777)
    for source in "crash/segv.c", "hang/wait_chain.c":
        output(TOOLS / "bin/x86_64-conda-linux-gnu-gcc", "-g", TESTS / "cases" / source,
               f"-I{mpi}/include", f"-L{mpi}/lib", f"-Wl,-rpath,{mpi}/lib", "-lmpi",
               "-o", home / Path(source).stem)
    root = [*NOBODY, "bwrap", "--clearenv", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
            "--ro-bind", "/sys", "/sys", "--ro-bind", "/etc/passwd", "/etc/passwd",
            "--ro-bind", TOOLS / "x86_64-conda-linux-gnu/sysroot/lib64", "/lib64",
            "--ro-bind", "/bin/busybox", "/bin/sh", "--ro-bind", mpi, mpi,
            "--bind", home, "/home/me", "--ro-bind", prefix, "/home/me/atp", "--chdir", "/home/me",
            "--setenv", "PMIX_MCA_gds", "hash",  # its shared memory fails in here
            "--setenv", "HOME", "/home/me", "--setenv", "PATH", f"/home/me/atp/bin:{mpi}/bin:/bin"]
    assert "release version 2.28" in output(*root, "/lib64/libc.so.6")
    for program, case in ("segv", "crash/segv.c"), ("wait_chain", "hang/wait_chain.c"):
        done = subprocess.run([*root, "atp-run", "--hang-timeout=3", f"--output-dir={program}.out",
                               "mpiexec", *flags, "-n", "6", f"./{program}"], timeout=120,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert "Explore it with" in done.stderr, done.stderr
        (found,) = home.glob(f"{program}.out/atp.*")
        report = json.loads((found / "report.json").read_text())
        assert report["missing"] == ""
        assert ranks(report["verdict"]["suspects"]) == Case(case).suspects
        assert f"{program}.c:" in output(*root, "atpview", "--format=text",
                                         found.relative_to(home))


@pytest.mark.parametrize("way", ["dist", "clone"])
def test_source_builds_outside_the_checkout(host, build, tmp_path, way):
    """Both have only what is committed."""
    source = tmp_path / "source"
    output("git", "clone", "--quiet", TESTS.parent.as_uri(), source)
    if way == "dist":
        output("meson", "setup", source / "build", source, "-Dunit_tests=disabled")
        output("meson", "dist", "-C", source / "build", "--no-tests")
        output("tar", "-xf", *source.glob("build/meson-dist/*.tar.xz"), "-C", tmp_path)
        shutil.rmtree(source)
        (source,) = tmp_path.glob("atp-*")
    output("meson", "setup", source / "build", source, "--prefix", host.work / "atp",
           "-Dunit_tests=disabled", "-Doptimization=0")
    output("meson", "install", "-C", source / "build")
    shutil.rmtree(source)
    host.run(host.work / "atp/bin/atp-run", "mpirun", "-np", 6, build("cases/crash/segv.c"),
             status=139)
    assert host.report().suspects == {4}
