"""atpview in a real terminal, on reports that the tests write."""

import json
import os
import re

import pytest

from machines import TESTS, ranks, wait_for
from terminal import PROMPT, Terminal

SOLVER = TESTS.parent / "examples" / "solver.c"
HOSTILE = "a\x1b]2;owned\x07\x1b[2J\x9b31m\u202e;é"


def write_report(path, stacks, size=6, **fields):
    """A stack is (ranks, frames), or with a third item that of a side thread. Frames stand between
    spaces, as FUNCTION[@FILE:LINE][!MODULE]. If there is a failure, it ends the first stack."""
    nodes, ids, ends = [{"id": 0, "function": "/"}], {}, []
    for members, frames, *is_side in stacks:
        node = 0
        for frame in frames.split(" "):
            if (node, frame) not in ids:
                parts = re.fullmatch(r"(.*?)(?:@(.*):(\d+))?(?:!(.*))?", frame, re.S)
                ids[node, frame] = len(nodes)
                nodes.append({"id": len(nodes), "parent": node, "function": parts[1],
                              "file": parts[2], "line": int(parts[3] or 0), "module": parts[4]})
            node = ids[node, frame]
        ends.append({"node": node, "ranks": members, "lead": not is_side})
    for failure in fields.get("failures", []):
        failure.update(node=ends[0]["node"], ranks=ends[0]["ranks"])
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": "atp-report", "version": 1, "stacks": ends,
                                "job": {"id": "4711", "size": size, "command": "./solver"},
                                "nodes": nodes, **fields}))
    return path


def write_crash(path, source=SOLVER, function="store_cell"):
    start, mpi = "_start __libc_start_main!libc.so.6", "!/lib/libmpi.so.40"
    return write_report(
        path,
        [("4", f"{start} main@{source}:28 update_grid@{source}:18 {function}@{source}:13!/bin/s"),
         ("0-3,5", f"{start} main@{source}:29 MPI_Barrier{mpi} opal_progress{mpi}"),
         ("0-5", f"start_thread!libc.so.6 progress_engine{mpi}", "side")],
        trigger="crash", verdict={"suspects": "4"}, activity={"spinning": "0-3", "blocked": "5"},
        failures=[{"signal": "SIGSEGV", "cause": "write to unmapped address 0x0",
                   "source": "cells[i] = value;"}],
        hosts=[{"name": f"n{n + 1}", "ranks": f"{2 * n}-{2 * n + 1}"} for n in range(3)],
        processes=[{"rank": rank, "pid": 2210 + rank, "vm_rss_kb": 1024 * (10 + rank)}
                   for rank in range(6)])


def view(machine, *arguments, size=(80, 24), hint="q quit", **env):
    terminal = Terminal(machine, *size).run("atpview", *arguments, **env)
    terminal.until(hint)
    return terminal


def at(terminal, frame, *texts, without=()):
    """Waits until the list's cursor is on this frame and the screen shows `texts`."""
    terminal.wait(lambda screen: frame in "".join(re.findall(r"(?m)^>.*", screen)[:1]),
                  f"the cursor on {frame}")
    return terminal.until(*texts, without=without)


def assert_restored(terminal):
    assert [terminal.state(name) for name in ("alternate_on", "cursor_flag", "mouse_any_flag",
                                              "keypad_flag")] == ["0", "1", "0", "0"]
    # With sh as the parent, since an interactive bash would mend the modes itself.
    modes = re.findall(r"(?m)^modes (\w+)", terminal.screen())
    assert len(modes) == 2 and modes[0] == modes[1]


@pytest.fixture
def crash(host):
    return write_crash(host.work / "atp.4711-1" / "report.json")


