"""Groups of bars, each group under the most that any of its bars could reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hoplab.figures.legends import legend_below, set_title
from hoplab.figures.lettering import fonts, printable
from hoplab.figures.network import ROUTE_COLORS

_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "oo")  # for print without colour
_GROUP_WIDTH = 0.8
_CEILING = "the most that any routing gives"


@dataclass(frozen=True)
class Bar:
    """A mean, `half` the width of its interval, and the `ceiling` above it if that is known."""

    value: float
    half: float = 0
    ceiling: float | None = None


Bars = Mapping[tuple[str, str], Bar]  # by the names of the group and of the bar in it


def bars_figure(y_label: str, panels: Mapping[str, Bars]) -> Figure:
    """A row for each titled panel. Under a ceiling, a bar shows its share of that."""
    names = [name for bars in panels.values() for name in bars]
    groups, kinds = ([*dict.fromkeys(column)] for column in zip(*names, strict=True))
    width = min(11, max(4.2, 0.9 + len(groups) * max(1.1, 0.3 * len(kinds) + 0.35)))
    height = 0.3 + 2.1 * len(panels)
    figure = Figure(figsize=(width, height))
    margins = {"bottom": 0.35 / height, "top": 1 - 0.25 / height, "hspace": 0.25}
    figure.subplots_adjust(left=0.65 / width, right=0.99, **margins)
    styles = {
        kind: {"facecolor": color, "hatch": hatch, "edgecolor": "white", "linewidth": 0}
        for kind, color, hatch in zip(kinds, ROUTE_COLORS, _HATCHES, strict=False)
    }
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (title, bars) in zip(column, panels.items(), strict=True):
        step = _GROUP_WIDTH / len(kinds)
        for (group, kind), bar in bars.items():
            x = groups.index(group) + step * (kinds.index(kind) - (len(kinds) - 1) / 2)
            axes.bar(x, bar.value, step, yerr=bar.half or None, capsize=2, **styles[kind])
            _draw_ceiling(axes, x, step, bar)
        _finish(axes, title, y_label, groups, int(11 * (width - 0.7) / len(groups)))
    keys: list[tuple[str, Artist]] = [(kind, Patch(**style)) for kind, style in styles.items()]  # type: ignore[arg-type]
    if any(bar.ceiling for bars in panels.values() for bar in bars.values()):
        keys.append((_CEILING, Line2D([], [], color="black", linewidth=1.2)))
    legend_below(figure, keys)
    return figure


def _draw_ceiling(axes: Axes, x: float, width: float, bar: Bar) -> None:
    if bar.ceiling:
        axes.hlines(bar.ceiling, x - width / 2, x + width / 2, "black", linewidth=1.2)
        share, above = f"{bar.value / bar.ceiling:.0%}", (x, max(bar.ceiling, bar.value + bar.half))
        axes.annotate(share, above, (0, 2), textcoords="offset points", ha="center", fontsize=7)


def _finish(axes: Axes, title: str, y_label: str, groups: Sequence[str], letters: int) -> None:
    labels = [fill(printable(group), letters) for group in groups]
    axes.set_xticks(range(len(groups)), labels, parse_math=False, fontfamily=fonts(), fontsize=9)
    axes.tick_params(axis="x", length=0)
    axes.set(ylabel=y_label, xlim=(-0.55, len(groups) - 0.45), axisbelow=True)
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    axes.locator_params(axis="y", nbins=5)
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    set_title(axes, title)
