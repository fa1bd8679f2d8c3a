"""The page of `atpview --format html`, in Chromium."""

import fcntl
import json
import os
import re
import select
import subprocess

import pytest

from machines import PATIENCE, wait_for
from test_viewer import write_crash, write_report
from test_viewer_profile import write_profile, write_solver

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-default-apps", "--no-pings", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    """Speaks the DevTools protocol over the pipes that Chromium expects as descriptors 3 and 4."""

    def __init__(self, profile):
        (their_in, self.out), (self.input, their_out) = os.pipe(), os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (their_in, their_out)]
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "bash", "chromium", *FLAGS,
             f"--user-data-dir={profile}", "about:blank"], pass_fds=ends,
            env=dict(os.environ, HOME=str(profile)), stderr=subprocess.DEVNULL)
        for end in (their_in, their_out, *ends):
            os.close(end)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Network.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.input], [], [], PATIENCE)[0], "Chromium does not answer"
            self.unread += (more := os.read(self.input, 1 << 16))
            assert more, "Chromium has ended"
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **parameters):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.out, json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            pass
        return answer["result"]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression,
                         returnByValue=True)["result"].get("value")

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        wait_for(lambda: self.evaluate("document.readyState == 'complete' && location.href")
                 == path.as_uri(), "the page")

    def click(self, selector):
        x, y = self.evaluate(f"(box => [box.x + 30, box.y + box.height / 2])"
                             f"(document.querySelector('{selector}').getBoundingClientRect())")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    @property
    def text(self):
        """What a reader can see."""
        return self.evaluate("document.body.innerText")

    def close(self):
        os.close(self.out)  # which asks it to quit
        self.process.wait(PATIENCE)
        os.close(self.input)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, prefix):
    def open_page(report):
        page = report.with_suffix(".html")
        page.write_bytes(subprocess.check_output([prefix / "bin/atpview", "--format=html", report]))
        browser.open(page)
    return open_page


def test_the_tree_folds(browser, show, tmp_path):
    show(write_crash(tmp_path / "crash.json"))
    for text in ("job 4711 (./solver, 6 ranks on 3 hosts) crashed", "Rank 4 (n3, pid 2214) died of",
                 "store_cell solver.c:13 SIGSEGV", "[0-3,5] 5 ranks main solver.c:29"):
        assert text in browser.text
    assert "opal_progress" not in browser.text
    browser.click("#stacks .tree summary")
    assert "update_grid" not in browser.text and "\nMPI_Barrier" in browser.text
    browser.click("#whole > summary")
    assert "opal_progress" in browser.text and "progress_engine (thread)" in browser.text
    assert [event["params"]["request"]["url"] for event in browser.events
            if event.get("method") == "Network.requestWillBeSent"
            ] == [(tmp_path / "crash.html").as_uri()]


def test_names_stay_text(browser, show, tmp_path):
    name = "\"'></title></pre><i>&amp;größe</i>"
    report = write_report(tmp_path / "names.json", [("0", f"{name}@{name}:1!{name}")], size=1,
                          hosts=[{"name": name, "ranks": "0"}], notes=[name], trigger="crash",
                          failures=[{"signal": name, "cause": name}],
                          job={"id": name, "size": 1, "command": name})
    show(report)
    assert browser.evaluate("document.querySelectorAll('i').length") == 0
    for selector in ("title", "h1", "pre", ".name", ".failure", "td"):
        assert name in browser.evaluate(f"document.querySelector('{selector}').textContent")
    assert browser.evaluate("document.querySelector('.frame').title") == "\n".join([name] * 3)


def test_the_deepest_stack_is_whole(browser, show, tmp_path):
    frames = [f"f{depth}" for depth in range(4096)]
    show(write_report(tmp_path / "deep.json", [("0", " ".join(frames))], size=1))
    assert [word for word in browser.text.split() if re.fullmatch(r"f\d+", word)] == frames


def boxes(browser, selector):
    """Left, width, bottom and height as laid out, in percent of the parent's width or height."""
    return browser.evaluate(f"""[...document.querySelectorAll('{selector}')].map(element => {{
        const own = element.getBoundingClientRect();
        const all = element.parentNode.getBoundingClientRect();
        return [(own.left - all.left) / all.width, own.width / all.width,
                (all.bottom - own.bottom) / all.height, own.height / all.height
               ].map(part => Math.round(200 * part) / 2)
    }})""")


def texts(browser, selector, field="textContent"):
    return browser.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => e.{field})")


def test_a_profile_has_a_flame_graph_and_a_plot(browser, show, tmp_path):
    show(write_solver(tmp_path / "solver.json"))
    assert texts(browser, ".flames div") == ["main", "solve", "solve", "pack", "MPI_Barrier",
                                             "halo", "pack"]
    expected = [(0, 100, 0), (0, 42.5, 1), (0, 10, 2), (10, 2.5, 2), (42.5, 31.25, 1),
                (73.75, 26.25, 1), (73.75, 17.5, 2)]
    for box, (left, width, level) in zip(boxes(browser, ".flames div"), expected):
        assert box[:3] == pytest.approx([left, width, 100 * level / 3], abs=0.5)
    assert texts(browser, ".flames div", "title")[-1] == (
        "pack\n17.5%, 70 samples in total, imbalance 79%")
    assert [box[3] for box in boxes(browser, ".plot .mpi")] == [30, 45, 40, 10]
    assert texts(browser, ".plot title")[3] == "Rank 3: user code 9 s, MPI 1 s, other 0 s"
    assert "(share of all ranks' total time; 400 samples in 10 s)" in browser.text
    assert "Each figure is a share of the ranks' total time" in browser.text
    assert "17.5% pack s.c:1" in " ".join(browser.text.split())


def test_one_late_rank_shows_among_100000(browser, show, tmp_path):
    size, name = 100_000, "\"'></div></svg><i>&amp;"
    work = [90 if rank == 77_777 else 40 for rank in range(size)]
    stacks = {f"main {name}": work, "main MPI_Wait!/lib/libmpi.so.40": [100 - own for own in work]}
    show(write_profile(tmp_path / "large.json", stacks, size))
    assert (tmp_path / "large.html").stat().st_size < 200_000
    heights = [box[2] for box in boxes(browser, ".plot .peak")]
    assert len(heights) == 256 and sorted(heights)[-2:] == [39, 89]
    assert "Most outside MPI: rank 77777, 9 s" in texts(browser, ".plot title")[heights.index(89)]
    assert texts(browser, "i") == [] and name in texts(browser, ".flames div")
