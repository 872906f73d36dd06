"""Text in a drawn network. It scales with the nodes, and is never read as mathematics."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text
from scipy.spatial import KDTree

from hoplab.topo.families.geometry import Points

CAPTION_HEIGHT = 1.15  # in node radii
_LONGEST_CAPTION, _LONGEST_INSIDE = 28, 4
_WIDE_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback")


class ScaledText(Text):
    """Text whose height is given in the data's units."""

    def __init__(self, x: float, y: float, text: str, height: float, **style: Any) -> None:
        super().__init__(x, y, text, ha="center", va="center_baseline", **style)
        self.set(parse_math=False, usetex=False, fontfamily=fonts(), in_layout=False, zorder=6)
        self._height = height

    def draw(self, renderer: RendererBase) -> None:
        (_, low), (_, high) = self.get_transform().transform([(0, 0), (0, self._height)])
        self.set_fontsize(abs(high - low) / np.asarray(renderer.points_to_pixels(1.0)).item())
        super().draw(renderer)


@cache
def fonts() -> list[str]:
    """Matplotlib's own font, then installed ones for the scripts that it lacks."""
    return ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in get_font_names())]


def printable(text: str) -> str:
    """The text on one line, without the control characters that SVG forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def fits_inside(name: str) -> bool:
    """Whether the name would be legible in a node."""
    return len(name) <= _LONGEST_INSIDE


def caption_width(text: str) -> float:
    """The width of a caption, in node radii."""
    return CAPTION_HEIGHT * 0.62 * min(len(text), _LONGEST_CAPTION)


def write_caption(
    axes: Axes, centre: Points, text: str, height: float = CAPTION_HEIGHT, opacity: float = 0.75
) -> None:
    """Write on a patch of paper, over whatever lines pass there."""
    paper = {"boxstyle": "round,pad=0.06", "fc": "white", "ec": "none", "alpha": opacity}
    axes.add_artist(ScaledText(centre[0], centre[1], text, height, bbox=paper))


def write_inside(axes: Axes, centre: Points, text: str, color: str) -> None:
    """Write in a node, as large as fits."""
    height = min(1.15, 2.6 / max(len(text), 1))
    axes.add_artist(ScaledText(centre[0], centre[1], printable(text), height, color=color))


def write_beside(axes: Axes, points: Points, captions: dict[int, str], ink: Points) -> None:
    """Write by each node, on the side that covers least of the nodes, `ink` and other captions."""
    lines = KDTree(ink) if len(ink) else None
    taken = np.column_stack([points, np.full((len(points), 2), 1.1)])  # centres and half sizes
    sides = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
    for node, caption in captions.items():
        text = printable(caption)
        if len(text) > _LONGEST_CAPTION:
            text = text[: _LONGEST_CAPTION - 1] + "…"
        half = np.array([caption_width(text) / 2, 0.55 * CAPTION_HEIGHT])
        centres = points[node] + sides * (half + 1.25 / np.hypot(*sides.T)[:, None])
        overlap = np.maximum(half + taken[:, 2:] - np.abs(centres[:, None] - taken[:, :2]), 0)
        cost = 20 * np.delete(overlap.prod(axis=2), node, axis=1).sum(axis=1)
        if lines is not None:
            probes = centres[:, None] + np.outer(np.linspace(-1, 1, 7), [half[0], 0])
            cost += np.maximum(1 - np.asarray(lines.query(probes)[0]), 0).sum(axis=1)
        centre = centres[np.argmin(cost)]
        taken = np.vstack([taken, [*centre, *half]])
        write_caption(axes, centre, text)
        axes.update_datalim([centre - half, centre + half])
