"""Measured figures, their targets, and the statistics of paired runs."""

import random
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    interval: tuple[float, float] | None = None

    def meets(self, value: float) -> bool:
        return ((self.at_most is None or value <= self.at_most)
                and (self.at_least is None or value >= self.at_least))

    @property
    def holds(self) -> bool:
        return self.meets(self.value)

    def __str__(self) -> str:
        text = f"{number(self.value)} {self.unit}"
        if self.interval:
            text += f" ({number(self.interval[0])} to {number(self.interval[1])})"
        target = (f"at most {self.at_most:g}" if self.at_most is not None else
                  f"at least {self.at_least:g}" if self.at_least is not None else "")
        if target:
            target += ": holds" if self.holds else ": MISSED"
        if self.interval and self.meets(self.interval[0]) != self.meets(self.interval[1]):
            target += ", but the interval spans the target"
        return f"  {self.name:58} {text:28} {target}".rstrip()


Figures = Iterator[Figure]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def median_of(name: str, values: Sequence[float], unit: str, at_most: float | None = None,
              at_least: float | None = None) -> Figure:
    """The median, with a 95% bootstrap interval if there are enough values for one."""
    dice = random.Random(1)
    medians = sorted(statistics.median(dice.choices(values, k=len(values))) for _ in range(2000))
    interval = (medians[50], medians[-51]) if len(values) >= 5 else None
    return Figure(name, statistics.median(values), unit, at_most, at_least, interval)


def excess(name: str, values: Sequence[float], peers: Sequence[float],
           at_most: float | None = None) -> Figure:
    """By how many percent each value exceeds its peer of the same round."""
    return median_of(name, [100 * (value / peer - 1) for value, peer in zip(values, peers)], "%",
                     at_most)


def ratio_of_means(name: str, values: Sequence[float], peers: Sequence[float],
                   at_most: float | None = None) -> Figure:
    """For times that are mostly chance, so that those of one round make no pair."""
    dice = random.Random(1)
    ratios = sorted(statistics.fmean(dice.choices(values, k=len(values)))
                    / statistics.fmean(dice.choices(peers, k=len(peers))) for _ in range(2000))
    return Figure(name, statistics.fmean(values) / statistics.fmean(peers), "times", at_most,
                  interval=(ratios[50], ratios[-51]) if len(values) >= 5 else None)


def in_rounds(rounds: int, variants: Mapping[str, Callable[[], Result]]) -> dict[str, list[Result]]:
    """Runs every variant once a round, in an order that changes, so that drift favours none."""
    results: dict[str, list[Result]] = {name: [] for name in variants}
    order = list(variants)
    for count in range(rounds):
        for name in order[::-1] if count % 2 else order:
            results[name].append(variants[name]())
        if count % 2:
            order.append(order.pop(0))
    return results
