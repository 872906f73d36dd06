"""Rates from a lab's counters: the present ones, and each link's recent past."""

import math
from collections import deque
from itertools import pairwise
from typing import Any

import numpy as np

from hoplab.emu.operations.counters import Counters
from hoplab.topo.analysis.loads import Floats

HISTORY_SECONDS = 60
SMOOTHED_READINGS = 3
LEAST_TOP = 1e5  # bits a second
TOP_DECAY = 0.85  # at each reading, so that the scale does not flicker


class Rates:
    """Takes readings in turn. The first `links` rows of each are the links between switches."""

    def __init__(self, links: int) -> None:
        self._links = links
        self._readings: deque[Counters] = deque()
        self._peak = 0.0

    def add(self, reading: Counters) -> dict[str, Any]:
        """Take a reading, and return the page's section `load`, whose lists are by direction."""
        readings = self._readings
        readings.append(reading)
        while readings[0].at_s < reading.at_s - HISTORY_SECONDS:
            readings.popleft()
        bits, _, drops = _rates(readings[max(0, len(readings) - 1 - SMOOTHED_READINGS)], reading)
        self._peak = max(float(bits.max()), TOP_DECAY * self._peak, LEAST_TOP)
        dropping = np.flatnonzero(drops)
        return {
            "bits": bits.ravel().round().astype(int).tolist(),
            "drops": dict(zip(dropping.tolist(), drops.flat[dropping].tolist(), strict=True)),
            "top": _round_up(self._peak),
            "delivered": float(bits[self._links :, 0].sum()),
        }

    def history(self, link: int) -> dict[str, Any]:
        """A link's rates in both directions, at each of the `times` in seconds before now."""
        readings = self._readings.copy()
        rates = [_rates(before, after, link) for before, after in pairwise(readings)]
        bits, packets, drops = np.reshape(rates, (-1, 3, 2)).round(1).transpose(1, 2, 0).tolist()
        last = readings[-1]
        return {
            "times": [round(reading.at_s - last.at_s, 2) for reading in readings][1:],
            "bits": bits,
            "packets": packets,
            "drops": drops,
            "crossed": last.packets[link].tolist(),
            "dropped": last.drops[link].tolist(),
        }


def _rates(before: Counters, after: Counters, rows: int | slice = slice(None)) -> Floats:
    """Bits, packets and drops a second. A counter that was reset counts as standing still."""
    pairs = (
        (before.bytes, after.bytes),
        (before.packets, after.packets),
        (before.drops, after.drops),
    )
    grown: Floats = np.array([new[rows] - old[rows] for old, new in pairs], float).clip(min=0)
    grown[0] *= 8
    return grown / (after.at_s - before.at_s or 1)


def _round_up(value: float) -> float:
    """To a figure that reads well on a scale."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 1.5, 2, 3, 4, 6, 8, 10) if step * power >= value)
