"""The timelines of atpview and of its page, on written traces, whose times are known.

tests/programs/write_trace.c says what they hold."""

import json
import random
import re
import shutil
import subprocess

import pytest

from machines import wait_for
from test_viewer import HOSTILE, at, view, write_report
from test_viewer_html import browser, texts  # noqa: F401

RING = """void exchange(void) {
    send_right();
    receive_left();
    reduce_all();
    wait_all();
    poll(); }
"""
RECEIVE, COLLECTIVE, OUTSIDE = [213, 94, 0], [0, 90, 160], [238, 238, 238]


@pytest.fixture
def traced(build):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "otf2"], text=True).split()
    writer = build("programs/write_trace.c", *flags, compiler="gcc")

    def write(work, ranks, rounds, *options, file="ring.c", caller="exchange", source=RING):
        report = work / "atp.4711-1"
        write_report(report / "report.json", [(f"0-{ranks - 1}", "main")], size=ranks)
        (work / file).write_text(source)
        subprocess.run([writer, report / "trace", str(ranks), str(rounds), work / file, caller,
                        *options], check=True)
        return report
    return write


def timeline(machine, *arguments, **options):
    terminal = view(machine, *arguments, hint="T timeline", **options)
    terminal.press("T").until("Timeline of", "q close")
    return terminal


def export(prefix, report, *options):
    """The page and what was said on standard error."""
    done = subprocess.run([prefix / "bin/atpview", "--format=html", *options, report], check=True,
                          capture_output=True, encoding="utf-8")
    return done.stdout, done.stderr


def calls_by_row(page):
    """Of each call its start, duration, name and messages."""
    data = json.loads(re.search(r'id="trace">(.*?)</script>', page, re.S)[1])
    rows = {}
    for row in data["rows"]:
        start, calls = 0, rows.setdefault(row["label"], [])
        for delay, duration, _, site, messages, _ in zip(*[iter(row["calls"])] * 6):
            start += delay
            calls.append((start, duration, data["sites"][site]["name"], data["texts"][messages]))
    return rows


class Chart:
    """The timeline of a page that is open in the browser. Places are a time in ms and a row."""

    def __init__(self, chromium, prefix, report, *options):
        self.browser, self.path = chromium, report.with_suffix(".html")
        self.path.write_text(export(prefix, report, *options)[0])
        chromium.call("Emulation.setDeviceMetricsOverride", width=1200, height=1400,
                      deviceScaleFactor=1, mobile=False)
        chromium.open(self.path)
        self.rows = chromium.evaluate("JSON.parse(trace.textContent).rows.length")

    def text(self, selector):
        return "".join(texts(self.browser, selector))

    @property
    def extent(self):
        scale = {"s": 1000, "ms": 1, "us": 1e-3, "ns": 1e-6}
        return [float(number) * scale[unit]
                for number, unit in re.findall(r"([\d.]+) (\w+)", self.text("#extent"))]

    def place(self, time, row):
        """In the canvas, whose axes take 56 and 26 pixels."""
        start, end = self.extent
        width, height = self.browser.evaluate("[chart.clientWidth, chart.clientHeight]")
        return (56 + (time - start) / (end - start) * (width - 56),
                26 + (row + 0.85) / self.rows * (height - 26))

    def colour(self, time, row):
        x, y = map(int, self.place(time, row))
        return self.browser.evaluate(
            f"[...chart.getContext('2d').getImageData({x}, {y}, 1, 1).data.slice(0, 3)]")

    def mouse(self, kind, place, **more):
        left, top = self.browser.evaluate("(box => [box.x, box.y])(chart.getBoundingClientRect())")
        self.browser.call("Input.dispatchMouseEvent", type=kind, x=left + place[0],
                          y=top + place[1], **more)

    def drag(self, start, end):
        for kind, place in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.mouse(kind, place, button="left", clickCount=1)

    def click(self, time, row):
        self.drag(*[self.place(time, row)] * 2)
        return self.text("#call")

    def press(self, *keys):
        for key in keys:
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        return self.text("#call")


@pytest.fixture
def chart(browser, prefix):  # noqa: F811
    return lambda report, *options: Chart(browser, prefix, report, *options)