def test_it_opens_on_the_failing_frame(host, crash):
    expected = """\
 ATP job 4711 (./solver, 6 ranks on 3 hosts) crashed                 atp.4711-1
 Rank 4 (n3, pid 2214) died of SIGSEGV: write to unmapped address 0x0
   solver.c:13   cells[i] = value;
 The other 5 ranks wait in MPI_Barrier at solver.c:29.
─ Tree by line ─────────────────────────────────────────────────────────────────
 [4]     1  main  solver.c:28
            └ update_grid  solver.c:18
>             └ store_cell  solver.c:13   SIGSEGV
 [0-3,5] 5  main  solver.c:29
            └ MPI_Barrier

─ solver.c:13 ─────────────────────────────┬─ Details ──────────────────────────
  8 enum { CELLS = 1000 };                 │ Signal  SIGSEGV: write to unmapped
  9                                        │         address 0x0
 10 static double *volatile grid;          │ Rank    4 on n3, pid 2214
 11                                        │ State   failed
 12 static inline void store_cell(double *…│ Memory  14 MiB, peak 14 MiB
>13     cells[i] = value;               [4]│ Module  s
 14 }                                      │
 15                                        │ Source  solver.c
 16 __attribute__((noinline)) static void …│ Binary  /bin/s
 17     for (int i = 0; i < CELLS; i++)    │
 18         store_cell(grid, i, step * 0.5…│
 ? help  q quit  g gdb  / search  f filter  s stacks  i internals  t threads
"""
    (host.work / "solver.c").write_text(SOLVER.read_text())
    write_crash(crash, source="solver.c")
    assert view(host).until("t threads") == expected


def test_moving_and_folding(host, crash):
    terminal = view(host)
    at(terminal.press("k"), "update_grid", "─ solver.c:18 ─")
    at(terminal.press("End"), "MPI_Barrier", "Called from solver.c:29", "0-3,5 (5 of 6)",
       "Hosts   n1, n2, n3", "0 on n1, pid 2210", "State   spinning")
    terminal.press("[").until("5 on n3, pid 2215", "State   blocked")
    terminal.press("]", "]").until("1 on n1, pid 2211", "Memory  11 MiB")
    at(terminal.press("Home", "Left"), "main  solver.c:28  ▸ 2 more, to store_cell   SIGSEGV",
       without=["└ update_grid"])
    at(terminal.press("l", "l"), "update_grid", "└ store_cell")
    at(terminal.press("-"), "main  solver.c:28", "▸ 1 more, to MPI_Barrier")
    at(terminal.press("."), "store_cell", "▸ 1 more")
    at(terminal.press("+", "J"), "MPI_Barrier", without=["▸"])
    terminal.press("Tab", "Home").until("1 // A toy solver")
    terminal.press("Tab", "z").until("Rank  Host  Pid", "5     n3    2215  15 MiB  blocked",
                                     without=["Tree by line"])


def test_toggles_keep_the_cursor(host, crash):
    terminal = view(host)
    at(terminal.press("L"), "store_cell", "Tree by function", "[0-5]   6  main", "─ solver.c:13 ─")
    at(terminal.press("L", "J", "i", "j"), "opal_progress", "with internals")
    at(terminal.press("i"), "MPI_Barrier", without=["opal_progress"])
    at(terminal.press("i"), "opal_progress")
    at(terminal.press("i", "t"), "MPI_Barrier", "all threads", "progress_engine  (thread)")
    at(terminal.press("s", "Home"), "store_cell solver.c:13   SIGSEGV  ← update_grid",
       "3 distinct stacks", "[0-3,5] 5  MPI_Barrier ← main solver.c:29")
    at(terminal.press("Down", "Enter"), "└ MPI_Barrier", "Tree by line")


def test_search_and_filter(host, crash):
    terminal = view(host)
    at(terminal.type("/MAIN"), "store_cell", "no frame matches")
    at(terminal.press("C-u").type("main"), "main  solver.c:29", "match 2 of 2")
    at(terminal.press("Enter", "n"), "main  solver.c:28", "match 1 of 2")
    at(terminal.type("/c:18"), "update_grid")
    at(terminal.press("Escape"), "main  solver.c:28", "q quit")
    terminal.enter("/opal").until("only hidden frames match")
    terminal.enter("fn[1-2]").until("only [0-3]", without=["store_cell  solver"])
    terminal.enter("fn9").until("no host is called 'n9'", "only [0-3]")
    terminal.enter("#4").until("the filter leaves rank 4 out")
    terminal.enter("f").until("store_cell  solver", without=["only ["])
    at(terminal.enter("#5"), "MPI_Barrier", "5 on n3")
    at(terminal.press("x"), "store_cell", "only [4]", without=["└ MPI_Barrier"])


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_mouse(host, crash, term):
    terminal = view(host, TERM=term)
    at(terminal.mouse(20, 8), "main  solver.c:29")
    at(terminal.mouse(20, 8), "▸ 1 more")
    at(terminal.mouse(20, 8, button=64), "main  solver.c:28", "23     MPI_Init")
    terminal.mouse(20, 15, button=64).until("20 ", without=["33 }"])
    terminal.mouse(4, 23).until("─ Keys ─")


