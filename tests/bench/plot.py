"""Draws the simulation's curves as SVG, on logarithmic axes."""

import math
import statistics
from collections.abc import Iterator, Mapping

Curves = Mapping[str, Mapping[int, Mapping[str, float]]]  # by name, ranks and cost

PANELS = {"critical_path": "Critical path (s of CPU)", "total": "All agents (s of CPU)",
          "memory": "Largest agent (MB)", "value": "Largest value (kB)"}
COLOURS = ["#0969da", "#bc4c00"]
WIDTH, HEIGHT, LEFT, TOP, PITCH = 170, 170, 50, 60, 230
RANK_MARKS = {1 << 10: "1 Ki", 1 << 15: "32 Ki", 1 << 20: "1 Mi"}


def slope(points: Mapping[int, float]) -> float:
    return statistics.linear_regression([math.log(x) for x in points],
                                        [math.log(y) for y in points.values()]).slope


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#1f2328") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def across(ranks: int) -> float:
    return WIDTH * (math.log2(ranks) - 10) / 10


def panel(curves: Curves, cost: str) -> Iterator[str]:
    powers = [math.log10(costs[cost]) for curve in curves.values() for costs in curve.values()]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def up(value: float) -> float:
        return HEIGHT * (high - math.log10(value)) / (high - low)

    yield text(WIDTH / 2, -12, PANELS[cost])
    for value in (10.0**power for power in range(low, high + 1)):
        yield f'<path d="M0 {up(value):.0f}h{WIDTH}" stroke="#d0d7de"/>'
        yield text(-6, up(value) + 4, f"{value:g}", "end")
    for ranks, label in RANK_MARKS.items():
        yield text(across(ranks), HEIGHT + 16, label)
    yield text(WIDTH / 2, HEIGHT + 32, "ranks")
    for colour, curve in zip(COLOURS, curves.values()):
        points = [(round(across(ranks)), round(up(costs[cost]))) for ranks, costs in curve.items()]
        line = " ".join(f"{x},{y}" for x, y in points)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points)


def draw(curves: Curves) -> str:
    width, height = PITCH * len(PANELS) + 15, TOP + HEIGHT + 45
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             'font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>',
             text(10, 20, "Simulated, with 128 ranks per host:", "start")]
    lines += [text(260 + 150 * at, 20, f"&#9679; {name}", "start", COLOURS[at])
              for at, name in enumerate(curves)]
    for at, cost in enumerate(PANELS):
        lines += [f'<g transform="translate({LEFT + PITCH * at} {TOP})">', *panel(curves, cost),
                  "</g>"]
    return "\n".join([*lines, "</svg>\n"])
