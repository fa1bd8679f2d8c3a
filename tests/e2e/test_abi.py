"""ATP is built without the headers of MPI and PMIx. What it assumes of them is what they say."""

import os
import subprocess
from pathlib import Path

import pytest

from machines import TESTS

HANDLER = TESTS.parent / "signal-handler"
OPENMPI5 = os.environ.get("TEST_OPENMPI5", "/none")
PACKAGES = os.environ.get("TEST_MPI_PACKAGES", "/none")


def facts(program):
    lines = subprocess.check_output([program], text=True).splitlines()
    assert len(lines) > 40
    return lines


def need(path):
    if not Path(path).exists():
        pytest.skip(f"needs {path}, which tests/run installs if it has micromamba")


@pytest.mark.parametrize("compiler", ["/usr/bin/mpicc", f"{OPENMPI5}/bin/mpicc"], ids=["4", "5"])
def test_open_mpi(build, compiler):
    need(compiler)
    check_mpi(build, "openmpi", compiler)


def test_mpich(build):
    check_mpi(build, "mpich", "mpicc.mpich")


@pytest.mark.slow
@pytest.mark.parametrize("package", ["mvapich", "mpich"])
def test_others_with_the_abi_of_mpich(build, package):
    need(f"{PACKAGES}/{package}/include/mpi.h")
    check_mpi(build, "mpich", "gcc", f"-I{PACKAGES}/{package}/include")


def check_mpi(build, abi, compiler, *flags):
    source, common = "programs/abi/mpi_facts.c", ["-D_GNU_SOURCE", f"-I{HANDLER}"]
    own = build(source, *common, f'-DOWN_HEADER="recorder/mpi/{abi}/mpi_abi.h"', compiler="gcc")
    assert facts(own) == facts(build(source, *common, *flags, compiler=compiler))


def test_pmix(build):
    flags = subprocess.run(["pkg-config", "--cflags", "pmix"], capture_output=True, text=True,
                           check=True).stdout.split()
    source = "programs/abi/pmix_facts.c"
    assert facts(build(source, compiler="gcc")) == facts(
        build(source, "-DREAL_HEADERS", *flags, compiler="gcc"))
