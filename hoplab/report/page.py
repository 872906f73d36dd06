"""A report: one HTML file that needs no other, and its tables and figures as files for a paper."""

import base64
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hoplab.common.writing import replacing, write_lines
from hoplab.figures.saving import save_figure
from hoplab.report.tabular import ReportTable, Tone, latex, shown, write_table_csv


@dataclass(frozen=True)
class Illustration:
    """`name` is the stem of its files."""

    name: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Note:
    """A paragraph; with a tone, a coloured box."""

    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Listing:
    """A file's text, folded under its caption."""

    caption: str
    text: str


Block: TypeAlias = ReportTable | Illustration | Note | Listing


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """`lead` comes before the list of contents. Sections without blocks are left out."""

    title: str
    lead: Sequence[Block]
    sections: Sequence[Section]


def write_page(page: Page, path: str | os.PathLike[str], *, files: Path | None = None) -> list[str]:
    """Write the page. Under `files` go `tables/NAME.{csv,tex}` and `figures/NAME.{svg,pdf}`.

    Returns the names of those files.
    """
    images, written = {}, []
    with tempfile.TemporaryDirectory(prefix="hoplab-") as scratch:
        for block in chain(page.lead, *(section.blocks for section in page.sections)):
            if isinstance(block, Illustration):
                svg = (files or Path(scratch)) / "figures" / f"{block.name}.svg"
                save_figure(block.figure, svg)
                images[block.name] = base64.b64encode(svg.read_bytes()).decode()
                if files:
                    save_figure(block.figure, svg.with_suffix(".pdf"))
                    written += [f"figures/{block.name}.{kind}" for kind in ("svg", "pdf")]
            elif isinstance(block, ReportTable) and files:
                write_table_csv(files / "tables" / f"{block.name}.csv", block)
                write_lines(files / "tables" / f"{block.name}.tex", [latex(block)])
                written += [f"tables/{block.name}.{kind}" for kind in ("csv", "tex")]
    with replacing(path) as draft:
        draft.write_text(_html(page, images), encoding="utf-8", errors="replace")
    return written


def _html(page: Page, images: dict[str, str]) -> str:
    templates = Environment(
        loader=PackageLoader("hoplab.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"shown": shown, "kind": lambda block: type(block).__name__}
    sections = [section for section in page.sections if section.blocks]
    return templates.get_template("page.html").render(
        page=page, sections=sections, images=images, version=sys.modules["hoplab"].__version__
    )
