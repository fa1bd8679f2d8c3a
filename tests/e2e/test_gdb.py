"""atp-gdb on one rank, on held jobs, and with bad input."""

import json
import re
import shutil

from jobs import line_of, mpirun
from machines import wait_for
from terminal import Terminal

DEBUGGEE = "programs/debuggee.c"


def at(mark):
    return "{}:{}".format(*line_of(DEBUGGEE, mark))


def script(*commands):
    return ["--batch", *(word for command in commands for word in ("-ex", command))]


def start_debuggee(machine, build, *launcher):
    launcher = launcher or ["atp-run", *mpirun(machine)]
    return machine.start(*launcher, build(DEBUGGEE), "order").until(" pid ", 6)


def give_order(machine, order):
    (machine.work / "draft").write_text(order)
    (machine.work / "draft").rename(machine.work / "order")


def assert_unharmed(machine, job):
    wait_for(lambda: not machine.processes("gdb") + machine.processes("atp-gdb-host"),
             "every gdb to end")
    give_order(machine, "finish")
    assert job.wait() == 0
    assert "ATP:" not in job.err


def take_snapshot(machine):
    text = machine.run("atp-dump", "--hang", "--json").out
    (machine.work / "report.json").write_text(text)
    return json.loads(text)


def place_of(machine, report):
    """The report's directory as the machine's own processes spell it."""
    return machine.output / report.directory.name


def node_of(report, mark, turn=0):
    file, line = line_of(DEBUGGEE, mark)
    return [node["id"] for node in report["nodes"]
            if node.get("file", "").endswith(file) and node.get("line") == line][turn]


def test_one_rank_is_plain_gdb_on_its_host(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build, *mpirun(machine))  # without ATP
    gdb = machine.run("atp-gdb", "--ranks", 4, job.pid, *script(
        "print rank", "shell hostname; echo \"it's [$DEBUGINFOD_URLS]\"", "show debuginfod enabled",
        "tbreak take_turn", "continue"), DEBUGINFOD_URLS="http://127.0.0.1:9")
    assert f"Attaching to rank 4 (n3, pid {job.rank_pid(4)})" in gdb.err
    assert re.match(r"#\d+ .* at \S*debuggee.c:\d+\n", gdb.out)
    assert "$1 = 4\n" in gdb.out and "n3\nit's []\n" in gdb.out
    assert 'set to "off"' in gdb.out and "hit Temporary breakpoint 1" in gdb.out
    assert_unharmed(machine, job)


