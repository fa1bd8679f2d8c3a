"""Fixtures of the end-to-end tests, which run an installed ATP: tests/run sets TEST_PREFIX."""

import fcntl
import functools
import os
import platform
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from machines import PATIENCE, TESTS, Cluster, Machine

COMPILERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpifort"}
collect_ignore = [] if platform.machine() == "aarch64" else ["aarch64"]

# Only the tests that ask for core files get them.
resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


@pytest.fixture(scope="session")
def prefix():
    return Path(os.environ["TEST_PREFIX"])


@functools.cache
def cluster_obstacle():
    if os.geteuid() != 0:
        return "needs root for the multi-host testbed"
    probe = ["unshare", "--net", "--pid", "--fork", "ip", "link", "add", "br0", "type", "bridge"]
    if subprocess.run(probe, capture_output=True).returncode:
        return "needs the right to create network namespaces"
    return None


def scratch_directory():
    """Short, since launchers put sockets under it, and open to the tests' other users."""
    path = Path(tempfile.mkdtemp(prefix="atp-test-"))
    path.chmod(0o755)
    return path


@pytest.fixture
def machines():
    made = []
    yield made
    for machine in made:
        for job in machine.jobs:  # pytest shows this for a failed test
            print(f"$ {' '.join(map(str, job.process.args[-12:]))}\n{job.out[-2000:]}"
                  f"{job.err[-6000:]}")
        print("The last snapshot:", getattr(machine, "last_seen", None))
        machine.close()
        shutil.rmtree(machine.work)


@pytest.fixture
def cluster(machines, prefix):
    """Call it to get a cluster."""
    def start(hosts=3, slurm=False, private=False):
        if cluster_obstacle():
            pytest.skip(cluster_obstacle())
        machines.append(Cluster(scratch_directory(), prefix, hosts, slurm, private))
        return machines[-1]
    return start


@pytest.fixture
def host(machines, prefix, cluster):
    """One host: a cluster of one if that can be had, since it keeps the test to itself."""
    if not cluster_obstacle():
        return cluster(hosts=1)
    machines.append(Machine(scratch_directory(), prefix))
    return machines[-1]


@pytest.fixture
def heavy(tmp_path_factory, monkeypatch):
    """For a test that keeps all cores busy for minutes. Such tests take turns, and are patient."""
    monkeypatch.setattr("machines.PATIENCE", 5 * PATIENCE)
    base = tmp_path_factory.getbasetemp()
    with open((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "turn", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="session")
def build():
    """Compiles a file of tests/ once for each set of flags."""
    directory = scratch_directory()

    @functools.cache
    def compile_program(source, *flags, compiler=None):
        source = TESTS / source
        place = Path(tempfile.mkdtemp(dir=directory))
        place.chmod(0o755)
        subprocess.run([compiler or COMPILERS[source.suffix], "-g", "-O2", "-pthread", source,
                        *flags, "-lm", "-o", place / source.stem], cwd=place, check=True,
                       env=dict(os.environ, OMPI_CC="gcc"))
        return place / source.stem

    yield compile_program
    shutil.rmtree(directory)
