"""Core files of failing and of running jobs, read by gdb."""

from jobs import line_of, mpirun
from test_gdb import (DEBUGGEE, assert_unharmed, at, give_order, node_of, place_of, script,
                      start_debuggee)


def with_limit(blocks):
    return ["sh", "-c", f'ulimit -c {blocks}; exec "$@"', "sh"]


def crash(machine, build, blocks="unlimited", **env):
    """The limit is set around each rank, since a remote shell need not pass it on."""
    settings = [f"{name}={value}" for name, value in env.items()]
    job = start_debuggee(machine, build, "env", *settings, "atp-run", *mpirun(machine),
                         *with_limit(blocks))
    give_order(machine, "crash")
    assert job.wait() == 139
    machine.assert_tidy()
    return job, machine.report()


def cores_in(directory):
    return {int(path.name.rpartition(".")[2]): path for path in directory.glob("core.atp.*")}


def test_cores_of_a_crash(cluster, build):
    machine = cluster()
    _, report = crash(machine, build)
    cores, place = cores_in(report.directory), place_of(machine, report)
    assert set(cores) == {0, 4}
    assert cores[4].name == f"core.atp.{report['job']['id']}.4"
    assert cores[4].stat().st_mode & 0o077 == 0
    assert not list(machine.work.glob("core*")), "the kernel wrote a core too"

    gdb = machine.run("gdb", "-nx", "-iex", "set debuginfod enabled off", build(DEBUGGEE),
                      place / cores[4].name,
                      *script("print weight", "bt", "thread apply all -q -s bt"))
    assert "Program terminated with signal SIGSEGV" in gdb.out and "$1 = 2.75\n" in gdb.out
    assert at("crash") in next(line for line in gdb.out.splitlines() if line.startswith("#0"))
    assert at("bottom") in gdb.out and "epoll_wait" in gdb.out
    assert "failure_report" not in gdb.out and "Can't open file" not in gdb.err

    side = machine.run("atp-gdb", "--report", place, "--ranks", 4, "--node",
                       node_of(report, "side"), *script("print secret"))
    assert f"Opening rank 4 (core {place / cores[4].name})" in side.err and "$1 = 704\n" in side.out
    both = machine.run("atp-gdb", place, *script("frame function main", "print step"))
    assert f"[0]: Stopped in MPI_Ssend at {at('send')}\n" in both.out
    assert "[0]: step = 12\n[4]: step = 11\n" in both.out
    other = machine.run("atp-gdb", place, "--ranks", 3, status=1)
    assert "only ranks 0,4 left a core" in other.err

    cores[4].write_bytes(cores[4].read_bytes()[:100])
    damaged = machine.run("atp-gdb", place, "--ranks", 4, status=1)
    assert "is cut short or damaged" in damaged.err


def test_count_and_directory(cluster, build):
    """Each host has a directory of its own, so gdb must run where the core is."""
    machine = cluster(private=True)
    directory = machine.work / "var" / "my cores"
    _, report = crash(machine, build, ATP_MAX_CORES=1, ATP_CORE_FILE_DIRECTORY=directory)
    assert [set(cores_in(machine.visible(directory, host))) for host in ("n1", "n2", "n3")] == \
        [set(), set(), {4}]
    gdb = machine.run("atp-gdb", place_of(machine, report), "--ranks", 4,
                      *script("print weight", "shell hostname"))
    assert "$1 = 2.75\n" in gdb.out and "\nn3\n" in gdb.out


def test_no_cores_without_ulimit(cluster, build):
    machine = cluster()
    job, report = crash(machine, build, blocks=0)
    assert not cores_in(report.directory) and "ulimit -c" in job.err
    gdb = machine.run("atp-gdb", place_of(machine, report), status=1)
    assert "ulimit -c unlimited" in gdb.err and "ATP_HOLD_TIME" in gdb.err


def test_total_size_is_capped(cluster, build):
    machine = cluster()
    job, report = crash(machine, build, ATP_MAX_CORE_SIZE="100K")
    assert not list(report.directory.glob("*core*")) and "limit" in job.err


def test_cores_of_a_running_job(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    machine.run("atp-dump", "--cores", "1,4")
    assert_unharmed(machine, job)
    report = machine.report()
    assert set(cores_in(report.directory)) == {1, 4}
    gdb = machine.run("atp-gdb", place_of(machine, report), "--ranks", "1,4",
                      *script("frame function main", "print step"))
    assert "[1]: step = 12\n[4]: step = 11\n" in gdb.out


def test_core_of_an_overflowed_stack(host, build):
    program = build("programs/faults.c", "-D_GNU_SOURCE")
    host.run(*with_limit("unlimited"), "atp-run", program, "overflow", status=139)
    report = host.report()
    place = place_of(host, report)
    file, line = line_of("programs/faults.c", "dispatch")
    main = next(node["id"] for node in report["nodes"] if node.get("line") == line)
    inner = host.run("atp-gdb", place, *script("print sizeof padding"))
    assert "$1 = 64\n" in inner.out
    outer = host.run("atp-gdb", "--report", place, "--node", main, *script("frame"))
    assert f"{file}:{line}\n" in outer.out