def test_it_reads_without_colour(host, traced):
    traced(host.work, 4, 2, "threaded")
    terminal = timeline(host, size=(86, 22), NO_COLOR=1, LC_ALL="C")
    terminal.press("Home", "#", "3", "Enter", "w").until("MPI_Recv  ring.c:3")
    expected = """\
 ATP job 4711 (./solver, 4 ranks): snapshot                                atp.4711-1
- Timeline of 20.0 ms: a column is 250 us --------------------------------------------
      0 ms    2 ms    4 ms    6 ms    8 ms    10 ms   12 ms   14 ms   16 ms   18 ms
 rank +-------+-v-----+-------+-------+-------+-------+-------+-------+-------+-------
    0 ........SSRRCCCC MPI_Allreduce CCCCC............SSRRCCCC MPI_Allreduce CCCCC....
  0.1 ....W MPI_Waitall WW....????????........www MPI_Test www........................
    1 ........SSRRCCCC MPI_Allreduce CCCCC............SSRRCCCC MPI_Allreduce CCCCC....
    2 ........................SSRRCCCCCCCC............................SSRRCCCCCCCC....
>   3 ........SSRRRR MPI_Recv RRRRCCCCCCCC............SSRRRR MPI_Recv RRRRCCCCCCCC....
 S send  R receive  W wait  C collective  M other MPI  ? unknown
 Time in MPI: R half or more  r a tenth or more  - less  . none
- ring.c:3 in exchange -------------------+- Rank 3 on n2 ----------------------------
 1 void exchange(void) {                  | Call   MPI_Recv  ring.c:3
 2     send_right();                      | Lasts  4.50 ms
>3     receive_left();                    | Starts 2.5 ms
 4     reduce_all();                      | From   rank 2, 3000 bytes, tag 7
 5     wait_all();                        |
 6     poll(); }                          |
                                          |
                                          |
                                          |
 ? help  q close  + in  n next call  Enter source  z this call  w longest  p peer
"""
    terminal.wait(lambda screen: screen == expected, expected)


def test_it_zooms_pans_and_leads_to_the_source(host, traced):
    traced(host.work, 4, 2, "threaded")
    terminal = timeline(host, size=(86, 24))
    terminal.press("Home").until("none: outside MPI", "Lasts  2.00 ms", "Before ring.c:2")
    terminal.press("n").until("MPI_Send", "To     rank 1, 1000 bytes, tag 7", ">2     send_right")
    terminal.press("+").until("a column is 125 us", "Starts 2.0 ms")
    terminal.press("L").until("14 ms", "MPI_Allreduce  ring.c:4", "On     MPI_COMM_WORLD",
                              "Sends  8 bytes", without=[" 2 ms"])
    terminal.press("z").until("a column is 150 us")
    terminal.press("N", "p").until("Rank 3 on n2", "From   rank 2, 3000 bytes")
    terminal.press("Enter").until("ring.c:3 in exchange", ">3     receive_", without=["Timeline"])
    terminal.press("q", "0").until("a column is 250 us")
    terminal.mouse(14, 5).until("Rank 0 on n1, thread 1", "MPI_Waitall", "From   rank 1, 8 bytes",
                                " more, ")
    terminal.mouse(34, 5, button=64).until("a column is 125 us", "Trace  Not recorded")
    terminal.press("n").until("MPI_Test", "Polls  50 in vain, 1.00 ms within them")
    terminal.press("f").enter("2-3").until("Rank 2 on n2", without=[" 0.1 "])
    terminal.press("?").until("zoom in on the cursor")
    terminal.press("q", "Escape").until(" 0.1 ")
    for size in [(1, 1), (2, 30), (200, 2), (7, 5), (61, 12)]:
        terminal.resize(*size).press(*"+jLnz-a0", "Enter", "j", "Enter", "End")
    terminal.resize(80, 24).until("Timeline of 20.0 ms", "q close")
    at(terminal.press("q"), "main", "T timeline")


@pytest.mark.slow
def test_one_late_rank_is_found_among_2000(host, traced):
    traced(host.work, 2000, 1)
    terminal = timeline(host)
    terminal.until("a row is the mean of 200", "   0-199 ", "1800-1999 ")
    terminal.press("<").until("rank 1000 spends the least of the time in view in MPI: 30%",
                              ">1000-1199 ")
    terminal.press("]", "a", "w").until("row 1002 of 2000", "Rank 1001 on n501", "Lasts  4.50 ms",
                                        "From   rank 1000, 1000 bytes")
    terminal.press("#").enter("2000").until("the trace has no rank 2000")


