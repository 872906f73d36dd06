"""Latency and accepted load against offered load."""

import os
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hoplab.common.errors import InputError, spell
from hoplab.figures.saving import picture_format, save_figure
from hoplab.sim.results import LoadCurve, Point

BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#777777"
FAILURES = {"saturated": ("^", "#D55E00"), "deadlock": ("X", "black")}


def require_plottable(path: str | os.PathLike[str], *, has_loads: bool) -> None:
    """Refuses a plot that could not be drawn, before the simulation's time is spent."""
    picture_format(path)
    if not has_loads:
        raise InputError(
            f"there is no load to plot against: give {spell('load')}, or leave out the plot"
        )


def save_curves(result: LoadCurve, path: str | os.PathLike[str]) -> None:
    """Draw the curves. A run without a steady latency is marked along the top."""
    points = sorted((p for p in result.points if p.offered is not None), key=_offered)
    require_plottable(path, has_loads=bool(points))
    figure = Figure(figsize=(10, 4), layout="constrained")
    latency, accepted = figure.subplots(1, 2, sharex=True)
    _draw_latency(latency, result, points)
    _draw_accepted(accepted, points)
    unit, time = ("flits", "cycle") if result.hardware else ("packets", "time unit")
    latency.set_ylabel(f"mean latency ({time}s), with 95% intervals")
    accepted.set_ylabel("accepted load")
    for axes in (latency, accepted):
        axes.set(xlabel=f"offered load ({unit}/{time}/host)", xlim=(0, None))
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.locator_params(axis="x", nbins=6)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="best", frameon=False, fontsize="small")
    mix = f", {result.broadcast_share:.0%} broadcasts by {result.algorithm}"
    title = f"{result.network}, {result.routing}, {result.pattern}{mix if result.algorithm else ''}"
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path)


def _offered(point: Point) -> float:
    return point.offered or 0


def _draw_latency(axes: Axes, result: LoadCurve, points: Sequence[Point]) -> None:
    stable = [point for point in points if point.status == "stable"]
    unicasts = [(_offered(p), p.unicast_latency, p.unicast_latency_ci) for p in stable]
    broadcasts = [(_offered(p), p.broadcast_latency, p.broadcast_latency_ci) for p in stable]
    _draw_means(axes, unicasts, "unicast" if result.algorithm else "latency", BLUE)
    _draw_means(axes, broadcasts, "broadcast", ORANGE)
    if not result.algorithm:
        axes.axhline(result.zero_load_latency, color=GREY, linestyle=":", label="zero load")
    if result.saturation:
        load = result.saturation.load
        axes.axvline(load, color=GREY, linestyle="--", label=f"saturation load {load:g}")
    for status, (marker, color) in FAILURES.items():
        if loads := [_offered(point) for point in points if point.status == status]:
            top = axes.get_xaxis_transform()
            axes.plot(loads, [0.97] * len(loads), marker, color=color, transform=top, label=status)


def _draw_means(
    axes: Axes, rows: list[tuple[float, float | None, float | None]], label: str, color: str
) -> None:
    if known := [(load, mean, half or 0) for load, mean, half in rows if mean is not None]:
        loads, means, halves = zip(*known, strict=True)
        axes.errorbar(loads, means, halves, fmt="o-", ms=4, capsize=3, color=color, label=label)


def _draw_accepted(axes: Axes, points: Sequence[Point]) -> None:
    loads = list(map(_offered, points))
    axes.plot([0, loads[-1]], [0, loads[-1]], ":", color=GREY, label="all that is offered")
    axes.plot(loads, [point.accepted for point in points], "o-", ms=4, color=BLUE, label="accepted")
    for status, (marker, color) in FAILURES.items():
        if failed := [(_offered(p), p.accepted) for p in points if p.status == status]:
            axes.plot(*zip(*failed, strict=True), marker, color=color, markersize=7, label=status)
