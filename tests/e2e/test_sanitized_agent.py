"""Jobs whose agents are built with AddressSanitizer and UBSan, by scripts/build --sanitized."""

import shutil

import pytest

from jobs import await_stall, line_of, mpirun, snapshot, waiting
from machines import Report, read

AGENT = "lib/atp/atp-agent"


@pytest.fixture(scope="module")
def prefix(prefix, tmp_path_factory):
    """The usual installation, but for its agent. Ranks cannot preload a sanitized library."""
    copy = shutil.copytree(prefix, tmp_path_factory.mktemp("sanitized") / "atp", symlinks=True)
    shutil.copy(prefix.with_name("sanitized-prefix") / AGENT, copy / AGENT)
    return copy


def logging_options(machine):
    """Options of mpirun. An agent has no standard error, so it and each process that it forks
    write their findings to files. UBSan ignores log_path when it shares a process with
    AddressSanitizer, so it aborts, and AddressSanitizer logs that with the stack."""
    log = f"log_path={machine.work}/finding"
    return ["-x", f"ASAN_OPTIONS={log}:handle_abort=1:detect_leaks=0",
            "-x", f"UBSAN_OPTIONS={log}:halt_on_error=1:abort_on_error=1"]


def findings(machine):
    return "".join(read(path) for path in machine.work.glob("finding.*"))


@pytest.fixture
def checked(cluster):
    """Call it to get a cluster. A finding on it fails the test, even if all else went well."""
    made = []
    yield lambda **options: made.append(cluster(**options)) or made[-1]
    for machine in made:
        assert not findings(machine), findings(machine)


@pytest.mark.parametrize("private", [False, True], ids=["shared", "private"])
def test_snapshot_profile_and_crash(checked, build, private):
    machine = checked(private=private)
    job = waiting(machine, build, "sleeper", extra=logging_options(machine))
    await_stall(machine)
    hang = snapshot(machine)
    assert (hang.suspects, hang["missing"], hang["transport"]) == ({1}, "", "pmix")
    profile = Report(None, machine.run("atp-dump", "--profile=1", "--json").out)
    assert (profile["missing"], profile.within("await_sigusr1")) == ("", {1})
    machine.kill("SEGV", job.rank_pid(1))
    assert job.wait() == 139
    machine.assert_tidy()
    crash = Report(machine.reports()[-1])
    assert (crash["trigger"], crash["missing"], crash.suspects) == ("crash", "", {1})
    assert crash.at(*line_of("programs/waits.c", "sleeper's barrier")) == {0, 2, 3, 4, 5}


def test_profile_of_a_whole_run(checked, build):
    machine = checked()
    machine.run("atp-run", "--profile", *mpirun(machine), *logging_options(machine),
                build("programs/patterns.c"), *"ring waitall 1 none 0 0".split())
    machine.assert_tidy()
    assert [call["count"] for call in machine.report().measures("call", "MPI_Allreduce")] == [18]
