"""Refuses text that is no table of links, and the rows of one that are no links."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from operator import ne

from hoplab.common.rows import NUMBER, Columns, Row
from hoplab.topo.files.attributes import is_property
from hoplab.topo.files.source import GraphFile

# Marks of programs and settings, punctuation alone, Mininet's interfaces, and sentences.
_NO_NAME = re.compile(r"[=<>{}\[\]\\]|[:;]$|^[\W_]+$|-eth[0-9]| \w+ \w+ \w+[.!?]$")
_ID = re.compile(r"(?i)$|(?:link|edge)?[ _]?(?:id|no|nr|number|index)\b|(?:link|edge)$")

Ends = Sequence[tuple[str, str]]


def require_names(source: GraphFile, rows: Sequence[Row]) -> None:
    """Refuse text in which many rows do not begin with names. Its first row may be a title."""
    body = rows[len(rows) > 2 :][:1000]
    odd = [row for row in body if any(_NO_NAME.search(cell) for cell in row.cells[:2])]
    if 4 * len(odd) > len(body) and source.format is None:
        raise source.unknown_format(f"'{odd[0]}' is no link between two nodes", odd[0].line)


def require_links(source: GraphFile, table: Columns, ends: Ends) -> None:
    """Refuse the rows that are probably no links: cut short, run together, or a footer."""
    linked = Counter(name for pair in ends if all(pair) for name in pair)
    if not linked and (not ends or len(set(ends)) < len(ends) or not _all_numbers(ends)):
        if table.header is None and len(ends) > 1:
            raise source.unknown_format("it holds no links, such as '0 1'")
        raise source.error("it holds no links: write two nodes to a line, as in '0 1'")
    names = [table.header.cells[end : end + 1] for end in table.ends] if table.header else []
    for name in filter(is_property, chain(*names)):
        raise source.error(f"'{name}' is no end of a link: head two columns 'source' and 'target'")
    links = [row for row, (_, b) in zip(table.rows, ends, strict=True) if b]
    if links and table.ends == (0, 1) and source.ends is None:
        _require_first_columns(source, table.header, links[:1000], linked)
    if links and table.header is None and not (source.format or source.ends):
        _require_table(source, table, links, linked)
    words = {name for pair in ends for name in pair if name and not NUMBER.fullmatch(name)}
    numbered = len(linked) > 2 * len(words) and all(linked[word] <= 1 for word in words)
    for row, (a, b) in zip(table.rows, ends, strict=True):
        if not a or (not b and (a in linked or len(row.cells) > 1 or re.search(r"[\s,;]", a))):
            raise source.error(f"'{row}' is no link: give two nodes", row.line)
        if numbered and source.skip is None and words & {a, b} and row is not table.rows[0]:
            keep = source.with_option(f"skip={table.rows[0].line - 1}")
            problem = f"'{row}' is no link between numbered nodes: remove it, or write {keep}"
            raise source.error(f"{problem} to keep it", row.line)
    if links:
        _require_widths(source, table.header, links)


def _all_numbers(ends: Ends) -> bool:
    return all(name.isdecimal() for pair in ends for name in pair if name)


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column < len(row.cells)]


def _require_first_columns(
    source: GraphFile, header: Row | None, links: Sequence[Row], linked: Counter[str]
) -> None:
    """Refuse a table whose third column could hold an end, and its first or second none."""
    first, second, third = (_column(links, column) for column in range(3))
    if (
        len(third) < len(links)
        or len(set(third)) < 2
        or (header and not _ID.match(header.cells[0]))
    ):
        return
    if all(re.fullmatch("[0-9]{1,18}", cell) for cell in first + second + third):
        counts_rows = len(links) > 3 and all(int(b) == int(a) + 1 for a, b in pairwise(first))
        could_be_nodes = max(map(int, third)) <= len(links) + 1 and all(map(ne, second, third))
        is_path = first[1:] == second[:-1]
        is_doubtful = counts_rows and could_be_nodes and not is_path
    else:
        names = {cell for cell in third if not NUMBER.match(cell)}
        is_doubtful = 2 * len(names & linked.keys()) >= len(set(third))
    if is_doubtful:
        other = source.with_option("ends=2-3" if len(set(first)) == len(first) else "ends=1-3")
        raise source.error(
            f"the third column could hold nodes: write {other} or "
            f"{source.with_option('ends=1-2')} to say which columns hold the ends of the links",
            links[0].line,
        )


def _require_table(
    source: GraphFile, table: Columns, links: Sequence[Row], linked: Counter[str]
) -> None:
    """Without a header or an option, the rows must show by themselves that they are links."""
    top, sample = links[0], links[:1000]
    is_alone = len(links) > 2 and all(len(row.cells) != len(top.cells) for row in sample[1:])
    if is_alone and all(map(str.isdecimal, top.cells)):
        raise source.unknown_format(f"'{top}' could be counts, but not of links below", top.line)
    first, second, *others = (_column(sample, at) for at in range(min(len(top.cells), 100)))
    wordy = sum(not any(map(NUMBER.match, cells)) for cells in others if any(cells))
    if wordy > (len(links) > 1) or len(table.titles) > max(2, len(links)):
        raise source.unknown_format(f"'{top}' is no link between two nodes", top.line)
    are_keys = len(set(first) - set(second)) == len(first) > 2 and not any(map(NUMBER.match, first))
    numbers = sum(NUMBER.match(cell) is not None for cell in second)
    if are_keys and (max(linked.values()) == 1 or 2 * numbers > len(second)):
        raise source.unknown_format(
            "its rows look like settings rather than links, and no header says 'source' and "
            "'target'"
        )


def _require_widths(source: GraphFile, header: Row | None, links: Sequence[Row]) -> None:
    """Rows have as many cells as each other. Under a header, they may leave the last ones out."""
    usual = Counter(len(row.cells) for row in links).most_common(1)[0][0]
    narrowest = len(header.cells) if header else min(len(row.cells) for row in links)
    for row in links:
        if len(row.cells) > narrowest == 2 and not NUMBER.match(row.cells[2]) and row.cells[2]:
            raise source.error(
                f"'{row}' has more than two names: quote those with spaces", row.line
            )
    if header and usual > header.width and links[-1].cells[0] == str(len(links)):
        raise source.error(f"'{header}' names too few columns: name them all", header.line)
    room = max(usual, header.width) if header else usual
    is_grid = len({row.width for row in links}) == 1
    for row in () if is_grid or source.format == "edges" else links:
        if len(row.cells) > room or (not header and row.width < usual):
            raise source.error(
                f"'{row}' has {len(row.cells)} cells, and other rows have {usual}: correct it, or "
                f"write {source.with_option('format=edges')} if each row begins with a link",
                row.line,
            )
