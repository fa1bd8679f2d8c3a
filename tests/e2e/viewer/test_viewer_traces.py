"""The timelines on the traces of real jobs. What they show is held against otf2-print."""

import re
from collections import Counter

import pytest

from jobs import lammps, line_of
from test_trace import SOURCE, trace_of, traced
from test_viewer_html import browser  # noqa: F401
from test_viewer_timeline import Chart, calls_by_row, export, timeline


def assert_page_has_every_call(page, trace):
    shown = [(int(label.split(".")[0]), *call) for label, calls in calls_by_row(page).items()
             for call in calls]
    assert Counter(call[:4] for call in shown) == Counter(
        (call.rank, call.start, call.end - call.start, call.name) for call in trace.calls)
    sent = Counter()
    for (sender, receiver, _, _), ends in trace.sends.items():
        sent[sender, receiver, "bytes"] += sum(end.bytes for end in ends)
        sent[sender, receiver, "messages"] += len(ends)
    cells = re.findall(r"From rank (\d+) to rank (\d+): (\d+) bytes in (\d+) message", page)
    assert dict(sent) == {(int(sender), int(receiver), name): int(figure)
                          for sender, receiver, *figures in cells
                          for name, figure in zip(("bytes", "messages"), figures)}
    return shown


def test_lammps(host, prefix, browser):  # noqa: F811
    host.run("atp-run", "--trace", "mpirun", "-np", 2, *lammps(host, 20))
    trace, report = trace_of(host), host.report().directory
    shown = assert_page_has_every_call(export(prefix, report)[0], trace)
    rank, start, duration, name, messages = max((call for call in shown if call[0] == 1),
                                                key=lambda call: call[2])

    terminal = timeline(host, size=(140, 30))
    terminal.press("#").enter("1").press("w", "z")
    terminal.until("Rank 1 on ", f"Call   {name}", f" {name} ",
                   *(line.split(" ", 1)[1] for line in messages.splitlines()))

    page = Chart(browser, prefix, report,
                 f"--time={start / 1e9:.9f}-{(start + duration) / 1e9:.9f}")
    said = page.click(sum(page.extent) / 2, rank)
    assert re.match(rf"Rank 1 on \S+: {name}", said) and messages in said


def test_a_crash_opens_on_the_last_calls(host, build, prefix, browser):  # noqa: F811
    host.run(*traced(build, 4, "crash", 20), status=139)
    trace, report = trace_of(host), host.report().directory
    assert_page_has_every_call(export(prefix, report)[0], trace)
    place = "{}:{}".format(*line_of(SOURCE, "vain"))
    waiter = min(call.rank for call in trace.calls if f"{call.file}:{call.line}" == place)

    terminal = timeline(host, size=(180, 30))
    terminal.until(">   1 ", "Rank 1 on ")
    terminal.press("w", *"n" * 50).until("this rank has no later call", "Call   MPI_Recv",
                                         "4 bytes, tag 76", "MPI_ANY_SOURCE, 76")
    terminal.press("End", "#").enter(str(waiter))
    terminal.until(f"Call   MPI_Recv  {place}", "It     never returned", f"{place} in wait_in_vain",
                   "// vain")

    page = Chart(browser, prefix, report)
    page.click(page.extent[1] * 0.9, waiter)
    said = page.press(*"n" * 50)
    assert f"MPI_Recv at {place} in wait_in_vain" in said and "It never returned" in said
    assert page.text("mark").rstrip().endswith("// vain")
    assert 'id="chart"' in export(prefix, report / "profile")[0]


@pytest.mark.slow
@pytest.mark.parametrize("words", [(4, "tour"), (2, "threads", 20)])
def test_other_communicators_and_threads(host, build, prefix, words):
    host.run(*traced(build, *words))
    assert_page_has_every_call(export(prefix, host.report().directory)[0], trace_of(host))


@pytest.mark.slow
def test_polls_are_counted(host, build, prefix):
    host.run(*traced(build, 1, "poll", 5000))
    trace = trace_of(host)
    page = export(prefix, host.report().directory)[0]
    shown = assert_page_has_every_call(page, trace)
    assert [int(count) for *_, messages in shown
            for count in re.findall(r"Polls (\d+) in vain", messages) if count != "1"] == [
        call.count for call in trace.calls if call.count > 1] != []
