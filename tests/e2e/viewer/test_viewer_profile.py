"""atpview on profiles: written ones, whose figures are known, and a real one."""

import collections
import json
import shutil
import subprocess

import pytest

from test_viewer import at, view, write_report

MPI = "!/lib/libmpi.so.40"


def weight(samples, sum_key):
    least, most = min(samples, key=samples.get), max(samples, key=samples.get)
    return {sum_key: sum(samples.values()), "min": samples[least], "min_rank": least,
            "max": samples[most], "max_rank": most, "rank_count": len(samples)}


def write_profile(path, stacks, size, members=None, **fields):
    """`stacks` maps frames, as for write_report, to the samples of each of the job's ranks. Only
    `members`, a range, are written."""
    members = members or range(size)
    span = f"{members[0]}-{members[-1]}"
    report = json.loads(write_report(path, [(span, frames) for frames in stacks], size).read_text())
    passing, areas, functions = (collections.defaultdict(collections.Counter) for _ in range(3))
    for (frames, counts), stack in zip(stacks.items(), report["stacks"]):
        samples, node = {rank: counts[rank] for rank in members}, stack["node"]
        area = "mpi" if MPI in frames else "user"
        areas[area].update(samples)
        functions[area, report["nodes"][node]["function"]].update(samples)
        while node is not None:
            passing[node].update(samples)
            node = report["nodes"][node].get("parent")
    for node in report["nodes"]:
        node.update(weight(passing[node["id"]], "samples"))
    report.update(
        trigger="profile", activity={"profiled": span},
        profile={"duration_us": 10**7, "interval_us": 10**5},
        hosts=[{"name": "n1", "ranks": span}],
        processes=[{"rank": rank, "pid": 100 + rank,
                    **{f"{area}_samples": samples[rank] for area, samples in areas.items()}}
                   for rank in members],
        measures=[{"kind": "area", "area": area, **weight(samples, "sum")}
                  for area, samples in areas.items()]
        + [{"kind": "function", "area": area, "name": name, **weight(samples, "sum")}
           for (area, name), samples in functions.items()], **fields)
    path.write_text(json.dumps(report))
    return path


def write_solver(path, members=None):
    """Four ranks of 100 samples. `solve` recurses, and `pack` has two callers."""
    source = path.parent / "s.c"
    source.write_text("".join(f"line{number}();\n" for number in range(1, 10)))
    return write_profile(path, {
        f"main@{source}:7 solve@{source}:2": [30, 30, 30, 30],
        f"main@{source}:7 solve@{source}:3 solve@{source}:3": [10, 10, 10, 10],
        f"main@{source}:7 solve@{source}:3 pack@{source}:1": [4, 2, 2, 2],
        f"main@{source}:8 halo@{source}:4 pack@{source}:1": [6, 8, 13, 43],
        f"main@{source}:8 halo@{source}:5": [20, 5, 5, 5],
        f"main@{source}:9 MPI_Barrier{MPI}": [30, 45, 40, 10]}, 4, members)


@pytest.fixture
def solver(host):
    return write_solver(host.work / "solver.json")


def rows(terminal):
    """The list, on a screen that it fills."""
    return [line[1:].rstrip() for line in terminal.screen().splitlines()[2:-1] if line.strip()]


def test_bars_lines_and_details(host, solver):
    terminal = view(host, solver, size=(140, 40))
    at(terminal, "31.2% ██▌       41%  main  s.c:9", "Tree by line: total share↓ imbalance")
    at(terminal.press("Home", "j"), "30.0% ██▍        0%  ├ solve  s.c:2",
       " 1  20.0% line1();", ">2  30.0% line2();", " 3  12.5% line3();", " 6        line6();",
       " 7  42.5% line7();")
    at(terminal.enter("/halo"), "halo  s.c:4", "Share   17.5%, 70 samples in total", "Self    0.0%",
       "Mean    1.8 s per rank, imbalance 79%", "Most    4.3 s on rank 3",
       "Least   0.6 s on rank 0", "Spent   70% user, 30% MPI, 0% other on rank 0",
       "s.c:4: total share")
    terminal.press("v").until(" 20.0%   74.1%        3    pack", "share of all ranks' total time")


