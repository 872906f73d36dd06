"""Latency and accepted load against offered load."""

import os
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hoplab.common.errors import InputError, spell
from hoplab.common.values import rate_text, time_text
from hoplab.figures.saving import require_picture, save_figure
from hoplab.sim.results import LoadCurve, Point

BLUE, ORANGE, GREY, RED = "#0072B2", "#E69F00", "#777777", "#D55E00"
FAILURES = {"saturated": ("o", RED), "deadlock": ("X", "black")}
HEADROOM = 5  # the latency axis ends at this many times the lightest load's, beyond the knee


def require_plottable(path: str | os.PathLike[str], *, has_loads: bool) -> None:
    """Refuses a plot that could not be drawn, before the simulation's time is spent."""
    require_picture(path)
    if not has_loads:
        raise InputError(
            f"there is no load to plot against: give {spell('load')}, or leave out the plot"
        )


def save_curves(result: LoadCurve, path: str | os.PathLike[str]) -> None:
    """Draw the curves. Only stable runs have a latency; saturation is a limit that ends them."""
    points = _points(result)
    require_plottable(path, has_loads=bool(points))
    figure = Figure(figsize=(10, 4), layout="constrained")
    latency, accepted = figure.subplots(1, 2, sharex=True)
    latency.set_xlim(0, 1.05 * _offered(points[-1]) or 1)
    _draw_latency(latency, result, [point for point in points if point.status == "stable"])
    _draw_limit(latency, result, points)
    _draw_accepted(accepted, points)
    unit, time = ("flits", "cycle") if result.hardware else ("packets", "time unit")
    each = f" of {time_text(result.cycle_time)}" if result.cycle_time else ""
    full = f"; 1 is {rate_text(result.unit_mbit_per_s * 1e6)}" if result.unit_mbit_per_s else ""
    latency.set_ylabel(f"mean latency ({time}s{each})")
    accepted.set_ylabel("accepted load")
    for axes in (latency, accepted):
        axes.set_xlabel(f"offered load ({unit}/{time}/host{full})")
        axes.locator_params(axis="x", nbins=6)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="best", edgecolor="none", fontsize="small")
    mix = f", {result.broadcast_share:.0%} broadcasts by {result.algorithm}"
    title = f"{result.network}, {result.routing}, {result.pattern}{mix if result.algorithm else ''}"
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path)


def _points(result: LoadCurve) -> list[Point]:
    """The points by load. The search's stable runs carry the curve on to its knee."""
    points = [point for point in result.points if point.offered is not None]
    if found := result.saturation:
        last = max((_offered(p) for p in points if p.status == "stable"), default=0)
        further = (run for run in found.runs if last < _offered(run) <= found.throughput)
        points += [run for run in further if run.status == "stable"]
    return sorted(points, key=_offered)


def _offered(point: Point) -> float:
    return point.offered or 0


def _draw_latency(axes: Axes, result: LoadCurve, stable: Sequence[Point]) -> None:
    unicasts = [(_offered(p), p.unicast_latency, p.unicast_latency_ci) for p in stable]
    broadcasts = [(_offered(p), p.broadcast_latency, p.broadcast_latency_ci) for p in stable]
    lightest = max(
        _draw_means(axes, unicasts, "unicast" if result.algorithm else "mean", BLUE),
        _draw_means(axes, broadcasts, "broadcast", ORANGE),
        result.zero_load_latency,
    )
    if not result.algorithm:
        axes.axhline(result.zero_load_latency, color=GREY, linestyle=":", label="zero load")
    axes.set_ylim(0, min(1.3 * axes.get_ylim()[1], HEADROOM * lightest) or 1)


def _draw_means(
    axes: Axes, rows: list[tuple[float, float | None, float | None]], label: str, color: str
) -> float:
    """Returns the first mean, or 0 if there is none."""
    known = [(load, mean, half or 0) for load, mean, half in rows if mean is not None]
    if not known:
        return 0
    loads, means, halves = zip(*known, strict=True)
    axes.errorbar(
        loads,
        means,
        halves,
        fmt="o-",
        ms=4,
        capsize=3,
        color=color,
        label=f"{label}, with 95% interval",
    )
    return known[0][1]


def _draw_limit(axes: Axes, result: LoadCurve, points: Sequence[Point]) -> None:
    """Shades the loads from the saturation throughput on, or else from the first that failed."""
    failed = [point for point in points if point.status != "stable"]
    deadlocks = [_offered(point) for point in failed if point.status == "deadlock"]
    if found := result.saturation:
        deadlocks += [found.deadlock] if found.deadlock else []
        axes.axvline(
            found.load, color=GREY, linestyle="--", label=f"saturation load {found.load:g}"
        )
        limit, label = found.throughput, "saturation throughput"
    elif failed:
        limit, label = _offered(failed[0]), f"{failed[0].status} at"
    else:
        return
    axes.axvline(limit, color=RED, label=f"{label} {limit:g}")
    axes.axvspan(limit, max(limit, axes.get_xlim()[1]), color=RED, alpha=0.08, linewidth=0)
    if (load := min(deadlocks, default=limit)) != limit:
        axes.axvline(load, color="black", linestyle="-.", label=f"deadlock at {load:g}")


def _draw_accepted(axes: Axes, points: Sequence[Point]) -> None:
    loads = list(map(_offered, points))
    axes.plot([0, loads[-1]], [0, loads[-1]], ":", color=GREY, label="all that is offered")
    axes.plot(loads, [point.accepted for point in points], "o-", ms=4, color=BLUE, label="accepted")
    for status, (marker, color) in FAILURES.items():
        if failed := [(_offered(p), p.accepted) for p in points if p.status == status]:
            axes.plot(*zip(*failed, strict=True), marker, color=color, markersize=6, label=status)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