def test_a_report_without_a_trace_says_so(host, prefix):
    report = write_report(host.work / "atp.4711-1" / "report.json", [("0-5", "main")])
    view(host).press("T").until("this report has no trace; atp-run --trace records one")
    assert "script" not in export(prefix, report)[0]
    assert "needs a report with a trace" in host.run("atpview", "--format=html", "--time=1-2",
                                                     status=1).err
    for words in ["--time=1-2"], ["--format=html", "--time=2-1"], ["--format=html", "--time=1"]:
        assert "--time " in host.run("atpview", *words, status=2).err


def test_damage_is_named_and_the_rest_opens(host, traced):
    report = traced(host.work, 4, 20)
    events = report / "trace/traces/2.evt"
    events.write_bytes(events.read_bytes()[:events.stat().st_size // 2])
    terminal = timeline(host, size=(100, 24))
    terminal.until("The trace of rank 2 is not whole: its file is damaged or cut short.",
                   "?? Damaged ??")
    (report / "trace/traces.def").write_bytes(b"")
    at(terminal.press("T", "r", "T"), "main", "traces.otf2 is not shown", "damaged")
    (report / "trace/traces.otf2").unlink()
    at(terminal.press("T"), "main", "atp-trace")


@pytest.mark.slow
def test_a_file_that_is_cut_anywhere_shows_nothing_false(prefix, traced, tmp_path):
    report = traced(tmp_path, 6, 10000)  # several chunks to a file
    whole = calls_by_row(export(prefix, report, "--ranks=4")[0])["4"]
    events = report / "trace/traces/4.evt"
    contents, chunk = events.read_bytes(), 256 << 10
    for size in [0, 1, 18, *range(200, 210), chunk - 1, chunk, chunk + 99,
                 *range(2 * chunk + 500, 2 * chunk + 503), len(contents) - 20]:
        events.write_bytes(contents[:size])
        page, said = export(prefix, report, "--ranks=4")
        assert "The trace of rank 4 is not whole" in said and "is not whole" in page, size
        *calls, (start, duration, name, _) = calls_by_row(page)["4"]
        assert (name, start + duration) == ("Damaged", 100 * 10**9)
        assert calls == whole[:len(calls)]
        assert len(calls) >= len(whole) * size // len(contents) - 10


@pytest.mark.parametrize("name", ["traces.otf2", "traces.def", "traces/1.evt", "traces/1.def"])
def test_no_damage_takes_the_report_along(prefix, traced, tmp_path, name):
    report = traced(tmp_path, 3, 5, "threaded")
    path, dice = report / "trace" / name, random.Random(1)
    contents = path.read_bytes()
    path.unlink()
    assert ("trace" in export(prefix, report)[1]) == (name != "traces/1.def")  # which is optional
    path.write_bytes(contents[:len(contents) // 2])
    assert re.search("is not (shown|whole)", export(prefix, report)[1])
    for _ in range(12):
        place = dice.randrange(len(contents))
        path.write_bytes(contents[:place] + dice.randbytes(4) + contents[place + 4:])
        page, said = export(prefix, report)
        assert '<span class="name">main</span>' in page
        assert ('id="chart"' in page) != ("is not shown" in said)


@pytest.mark.slow
def test_damage_that_keeps_the_library_busy(prefix, traced, tmp_path):
    report = traced(tmp_path, 2, 1)
    with open(report / "trace/traces.otf2", "r+b") as anchor:
        anchor.seek(49)  # its number of properties
        anchor.write((2**30).to_bytes(4, "little"))
    assert "it is damaged: the OTF2 library failed on it" in export(prefix, report)[1]


def test_names_stay_text(host, traced, chart):
    markup = "\"'\\<!--<script><i>&amp;"
    name = f"</script></pre>{markup}"
    report = traced(host.work, 2, 1, file=f"{markup}\x1b[2J.c", caller=name + HOSTILE,
                    source=f"\n{name}{HOSTILE}\n")
    terminal = timeline(host, size=(300, 24))
    escaped = r"a\x1b]2;owned\x07\x1b[2J"
    terminal.press("Home", "n").until(rf"{markup}\x1b[2J.c:2 in {name}{escaped}")
    assert terminal.state("pane_title") != "owned"
    page = chart(report)
    assert rf"MPI_Send at {markup}\x1b[2J.c:2 in {name}{escaped}" in page.click(2.25, 0)
    assert page.browser.evaluate("document.querySelectorAll('i').length") == 0
    shutil.rmtree(report)
    page = chart(traced(host.work, 2, 1, source=f"\n{name}{HOSTILE}\n"))
    page.click(2.25, 0)
    assert name + escaped in page.text("mark") and texts(page.browser, "i") == []


def test_the_page_zooms_and_leads_to_the_source(traced, chart, tmp_path):
    page = chart(traced(tmp_path, 4, 2))
    assert "The page holds each of the 24 calls. Rank 2 is least in MPI (30% of the time)" in (
        page.browser.text)
    assert [page.colour(5, row) for row in range(4)] == [COLLECTIVE, COLLECTIVE, OUTSIDE, RECEIVE]
    assert page.click(5, 3) == ("Rank 3 on n2: MPI_Recv at ring.c:3 in exchange\n"
                                "4.50 ms from 2.5 ms\nFrom rank 2, 3000 bytes, tag 7")
    assert page.text("mark") == "    3      receive_left();\n"
    assert page.press("ArrowUp").startswith("Rank 2 on n2: outside MPI\n6.00 ms from 0.0 ms")
    assert "To rank 3, 3000 bytes" in page.press("n") and "send_right" in page.text("mark")
    page.press("+", "+")
    start, end = page.extent
    assert end - start == pytest.approx(5, abs=0.02) and start < 6.25 < end
    assert [page.colour(6.75, 2), page.colour(5.5, 2)] == [RECEIVE, OUTSIDE]
    page.drag(page.place(8, 0), page.place(6, 0))
    assert page.extent == pytest.approx([start + 2, end + 2], abs=0.03)
    page.press("0")
    page.mouse("mouseWheel", page.place(10, 0), deltaX=0, deltaY=-100, modifiers=2)
    wait_for(lambda: page.extent == pytest.approx([5, 15], abs=0.1), "the wheel to zoom")
    page.mouse("mouseMoved", page.place(14, 1))
    wait_for(lambda: "Rank 1 on n1: MPI_Allreduce" in page.text("#tip"), "the tip")
    assert texts(page.browser, ".flow title") == [
        f"From rank {rank} to rank {(rank + 1) % 4}: {2000 * (rank + 1)} bytes in 2 messages"
        for rank in range(4)]
    assert [event["params"]["request"]["url"] for event in page.browser.events
            if event.get("method") == "Network.requestWillBeSent"] == [page.path.as_uri()]


def test_the_page_of_a_large_trace_has_sums_and_says_so(traced, chart, tmp_path):
    report = traced(tmp_path, 512, 64)
    page = chart(report)
    assert ("98304 calls are too many for a page, so it holds sums over steps of 312 us and groups "
            "of 2 ranks") in page.browser.text
    assert page.path.stat().st_size < 8e6
    assert [page.colour(time, 7) for time in (11, 16)] == [OUTSIDE, COLLECTIVE]
    sums = page.click(15, 128)
    assert "Ranks 256-257, summed over" in sums and "About: receive 51%" in sums
    assert "receive_left" in page.text("mark")
    assert "A cell is the sum over 8 senders and 8 receivers" in page.browser.text
    assert texts(page.browser, ".flow title")[:2] == [
        f"From ranks 0-7 to ranks 0-7: {64 * 16000} bytes in {64 * 7} messages",
        f"From ranks 0-7 to ranks 8-15: {64 * 4000} bytes in 64 messages"]

    page = chart(report, "--time=10ms-30ms", "--ranks=256-259")
    assert "part of a trace of 640 ms. The page holds each of the 24 calls." in page.browser.text
    assert page.extent == [10, 30] and "From rank 256, 1000 bytes" in page.click(15, 1)
    assert "Sent to other ranks: 8000 bytes in 2 messages." in page.browser.text
