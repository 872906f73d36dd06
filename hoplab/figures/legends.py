"""The legends and titles of a report's plots, in which users' labels stay text."""

from collections.abc import Sequence
from textwrap import fill

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hoplab.figures.lettering import fonts, printable

_LEGEND_LETTERS = 100  # that fit across a figure of two panels
_TITLE_LETTERS = 36  # that fit across a panel


def legend_below(figure: Figure, keys: Sequence[tuple[str, Artist]]) -> None:
    """Labels are set afterwards, because Matplotlib hides those that start with `_`."""
    room = int(_LEGEND_LETTERS * figure.get_figwidth() / 8.4)
    labels = [fill(printable(label), room) for label, _ in keys]
    widths = [len(label) + 6 for label in labels]
    legend = figure.legend(
        [line for _, line in keys],
        ["-"] * len(keys),
        loc="upper center",
        bbox_to_anchor=(0.5, 0.01),
        ncols=max(1, len(keys) if sum(widths) <= room else room // max(widths)),
        frameon=False,
        fontsize=9,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, fontfamily=fonts())


def set_title(axes: Axes, title: str) -> None:
    """A panel's title, in as many lines as it needs."""
    lines = fill(printable(title), _TITLE_LETTERS)
    axes.set_title(lines, fontsize=10, parse_math=False, fontfamily=fonts())
