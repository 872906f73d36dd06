"""A network on its axes: the strokes and colours that its pictures share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from hoplab.common.errors import InputError
from hoplab.figures.curves import SAMPLES
from hoplab.topo.families.geometry import Points
from hoplab.topo.topology import Link

INK, FAINT, FAULT = "#39424e", "#a3adba", "#d62728"


@dataclass(frozen=True)
class Drawing:
    """A network on its axes, for drawing more on top. Nodes have radius 1 in data units."""

    axes: Axes
    points: Points
    curves: Mapping[Link, Points]
    line_width: float

    def curve(self, a: int, b: int) -> Points:
        """The points of the drawn link from `a` to `b`."""
        if (min(a, b), max(a, b)) not in self.curves:
            raise InputError(f"cannot draw a hop from {a} to {b}: no link joins them")
        return self.curves[a, b] if a < b else self.curves[b, a][::-1]

    def add_lines(self, lines: Sequence[Points], width: ArrayLike = 1, **style: Any) -> None:
        """Draw lines, `width` times as wide as a link: one number, or one for each."""
        widths = np.multiply(width, self.line_width).tolist()
        self.axes.add_collection(LineCollection(lines, linewidths=widths, **style))

    def add_crosses(self, centres: Iterable[Points], size: float, zorder: float) -> None:
        """Mark dead parts."""
        strokes = size * np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
        lines = [centre + stroke for centre in centres for stroke in strokes]
        self.add_lines(lines, 1.8, colors=FAULT, zorder=zorder)

    def add_routes(self, routes: Sequence[Sequence[int]], colors: Sequence[ColorType]) -> None:
        """Draw paths with an arrow on each hop. Hops that share a link run side by side."""
        hops = [(hop, c) for path, c in zip(routes, colors, strict=True) for hop in pairwise(path)]
        sharing = Counter(frozenset(hop) for hop, _ in hops)
        drawn: Counter[frozenset[int]] = Counter()
        lines = []
        for (a, b), _ in hops:
            link = frozenset((a, b))
            lane = (drawn[link] - (sharing[link] - 1) / 2) * min(0.6, 1.6 / sharing[link])
            drawn[link] += 1
            lines.append(_shifted(self.curve(a, b), lane if a < b else -lane))
        paints = [color for _, color in hops]
        self.add_lines(lines, 2.6, colors=paints, zorder=3)
        heads = [_arrow_head(line) for line in lines]
        self.axes.add_collection(PolyCollection(heads, facecolors=paints, zorder=3.5))

    def add_colour_bar(self, scale: ScalarMappable, label: str) -> None:
        """Put the scale to the right of the axes, beside any other."""
        axes = self.axes
        width, height = inches(axes)
        tall = min(3.0, max(2.0, 0.7 * height)) / height
        left = 1 + (0.15 + 0.85 * len(axes.child_axes)) / width
        bar = axes.figure.colorbar(
            scale, cax=axes.inset_axes((left, 0.5 - tall / 2, 0.12 / width, tall))
        )
        bar.set_label(label, fontsize=8)
        bar.ax.tick_params(labelsize=8)


def inches(axes: Axes) -> Points:
    """The width and height of the axes."""
    return np.array(axes.bbox.size, dtype=np.float64) / float(axes.figure.dpi)


def _shifted(line: Points, distance: float) -> Points:
    dx, dy = (line[-1] - line[0]) / np.hypot(*(line[-1] - line[0]))
    return line + distance * np.array([-dy, dx], dtype=np.float64)


def _arrow_head(line: Points) -> Points:
    """A triangle on the middle of the line, pointing along it."""
    middle = SAMPLES // 2
    step = line[middle + 1] - line[middle - 1]
    dx, dy = step / np.hypot(*step)
    shape = np.array([(0.7, 0), (-0.5, 0.55), (-0.5, -0.55)])
    head: Points = line[middle] + shape @ [(dx, dy), (-dy, dx)]
    return head
