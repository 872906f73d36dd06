"""Writing a figure to a user's file."""

import os
import warnings
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from hoplab.common.errors import InputError, warn
from hoplab.common.writing import replacing, require_writable

# What each format would otherwise stamp in, so that the same figure gives the same bytes.
_UNDATED: dict[str, dict[str, None]] = {
    "svg": {"Date": None},
    "png": {},
    "pdf": {"CreationDate": None},
}


def picture_format(path: str | os.PathLike[str]) -> str:
    """The format that the file's name asks for."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _UNDATED:
        raise InputError(f"cannot draw into {path}: end the name in .svg, .png or .pdf")
    return kind


def require_picture(path: str | os.PathLike[str]) -> str:
    """As `picture_format`, but a file that could not be written is refused too."""
    kind = picture_format(path)
    require_writable(path)
    return kind


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write SVG, PNG or PDF, by the file's suffix. Text stays text in SVG and PDF."""
    kind = picture_format(path)
    with (
        replacing(path) as draft,
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "hoplab", "pdf.fonttype": 42}),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filterwarnings("always", "Glyph")
        figure.savefig(draft, format=kind, dpi=200, metadata=_UNDATED[kind], bbox_inches="tight")
    others = [warning for warning in caught if not str(warning.message).startswith("Glyph")]
    for warning in others:
        warnings.warn(warning.message, stacklevel=2)
    if len(others) < len(caught) and kind != "svg":
        hint = "install the Noto CJK fonts, or draw an SVG"
        warn(f"{path}: no font has all the letters: {hint}")