def test_node_selects_thread_and_frame(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    report = take_snapshot(machine)
    for node, options, expression, value in [
            (node_of(report, "side"), ["--ranks", 3], "secret", "$1 = 703"),
            (node_of(report, "descend", turn=1), [], "level", "$1 = 1"),
            (node_of(report, "descend", turn=2), ["--ranks", "1,5"], "level", "[1,5]: level = 2")]:
        gdb = machine.run("atp-gdb", "--report", "report.json", "--node", node, *options,
                          *script(f"print {expression}"))
        assert value in gdb.out.splitlines()
    assert_unharmed(machine, job)


def test_program_was_rebuilt_while_it_ran(cluster, build):
    machine = cluster()
    program = shutil.copy(build(DEBUGGEE), machine.work / "app")
    job = machine.start("atp-run", *mpirun(machine), program, "order").until(" pid ", 6)
    machine.run("atp-dump", "--cores", "0-1")
    program.unlink()
    shutil.copy("/bin/true", program)
    assert "$1 = 3\n" in machine.run("atp-gdb", "--ranks", 3, *script("print rank")).out
    assert "[5]: rank = 5\n" in machine.run("atp-gdb", "--ranks", "4-5", *script("print rank")).out
    assert_unharmed(machine, job)
    cores = machine.run("atp-gdb", place_of(machine, machine.report()), "--ranks", "0-1", "--batch")
    assert f"[0-1]: warning: the program {program} has been rebuilt;" in cores.out


def test_another_process_under_the_pid_is_never_attached(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    report = take_snapshot(machine)
    report["processes"][2]["start"] -= 1
    del report["processes"][3]["start"]
    report["hosts"][2]["name"] = "n9"
    report["hosts"][0]["name"] = "-oProxyCommand=touch owned"
    (machine.work / "report.json").write_text(json.dumps(report))
    gdb = machine.run("atp-gdb", "--report", ".", "--ranks", "all", *script("bt"), status=1)
    assert gdb.out == ""
    for reason in [f"rank 2 (n2, pid {job.rank_pid(2)}): the process has ended",
                   "the report has no start time", "that is not a host name",
                   "ranks 4-5: cannot reach n9 (rsh: no such host: n9)",
                   "ulimit -c unlimited", "ATP_HOLD_TIME"]:
        assert reason in gdb.err
    assert_unharmed(machine, job)


def test_choice_of_debugger_and_a_second_debugger(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    take_snapshot(machine)
    wrapper = machine.work / "my gdb"
    wrapper.write_text("#!/bin/sh\nexec gdb -iex 'echo wrapped\\n' \"$@\"\n")
    wrapper.chmod(0o755)
    attach = ["atp-gdb", "--report", "report.json", "--ranks", 5]
    first = machine.start(*attach, *script("shell echo attached; until [ -e done ]; do sleep 0.1; "
                                           "done"), ATP_GDB_BINARY="./my gdb").until("attached\n")
    assert "is attached already" in machine.run(*attach, "--batch", status=1).err
    (machine.work / "done").touch()
    assert first.wait() == 0 and first.out.startswith("wrapped\n")
    lacking = machine.run(*attach, "--batch", ATP_GDB_BINARY="no-gdb", status=1)
    assert "n3 has no no-gdb: install gdb there, or set ATP_GDB_BINARY" in lacking.err
    assert_unharmed(machine, job)


def test_held_crash(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build, "atp-run", "--hold-time=10m", *mpirun(machine))
    give_order(machine, "crash")
    job.until("atp-gdb")
    report = machine.report()

    terminal = Terminal(machine, width=160).run("atp-gdb", "--ranks", 4)
    screen = terminal.until("(gdb)", at("crash"), "*cell = (int)weight;")
    assert "libatp" not in screen and "signal handler" not in screen
    terminal.enter("print weight").until("$1 = 2.75")
    terminal.press("C-d").until("status 0", without=["y or n"])

    inlining = machine.run("atp-gdb", "--report", place_of(machine, report), "--node",
                           node_of(report, "inlined call"), *script("print cells"))
    assert f"{at('inlined call')}\n" in inlining.out and "$1 = 64\n" in inlining.out

    both = machine.run("atp-gdb", *script("bt", "focus 4", "print weight"))
    assert both.out.splitlines() == [
        f"[0]: Stopped in MPI_Ssend at {at('send')}",
        f"[4]: Stopped in store at {at('crash')}   <- SIGSEGV",
        f"[4]  main  {at('update')}",
        f"     └─ update  {at('inlined call')}",
        f"        └─ store  {at('crash')}   <- SIGSEGV",
        f"[0]  main  {at('send')}",
        "     └─ MPI_Ssend",
        "[4]: weight = 2.75"]
    assert job.running
    machine.run("atp-gdb", "--release")
    assert job.wait() == 139


def test_launch_and_release(cluster, build):
    machine = cluster()
    job = machine.start("atp-gdb", "--launch", "--", *mpirun(machine), build(DEBUGGEE), "order")
    job.until("atp-gdb")
    plain = machine.run("atp-gdb", "--ranks", 5, *script("tbreak main", "continue", "print argc"))
    assert plain.out.startswith("The rank is held before main") and "$1 = 2\n" in plain.out
    assert job.out == ""
    several = machine.run("atp-gdb", "--ranks", "1-2", *script(
        "break take_turn", "release", "continue", "print turns"))
    assert several.out.startswith("[1-2]: Held before main.")
    assert "[1-2]: turns = 0\n" in several.out
    job.until(" pid ", 6)
    give_order(machine, "finish")
    assert job.wait() == 0


def test_release_alone_starts_a_held_job(cluster, build):
    machine = cluster()
    give_order(machine, "finish")
    job = machine.start("atp-gdb", "--launch", *mpirun(machine), build(DEBUGGEE), "order")
    assert job.until("atp-gdb").out == ""
    machine.run("atp-gdb", "--release", job.pid)
    assert job.wait() == 0


def test_bad_input(host):
    (host.work / "small.json").write_text(json.dumps({
        "format": "atp-report", "version": 1, "job": {"id": "7", "size": 300},
        "nodes": [{"id": 0, "ranks": "0"},
                  {"id": 40, "parent": 0, "function": "main", "ranks": "0"}]}))
    for arguments, status, message in [
            ("--nonsense", 2, "see atp-gdb --help"),
            ("1 2", 2, "only one JOBID"),
            ("--node 3", 2, "--node needs --report"),
            ("--launch", 2, "no command given"),
            ("--release --ranks 1", 2, "take no other options"),
            ("--report small.json --node x", 2, "which is a number"),
            ("--report small.json --ranks 1-x", 2, "--ranks:"),
            ("--report small.json --ranks 999", 2, "--ranks:"),
            ("--report small.json --ranks all", 2, "limit of 256"),
            ("--report small.json --node 7", 1, "small.json has no node 7"),
            ("--report small.json --node 40 --ranks 1", 1, "rank 1 has no thread in main"),
            ("./small.json", 1, "the report does not say which process"),
            ("--report absent", 1, "absent"),
            ("no-such-job", 1, "no-such-job")]:
        assert message in host.run("atp-gdb", *arguments.split(), status=status).err