def test_help_lists_the_keys(host, crash):
    terminal = view(host)
    terminal.press("?").until("Down j        one row down")
    terminal.press("End").until("g             open gdb on that rank")
    at(terminal.press("q"), "store_cell")
    terminal.press("y").until("y does nothing; ? lists the keys")


def test_any_size(host, crash):
    terminal = view(host, size=(160, 40))
    assert re.search(r"─ Tree by line ─+┬─ solver.c:13", terminal.screen())
    at(terminal.resize(40, 10), "store_cell", "v shows the rest", without=["Details"])
    terminal.press("v").until("wait in MPI_Barrier")
    for size in [(1, 1), (2, 30), (200, 2), (7, 5), (61, 17)]:
        terminal.resize(*size).press(*"?qsjsv", "Tab", "Tab", "Tab", "/", "a", "Enter", ".")
    at(terminal.resize(80, 24).press("Home"), "main", "Details", "t threads")


@pytest.mark.parametrize("term", ["tmux-256color", "screen", "not-installed"])
def test_rank_sets_have_colours(host, crash, term):
    screen = view(host, TERM=term).screen(styled=True)
    colours = [re.search(r"\x1b\[(3[\d;]+)m(?:\x1b\[\d+m)* ?" + re.escape(label), screen)[1]
               for label in ("[4] ", "[0-3,5] ")]
    assert colours[0] != colours[1]


def test_no_color_and_no_utf8(host, crash):
    write_crash(crash, function="größe")
    screen = view(host, NO_COLOR=1, LC_ALL="C").screen(styled=True)
    assert screen.isascii() and "` gr??e" in screen and "- Details --" in screen
    assert set(re.findall(r"\x1b\[([\d;]*)m", screen)) <= {
        "0", "1", "4", "7", "0;1", "0;7", "1;4", "1;7", "0;1;4", "0;1;7", "39", "49"}


def test_names_and_sources_stay_text(host):
    source = host.work / "a.c"
    source.write_text("\ufeff" + "x\r\n" * 12 + f"\t{HOSTILE}漢字\r\n")
    report = write_crash(host.work / "\x1b]2;owned\x07.json", source, function=HOSTILE)
    terminal = Terminal(host, 200, 24).enter("atpview *.json")
    shown = r"a\x1b]2;owned\x07\x1b[2J\xc2\x9b31m\xe2\x80\xae;é"
    screen = at(terminal, shown, f">13         {shown}漢字", r"\x1b]2;owned\x07.json", "│  5 x\n")
    assert r"\x0d" not in screen and "owned" not in terminal.state("pane_title")
    for form in ("text", "folded", "dot", "html", "json"):
        printed = host.run("atpview", "--format", form, report).out
        assert "owned" in printed and not re.search("[\x1b\x07\x9b\u202e]", printed)


def test_sources_that_moved_or_changed(host, crash):
    write_crash(crash, source="/gone/src/solver.c")
    view(host).until("cannot find /gone/src/solver.c", "--source-dir")
    moved = host.work / "tree" / "src"
    moved.mkdir(parents=True)
    (moved / "solver.c").write_text(SOLVER.read_text())
    (moved.parent / "solver.c").write_text("another file of that name\n")
    terminal = view(host, "--source-dir", moved.parent)
    terminal.until(">13     cells[i] = value;", without=["changed"])
    crash.write_text(json.dumps({**json.loads(crash.read_text()), "time_us": 10**15}))
    terminal.press("r").until("solver.c:13 (changed since the report)", "read 1 file again")


