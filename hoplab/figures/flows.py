"""The throughput, window and round trip of iperf's flows over time."""

import os
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hoplab.common.wording import count_of
from hoplab.emu.operations.iperf import Flow, Transfer
from hoplab.figures.drawing import INK
from hoplab.figures.saving import save_figure

MAX_STEPS = 50  # of throughput, since a short interval holds few packets
MAX_NAMED = 10  # flows in the legend; Matplotlib has as many colours


def save_flows(result: Transfer, path: str | os.PathLike[str]) -> None:
    """Draw a line for each flow. UDP has only a throughput."""
    states = {"cwnd": "window (segments)", "rtt_ms": "round trip (ms)"} if result.congestion else {}
    figure = Figure(figsize=(8, 3 + 1.8 * len(states)), layout="constrained")
    panels = figure.subplots(1 + len(states), sharex=True, squeeze=False)[:, 0]
    _draw_throughput(panels[0], result.flows)
    for axes, (name, label) in zip(panels[1:], states.items(), strict=True):
        for flow in result.flows:
            points = [(sample.at_s, getattr(sample, name)) for sample in flow.timeline]
            axes.plot(*zip(*points, strict=True), linewidth=1.2)
        axes.set_ylabel(label)
    for axes in panels:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xlabel="time (s)", xlim=(0, result.seconds))
    if len(result.flows) > 1:
        figure.legend(loc="outside right center", edgecolor="none", fontsize="small")
    a, b = map(result.topology.host_name, (result.source, result.destination))
    flows = count_of(len(result.flows), f"{result.congestion or 'UDP'} flow")
    title = f"{result.topology.name}, {a} to {b}: {flows}, {result.mbit_per_s:,g} Mbit/s"
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path)


def _draw_throughput(axes: Axes, flows: Sequence[Flow]) -> None:
    """Each step is the mean over some samples. The last takes those that are left over, too."""
    times = np.array([0, *(sample.at_s for sample in flows[0].timeline)])
    steps = np.array([[sample.mbit_per_s for sample in flow.timeline] for flow in flows])
    each = max(2, round(len(times) / MAX_STEPS))
    firsts = np.arange(0, max(1, len(times) - each), each)
    edges = times[[*firsts, -1]]
    means = np.add.reduceat(steps * np.diff(times), firsts, axis=1) / np.diff(edges)
    for number, mean in enumerate(means, 1):
        label = f"flow {number}" if len(flows) <= MAX_NAMED else None
        axes.stairs(mean, edges, baseline=None, linewidth=1.2, label=label)
    if len(flows) > 1:
        axes.stairs(means.sum(axis=0), edges, baseline=None, color=INK, label="all")
    axes.set_ylabel("received (Mbit/s)")
