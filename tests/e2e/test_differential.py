"""tests/differential finds what ATP changes, and only that."""

import re
import shutil

import pytest

from machines import TESTS

# Each of these is the job's one rank. They tell the ways apart by their environment.
SCRIPTS = {
    "steady": "echo steady; echo aside >&2; touch result",
    "reordered": 'if [ "$LD_PRELOAD" ]; then echo a; echo b; else echo b; echo a; fi',
    "failing": "exit 3",
    "varying": "echo pid $$",
    "status": '[ -z "$ATP_PROFILE" ]',
    "varying_and_changed": 'echo pid $$; echo "preloaded: ${LD_PRELOAD:+yes}"',
    "litter": '[ -z "$ATP_ENABLED" ] || touch dropping',
    "reported": '[ -z "$ATP_ENABLED" ] || ./faults divide 2> /dev/null; true',
}


@pytest.fixture
def differential(host, prefix):
    (host.work / "suite").mkdir()

    def run(listing, *options, status):
        (host.work / "suite" / "testlist").write_text(listing)
        return host.run("/usr/bin/python3", "-B", TESTS / "differential", "suite", "--prefix",
                        prefix, "--keep", "kept", *options, status=status)
    return run


def verdicts(job):
    return {name: (verdict, details) for verdict, name, details
            in re.findall(r"(?m)^([a-z ]+): (\S+) \d.*\n((?:    [a-z/].*\n)*)", job.out)}


def test_finds_real_differences_and_no_others(host, build, differential):
    suite = host.work / "suite"
    shutil.copy(build("programs/faults.c", "-D_GNU_SOURCE", compiler="gcc"), suite)
    for name, text in SCRIPTS.items():
        # A shell is no rank, so it has no profile: it ends as a program that has one.
        (suite / name).write_text(f"#!/bin/sh\n({text}) || exit\nexec ./faults\n")
        (suite / name).chmod(0o755)
    job = differential("".join(f"{name} 1\n" for name in [*SCRIPTS, "absent"]),
                       "--launcher", "mpiexec.mpich", status=1)
    found = verdicts(job)
    assert {name: verdict for name, (verdict, _) in found.items()} == {
        "failing": "same failure", "varying": "varies", "status": "different",
        "varying_and_changed": "different", "litter": "different", "reported": "different",
        "absent": "not built"}
    assert " 2 pass without ATP, and are identical" in job.out
    assert "profiled: status 1 instead of status 0" in found["status"][1]
    assert "preloaded: + stdout: preloaded: yes" in found["varying_and_changed"][1]
    assert "pid" not in found["varying_and_changed"][1]
    assert "with ATP: + file: dropping" in found["litter"][1]
    assert "with ATP: + report: crash" in found["reported"][1]


def test_mpi_program_is_identical_and_runs_once_without_atp(host, differential):
    (host.work / "suite" / "hello.c").write_text("""
        #include <mpi.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            MPI_Init(&argc, &argv);
            puts("hello");
            fprintf(fopen(argv[1], "a"), "%s\\n", getenv("LD_PRELOAD") ? "ATP" : getenv("WORD"));
            return MPI_Finalize();
        }""")
    listing = f"# a comment\nhello 2 arg={host.work}/runs env=WORD=bare strict=FALSE\n"
    differential(listing, "--without-atp", status=0)
    assert " 1 pass without ATP, and are identical" in differential(listing, status=0).out
    assert (host.work / "runs").read_text().split() == ["bare"] * 2 + ["ATP"] * 8


@pytest.mark.parametrize("listing, message", [
    ("\nhello two\n", "testlist:2: expected NAME RANKS"),
    ("../hello 2\n", "testlist:1: ../hello is not inside the folder"),
    ("hello 2 env=A\n", "testlist:1: expected env=NAME=VALUE"),
    ("# none\n", "no programs to run"),
])
def test_bad_list_is_refused(differential, listing, message):
    assert message in differential(listing, status=2).err
