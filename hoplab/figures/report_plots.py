"""The plots of a report: curves with intervals, link loads side by side, and timelines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from math import inf
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from hoplab.figures.legends import legend_below, set_title
from hoplab.figures.lettering import fonts, printable
from hoplab.figures.load_curves import GREY
from hoplab.figures.network import ROUTE_COLORS
from hoplab.sim.results import SizeClass

TRACE_AXES = "message size (flits)", "cycles from start to finish"
INVALID = "invalid lab run"
MARKERS = "osD^vP*"
MAX_SERIES = len(ROUTE_COLORS)
_LIMIT_DASHES = {
    "saturation": (6, 3),
    "predicted saturation": (6, 2, 1, 2),
    "first load that saturated": (1.5, 3),
    "first load that deadlocked": (1.5, 1.5, 1.5, 6),
}


@dataclass(frozen=True)
class Dot:
    """A mean, and `half` the width of its interval. A `doubtful` one is drawn hollow."""

    x: float
    y: float
    half: float = 0
    doubtful: bool = False


@dataclass(frozen=True)
class Limit:
    """A load at which a curve ends, and its `kind`, as the legend calls it."""

    load: float
    kind: str


@dataclass(frozen=True)
class Panel:
    """Curves and their limits by label. The axis ends at `knee` times the highest first value."""

    y_label: str
    curves: Mapping[str, Sequence[Dot]]
    limits: Mapping[str, Limit] = field(default_factory=dict)
    knee: float | None = None
    diagonal: bool = False
    title: str = ""


def curves_figure(x_label: str, panels: Sequence[Panel], doubt: str = INVALID) -> Figure:
    """Panels in a row over one legend, which explains hollow dots by `doubt`."""
    figure = Figure(figsize=(4.2 * len(panels) if len(panels) < 3 else 11, 3.2))
    figure.subplots_adjust(left=0.07, right=0.99, bottom=0.15, top=0.98, wspace=0.27)
    _draw_rows(figure, x_label, [panels], doubt)
    return figure


def grid_figure(x_label: str, rows: Sequence[Sequence[Panel]]) -> Figure:
    """Rows of panels over one legend. The panels of a row have the same two scales."""
    height = 2.5 * len(rows)
    figure = Figure(figsize=(0.6 + 2.7 * len(rows[0]), height))
    margins = {"bottom": 0.48 / height, "top": 1 - 0.25 / height, "hspace": 0.33}
    figure.subplots_adjust(left=0.07, right=0.99, wspace=0.08, **margins)
    grid = _draw_rows(figure, x_label, rows, INVALID)
    for row in grid:
        top = max(axes.get_ylim()[1] for axes in row)
        for axes in row:
            axes.set(ylim=(0, top), xlabel=x_label if row is grid[-1] else "")
        for axes in row[1:]:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
    return figure


def _draw_rows(
    figure: Figure, x_label: str, rows: Sequence[Sequence[Panel]], doubt: str
) -> list[list[Axes]]:
    """A label keeps its colour and marker in each panel."""
    labels = list(dict.fromkeys(label for row in rows for panel in row for label in panel.curves))
    styles = dict(zip(labels, cycle(zip(ROUTE_COLORS, MARKERS, strict=True))))
    keys = {name: Line2D([], [], color=c, marker=m, ms=4) for name, (c, m) in styles.items()}
    marks: dict[str, Line2D] = {}
    grid: list[list[Axes]] = figure.subplots(len(rows), len(rows[0]), squeeze=False).tolist()
    for row, panels in zip(grid, rows, strict=True):
        for axes, panel in zip(row, panels, strict=True):
            marks |= _draw_panel(axes, x_label, panel, styles, doubt)
        widest = max(axes.get_xlim()[1] for axes in row)
        for axes in row:
            axes.set_xlim(0, widest)
    legend_below(figure, [*keys.items(), *marks.items()])
    return grid


def _draw_panel(
    axes: Axes, x_label: str, panel: Panel, styles: Mapping[str, tuple[str, str]], doubt: str
) -> dict[str, Line2D]:
    """Returns the marks that the legend must explain."""
    marks: dict[str, Line2D] = {}
    curves = {name: sorted(dots, key=lambda d: d.x) for name, dots in panel.curves.items() if dots}
    for label, dots in curves.items():
        marks |= _draw_curve(axes, dots, *styles[label], doubt)
    marks |= _draw_limits(axes, panel.limits, {name: c for name, (c, _) in styles.items()})
    if highest := max((dot.y for dots in curves.values() for dot in dots), default=0):
        top = min(axes.get_ylim()[1], 1.3 * highest)  # a wide interval would flatten the curves
        knee = (panel.knee or inf) * max(dots[0].y for dots in curves.values())
        axes.set_ylim(top=min(top, knee))
    _finish(axes, x_label, panel.y_label)
    set_title(axes, panel.title)
    if panel.diagonal:
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.5)
    return marks


def sizes_figure(
    labels: tuple[str, str],
    curves: Mapping[str, Sequence[Dot]],
    dashed: Mapping[str, Sequence[Dot]] = {},
    dashed_label: str = "",
) -> Figure:
    """Time against size, on logarithmic axes. A curve may have a `dashed` one of its colour."""
    figure = Figure(figsize=(6.4, 3.8))
    axes = figure.add_axes((0.11, 0.14, 0.87, 0.84), xscale="log", yscale="log")
    keys = []
    for (label, dots), color, marker in zip(curves.items(), cycle(ROUTE_COLORS), cycle(MARKERS)):
        _draw_curve(axes, sorted(dots, key=lambda dot: dot.x), color, marker)
        keys.append((label, Line2D([], [], color=color, marker=marker, ms=4)))
        if others := sorted((dot.x, dot.y) for dot in dashed.get(label, ())):
            axes.plot(*zip(*others, strict=True), "--_", color=color, linewidth=0.8)
    if any(dashed.values()):
        keys.append((dashed_label, Line2D([], [], color=GREY, linestyle="--", linewidth=0.8)))
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    legend_below(figure, keys)
    return figure


def trace_figure(classes: Sequence[SizeClass]) -> Figure:
    """The percentiles of a trace's messages, by their size."""
    names = {"median": "median", "p99": "99th percentile", "max": "longest"}
    curves = {names[n]: [Dot(each.max_flits, getattr(each, n)) for each in classes] for n in names}
    return sizes_figure(TRACE_AXES, curves)