def test_sorting_and_callers(host, solver):
    terminal = view(host, "--functions", solver)
    terminal.press("z", "w").until("Tree by function: total share, imbalance↓", without=["Details"])
    terminal.wait(lambda _: rows(terminal) == [
        "100.0% ████████   0%  main",
        " 26.2% ██▏       60%  ├ halo",
        " 17.5% █▍        79%  │ └ pack",
        " 31.2% ██▌       41%  ├ MPI_Barrier",
        " 42.5% ███▍       5%  └ solve",
        "  2.5% ▎         50%    ├ pack",
        " 10.0% ▊          0%    └ solve"], "the tree by imbalance")
    terminal.press("w", "c", "j", "j", "Right")
    terminal.wait(lambda _: rows(terminal) == [
        " 40.0% ███▎       0%  solve  ▸ from main and others",
        " 31.2% ██▌       41%  MPI_Barrier  ▸ from main",
        " 20.0% █▋        74%  pack",
        " 17.5% █▍        79%  ├ halo",
        " 17.5% █▍        79%  │ └ main",
        "  2.5% ▎         50%  └ solve",
        "  2.5% ▎         50%    └ main",
        "  8.8% ▊         75%  halo  ▸ from main"], "the callers")
    at(terminal.press("z", "j", "L", "r"), "halo  s.c:4", "Callers by line", ">4  17.5% line4();",
       "read 1 file again")
    at(terminal.press("c"), "halo  s.c:4", "Tree by line")
    terminal.press("s").until("largest total share first",
                              "17.5% █▍       pack s.c:1 ← halo s.c:4 ← main")


def test_bounds_and_estimates_are_marked(host):
    report = write_profile(host.work / "p.json", {
        "main@a.c:1 f@a.c:5 g": [10, 20, 30, 40], "main@a.c:2 f@a.c:5 g": [40, 30, 20, 10],
        "main@a.c:3 g": [50, 50, 50, 50]}, 4)
    terminal = view(host, "--functions", report, LC_ALL="C")
    at(terminal.enter("/f"), "50.0% ####     <51%  | f", "Most    8 s or less on any rank")
    terminal.press("f").enter("0").until("only [0]", " 50.0% ####           ", without=["~50%"])
    terminal.press("f").enter("1").until("only [1]", "~50% ####", "estimated from sums")
    folded = host.run("atpview", "--format=folded", "--functions", "--ranks=1", report)
    assert folded.out == "main;f;g 50\nmain;g 50\n" and "estimated" in folded.err
    assert host.run("atpview", "--format=folded", "--ranks=0,3", report).err == ""


def test_printing_and_merging_parts(host, solver):
    assert host.run("atpview", "--format=folded", "--functions", solver).out == (
        "main;solve 120\nmain;solve;solve 40\nmain;solve;pack 10\nmain;MPI_Barrier 125\n"
        "main;halo 35\nmain;halo;pack 70\n")
    text = host.run("atpview", "--functions", solver).out
    assert text.startswith(host.run("atpview", solver).out)
    assert "(share of all ranks' total time; 400 samples in 10 s)" in text
    assert " Share  Imbal  (share of the ranks' total time, callees included)" in text
    assert " 26.2%    60%    halo\n 17.5%    79%      pack\n" in text
    for name, members in (("a", range(2)), ("b", range(2, 4)), ("again", range(2))):
        write_solver(host.work / f"part-{name}.json", members)
    merged = host.run("atpview", "--functions", host.work).out
    assert merged.partition(" Share")[2] == text.partition(" Share")[2]
    assert "Waiting for rank 3 costs 21%" in merged and "The difference is in pack." in merged


def test_a_stripped_profile_keeps_its_samples(host, build):
    program, symbols = host.work / "workload", host.work / "symbols"
    symbols.mkdir()
    shutil.copy(build("programs/workload.c"), symbols)
    subprocess.run(["strip", "-o", program, symbols / "workload"], check=True)
    host.run("atp-run", "--profile", "mpirun", "--oversubscribe", "-np", 2, program, 5, 1)

    def folded(*options):
        lines = host.run("atpview", "--format=folded", "--functions", *options).out.splitlines()
        return {stack: int(count) for stack, _, count in (line.rpartition(" ") for line in lines)}

    before, after = folded(), folded("--debug-dir", symbols)
    resolved = host.run("atpview", "--format=json", "--debug-dir", symbols).out
    report = json.loads(resolved)
    assert sum(before.values()) == sum(after.values()) == report["nodes"][0]["samples"]
    (solve,) = [measure for measure in report["measures"]
                if (measure["kind"], measure.get("name")) == ("function", "solve")]
    assert solve["sum"] == sum(count for stack, count in after.items() if ";solve" in stack)
    (host.work / "resolved.json").write_text(resolved)
    assert folded(host.work / "resolved.json") == after
