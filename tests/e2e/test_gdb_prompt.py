"""atp-gdb's one prompt for several ranks."""

import re

from jobs import line_of, mpirun
from machines import wait_for
from terminal import Terminal
from test_gdb import (DEBUGGEE, assert_unharmed, at, give_order, script, start_debuggee,
                      take_snapshot)


def assert_in_order(text, *expected):
    lines = iter(text.splitlines())
    for pattern in expected:
        assert any(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), line) for line in lines), \
            f"no line {pattern!r} at its place in:\n{text}"


def await_running(machine, job, *ranks):
    for rank in ranks:
        wait_for(lambda: machine.process_state(job.rank_pid(rank)) != "t", f"rank {rank} to run")


def test_answers_are_folded(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    (machine.work / "commands").write_text("define twice\nprint 2 * $arg0\nend\ntwice 21\n")
    gdb = machine.run("atp-gdb", "--ranks", "all", *script(
        f"tbreak {at('nap')}", "continue", "bt", "up", "print step", "info locals", "print &step",
        'printf "%s", greeting', "shell hostname", "source commands", "tbreak only_rank_one",
        "continue-any", "focus 1,4", "ranks", "print rank"))
    assert_in_order(
        gdb.out, "[0-5]: Temporary breakpoint 1 at 0x...*",
        f"[0-5]: {line_of(DEBUGGEE, 'nap')[1]}\t    usleep(10000); // nap",
        f"[0-5]  main  {at('turns')}", f"       └─ take_turn  {at('nap')}",
        "[0-3,5]: step = 12", "[4]: step = 11", "[0-3,5]: step = 12", "[4]: step = 11",
        "[0-5]: &step = (volatile int *) 0x...", r"[0-5]: \x1b[31mred",
        "[0-1]: n1", "[2-3]: n2", "[4-5]: n3", "[0-5]: $* = 42",
        "[1]: * hit Temporary breakpoint 2, only_rank_one ()*", "[0*]: Interrupted in *",
        f"* rank 1: n1, pid {job.rank_pid(1)}", f"  rank 2: n2, pid {job.rank_pid(2)}",
        "[1]: rank = 1", "[4]: rank = 4")
    assert "\x1b" not in gdb.out
    assert_unharmed(machine, job)


def test_mistakes_and_the_end_of_the_job(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    gdb = machine.run("atp-gdb", "--ranks", "2-3", *script(
        "print nothing", "focus 4", "run", "print rank"), status=1)
    assert '[2-3]: No symbol "nothing" in current context.\n[2]: rank = 2\n' in gdb.out
    assert "attached to ranks 2-3, not to rank 4" in gdb.err and "would kill the ranks" in gdb.err

    piped = machine.start("sh", "-c", "printf 'echo piped\\ncontinue\\n' | atp-gdb --ranks 2-3")
    piped.until("[2-3]: piped")
    give_order(machine, "finish")
    assert piped.wait() == job.wait() == 0
    assert piped.out.endswith("[2-3]: [Inferior 1 (process ...) exited normally]\n"
                              "No rank is left.\n")


def test_on_a_terminal(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    terminal = Terminal(machine, width=120, height=60).run("atp-gdb", "--ranks", "0-2")
    terminal.until("(gdb [0-2])")
    terminal.type("break only_ra\t").until("break only_rank_one")
    terminal.enter("").until("[0-2]: Breakpoint 1 at")
    terminal.enter("continue").until("[1]: Thread 1", "Ranks 0,2 are running; Ctrl-C stops them.")
    terminal.press("C-c")
    terminal.wait(lambda screen: re.search(r"Interrupted in .*\n\(gdb \[0-2\]\)", screen), "a stop")

    terminal.type("abandoned").until("abandoned")
    terminal.press("C-c").until("abandoned\n(gdb [0-2])")
    terminal.enter("print rank + 10").until("[2]: rank + 10 = 12\n(gdb")
    terminal.press("Up", "Left", "Left", "DC", "5", "Enter").until("[2]: rank + 50 = 52\n(gdb")
    terminal.enter("focus 1").until("(gdb [1])")
    terminal.enter("next").until("// nap\n(gdb [1])")
    terminal.enter("").until("(gdb [1])\n[1]: ", "turns++;\n(gdb [1])")
    terminal.enter("shell touch begun; exec sleep 1000")
    wait_for((machine.work / "begun").exists, "the shell")
    terminal.press("C-c").wait(lambda screen: screen.rstrip().endswith("(gdb [1])"), "the prompt")
    terminal.press("C-d").until("status 0")
    terminal.run("stty", "-a").until(" icanon", " echo ")
    assert_unharmed(machine, job)


def test_ranks_that_block_signals_can_be_interrupted(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build, "atp-run", *mpirun(machine), "env", "--block-signal")
    gdb = machine.start("atp-gdb", "--ranks", "0,2",
                        *script("echo armed", "continue", "print rank")).until("armed")
    await_running(machine, job, 0, 2)
    machine.kill("INT", gdb.pid)
    assert gdb.wait() == 0
    assert_in_order(gdb.out, "[0*]: Interrupted in *", "[2]: rank = 2")
    assert_unharmed(machine, job)


def test_job_survives_the_death_of_the_prompt(cluster, build):
    machine = cluster()
    job = start_debuggee(machine, build)
    take_snapshot(machine)
    gdb = machine.start("atp-gdb", "--report", ".", "--ranks", "0,2",
                        *script("break MPI_Finalize", "echo armed", "continue")).until("armed")
    await_running(machine, job, 0, 2)
    machine.kill("KILL", gdb.pid)
    assert_unharmed(machine, job)


def test_through_slurm(cluster, build):
    machine = cluster(slurm=True)
    del machine.env["ATP_RSH"]
    job = start_debuggee(machine, build, "atp-run", "srun", "-N3", "-n6")
    gdb = machine.start("atp-gdb", "--ranks", "1-2,5", *script(
        "shell hostname", "break MPI_Finalize", "echo armed", "continue", "print rank"))
    gdb.until("armed")
    await_running(machine, job, 1, 2, 5)
    machine.kill("INT", gdb.pid)
    assert gdb.wait() == 0
    assert_in_order(gdb.out, "[1]: n1", "[2]: n2", "[5]: n3", "[1*]: Interrupted in *",
                    "[5]: rank = 5")

    terminal = Terminal(machine, width=160).run("atp-gdb", "--ranks", 3)
    terminal.until("(gdb)", "debuggee.c:")
    terminal.enter("print rank").until("$1 = 3")
    terminal.enter("quit").until("status 0")
    assert_unharmed(machine, job)