def _draw_curve(
    axes: Axes, dots: Sequence[Dot], color: str, marker: str, doubt: str = INVALID
) -> dict[str, Line2D]:
    """Returns the marks that the legend must explain."""
    x, y, half = zip(*((dot.x, dot.y, dot.half) for dot in dots), strict=True)
    axes.errorbar(x, y, half, color=color, marker=marker, ms=4, lw=1.3, capsize=2.5)
    if not (hollow := [(dot.x, dot.y) for dot in dots if dot.doubtful]):
        return {}
    axes.plot(*zip(*hollow, strict=True), marker, color=color, mfc="white", ms=7, zorder=3)
    return {doubt: Line2D([], [], ls="", marker="o", color=GREY, mfc="white")}


def _draw_limits(
    axes: Axes, limits: Mapping[str, Limit], colors: Mapping[str, str]
) -> dict[str, Line2D]:
    """Vertical lines. Those at one load stand a little apart, so that each colour shows."""
    marks = {}
    for label, limit in limits.items():
        together = [name for name, other in limits.items() if other.load == limit.load]
        shift = 1.6 * (together.index(label) - (len(together) - 1) / 2)
        style: dict[str, Any] = {"dashes": _LIMIT_DASHES[limit.kind], "linewidth": 1.1}
        line = axes.axvline(limit.load, color=colors[label], **style)
        line.set_transform(
            offset_copy(line.get_transform(), cast(Figure, axes.figure), shift, units="points")
        )
        marks[limit.kind] = Line2D([], [], color=GREY, **style)
    return marks


def scatter_figure(series: Mapping[str, tuple[Sequence[float], Sequence[float]]]) -> Figure:
    """A dot for each link: its load as found, against its load as predicted."""
    figure = Figure(figsize=(3.8, 3.6))
    axes = figure.add_axes((0.15, 0.14, 0.83, 0.83))
    keys = []
    for (label, (x, y)), color, marker in zip(series.items(), ROUTE_COLORS, "ox+", strict=False):
        style = {"color": color, "mfc": "none", "ms": 5, "mew": 0.8, "rasterized": len(x) > 2000}
        keys.append((label, axes.plot(x, y, marker, **style)[0]))  # type: ignore[arg-type]
    _finish(axes, "predicted link load", "link load found")
    top = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.set(xlim=(0, top), ylim=(0, top))
    axes.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=0.9)
    legend_below(figure, keys)
    return figure


def timeline_figure(
    timeline: Sequence[tuple[float, float, float]], events: Sequence[tuple[float, str]]
) -> Figure:
    """Packets sent and delivered over time, with the faults and repairs."""
    figure = Figure(figsize=(8.4, 2.8))
    axes = figure.add_axes((0.08, 0.17, 0.91, 0.8))
    seconds, sent, delivered = zip(*timeline, strict=True)
    keys = [
        ("sent", axes.step(seconds, sent, where="post", color=GREY, lw=2.2, alpha=0.5)[0]),
        ("delivered", axes.step(seconds, delivered, where="post", color=ROUTE_COLORS[0], lw=1)[0]),
    ]
    lost = [out - back for out, back in zip(sent, delivered, strict=True)]
    keys.append(("lost", axes.step(seconds, lost, where="post", color="black", lw=1)[0]))
    for second, text in events:
        color = ROUTE_COLORS[2] if text.startswith("repair") else ROUTE_COLORS[5]
        axes.axvline(second, color=color, linestyle="--", linewidth=1)
        label = axes.text(second, 1.01, printable(text)[:40], color=color, fontsize=8)
        label.set(rotation=25, rotation_mode="anchor", parse_math=False, fontfamily=fonts())
        label.set_transform(axes.get_xaxis_transform())
    _finish(axes, "seconds", "packets per second")
    legend_below(figure, keys)
    return figure


def hops_figure(rows: Sequence[tuple[int, float, float, float]]) -> Figure:
    """The least, the median and the 99th percentile of the latency, by the length of the path."""
    names = enumerate(("least", "median", "99th percentile"), 1)
    curves = {name: [Dot(row[0], row[index]) for row in rows] for index, name in names}
    figure = curves_figure("hops", [Panel("one-way latency (\N{MICRO SIGN}s)", curves)])
    figure.axes[0].xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _finish(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_xlim(0, axes.get_xlim()[1])
    axes.set_ylim(0, 1.12 * axes.get_ylim()[1])
    axes.locator_params(nbins=6)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