@pytest.mark.parametrize("ending, status", [("q", 0), ("C-c", 0), ("TERM", 143), ("SEGV", 139)])
def test_the_terminal_is_restored(host, crash, ending, status):
    modes = "echo modes $(stty -g | cksum)"
    script = f"ulimit -c 0; {modes}; atpview; s=$?; {modes}; exit $s"
    terminal = Terminal(host).run("sh", "-c", script)
    terminal.until("q quit")
    if status:
        host.kill(ending, *host.processes("atpview"))
    else:
        terminal.press(ending)
    terminal.until(f"status {status}")
    assert_restored(terminal)


def test_suspend_and_hang_up(host, crash):
    terminal = view(host)
    terminal.press("C-z").until("Stopped", PROMPT)
    assert terminal.state("alternate_on") == "0"
    terminal.enter("fg").until("q quit")
    at(terminal.press("Up"), "update_grid")
    terminal.tmux("kill-server")
    wait_for(lambda: not host.processes("atpview"), "the viewer to end with its terminal")


def test_pipes(host, crash):
    terminal = Terminal(host).enter("atpview | cat; TERM=dumb atpview --format folded")
    terminal.until("store_cell  solver.c:13   <- SIGSEGV", "main (solver.c:29);MPI_Barrier 5")
    terminal.enter("cat atp.*/report.json | atpview -").until("q quit")
    at(terminal.press("k", "r"), "update_grid", "cannot be read again")


def test_diff(host):
    def snapshot(name, seconds, *stacks):
        return write_report(host.work / name, stacks, time_us=seconds * 10**6)
    before = snapshot("a.json", 1, ("0-4", "main@a.c:1 f@a.c:5"), ("5", "main@a.c:2"))
    after = snapshot("b.json", 6, ("0-3", "main@a.c:3 g@a.c:9"), ("4", "main@a.c:1 f@a.c:5"))
    terminal = view(host, "--diff", before, after)
    at(terminal, "still in f at a.c:5", "In 5 s, ranks 0-3 moved and rank 4 did not.",
       "Rank 5 no longer has a stack.")
    at(terminal.press("j"), "main at a.c:2 -> no stack")
    at(terminal.press("j"), "f at a.c:5 -> g at a.c:9")
    at(terminal.press("Enter"), "└ g  a.c:9")
    assert host.run("atpview", before, after).out.startswith("ATP: 2 reports in ")
    assert "--diff" in host.run("atpview", "--format=dot", before, after, status=1).err


def test_parts_are_merged_as_they_arrive(host):
    def part(members, frames):
        write_report(host.work / "atp.4711-1" / f"part-{min(ranks(members))}.json",
                     [(members, frames)], hosts=[{"name": f"n{members[0]}", "ranks": members}])
    part("0-1", "main@a.c:1")
    part("2-3", "main@a.c:1")
    os.utime(write_crash(host.work / "atp.1-1" / "report.json").parent, (1, 1))
    terminal = view(host, size=(100, 24))
    terminal.until("[0-3] 4  main", "No stack from ranks 4-5", "atp.4711-1, 2 parts")
    part("4-5", "main@a.c:2")
    at(terminal.press("r"), "main  a.c:1", "[4-5] 2  main  a.c:2", without=["No stack"])


@pytest.mark.parametrize("arguments, status, message", [
    ([], 1, "there is no report here"),
    (["gone.json"], 1, "cannot read gone.json: No such file"),
    (["4711"], 1, "there is no file 4711, and "),
    (["--format", "pdf"], 2, "there is no format 'pdf'; there are text, json, dot, folded, html"),
    (["--diff", "a.json"], 2, "--diff takes two reports"),
    (["--threads", "some"], 2, "--threads takes lead, busy or all"),
    (["--source-dir", "gone"], 2, "cannot search gone: No such file"),
    (["--format", "json", "--ranks", "1"], 2, "always holds every rank")])
def test_mistakes_are_named(host, arguments, status, message):
    assert message in host.run("atpview", *arguments, status=status).err
