"""Adjacency matrices: a square of numbers, with or without names along the top and the side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hoplab.common.errors import InputError
from hoplab.common.rows import MAX_LEADING_ROWS, NUMBER, Row
from hoplab.topo.files.draft import Draft, require_size
from hoplab.topo.files.outline import Outline
from hoplab.topo.files.source import GraphFile

MAX_MATRIX_NODES = 4096

_WORDS = {"": 0.0, "-": 0.0, "inf": 0.0, "false": 0.0, "true": 1.0, "x": 1.0}


class Square(NamedTuple):
    """`rows` hold the cells alone. `columns` gives each column's node, as an index of `names`."""

    names: Sequence[str]
    columns: Sequence[int]
    rows: Sequence[Row]


class Weighted(NamedTuple):
    a: str
    b: str
    weight: float
    line: int


def require_matrix_size(name: str, nodes: int) -> None:
    if nodes > MAX_MATRIX_NODES:
        raise InputError(
            f"{name} is too large for a matrix or graph6: the limit is {MAX_MATRIX_NODES:,} "
            "nodes; use an edge list or sparse6"
        )


def read(source: GraphFile) -> Draft:
    rows = source.rows()
    square = find_square(rows, certain=True)
    if square is None:
        raise not_square(source, rows)
    return draft_of(source, square)


def not_square(source: GraphFile, rows: Sequence[Row]) -> InputError:
    widths = sorted({len(row.cells) for row in rows})
    cells = widths[0] if len(widths) == 1 else f"{widths[0]} to {widths[-1]}"
    odd = [(row, cell) for row in rows[1:] for cell in row.cells[1:] if cell_value(cell) is None]
    found = (
        f"'{odd[0][1]}' in line {odd[0][0].line}" if odd else f"{len(rows)} rows of {cells} cells"
    )
    pairs = {frozenset(row.cells[:2]) for row in rows}
    are_links = len(widths) == 1 and len(pairs) == len(rows) and all(len(p) == 2 for p in pairs)
    hint = f"; if it lists links, write {source.with_option('format=edges')}"
    return source.error(
        "a matrix is a square of numbers, with equal names above and beside it or none, and this "
        f"has {found}{hint if are_links and rows[0].cells[0] else ''}"
    )


def find_square(rows: Sequence[Row], certain: bool) -> Square | None:
    """The matrix in the rows. Unless `certain`, one that could be a list of links is none."""
    if len(rows) > max(row.width for row in rows) + MAX_LEADING_ROWS:
        return None
    if square := _named_square(rows):
        return square
    body = [row for row in rows if _all_cells(row.cells[:50])]
    size = max((len(row.cells) for row in body), default=0)
    counting = (list(map(str, range(start, start + size))) for start in (0, 1))
    if len(body) == size + 1 and (body[0].cells in counting or body[0].cells == [str(size)]):
        body = body[1:]
    if not body or len(body) != size or list(rows[-size:]) != body:
        return _side_named_square(rows)
    above = rows[-size - 1].cells if len(rows) > size else []
    names = above if len(above) == size and above[0] else list(map(str, range(size)))
    square = Square(names, range(size), body)
    return square if certain or _is_no_list(body) else None


def _named_square(rows: Sequence[Row]) -> Square | None:
    """Names along the top, and the same ones down the side."""
    for index, header in enumerate(rows[:20]):
        body = rows[index + 1 :]
        if len(body) < 2 or len(header.cells) - len(body) not in (0, 1):
            continue
        names, top = [row.cells[0] for row in body], header.cells[-len(body) :]
        cells = [_without_name(row) for row in body]
        if [name.casefold() for name in names] == [name.casefold() for name in top]:
            top = names
        if (
            not all(top)
            or sorted(names) != sorted(top)
            or not all(_all_cells(row.cells[:50]) for row in cells)
        ):
            continue
        numeric_corner = len(header.cells) > len(top) and NUMBER.fullmatch(header.cells[0])
        if all(map(NUMBER.fullmatch, top)) and (
            len(set(top)) < len(top) or numeric_corner or max(len(r.cells) for r in cells) < 2
        ):
            continue
        return Square(
            names, range(len(top)) if names == top else list(map(names.index, top)), cells
        )
    return None


def _side_named_square(rows: Sequence[Row]) -> Square | None:
    if len(rows) < 3 or any(len(row.cells) != len(rows) + 1 for row in rows):
        return None
    if len({row.cells[0] for row in rows}) < len(rows):
        return None
    cells = [_without_name(row) for row in rows]
    if not all(_all_cells(row.cells) for row in cells) or not _is_no_list(cells):
        return None
    return Square([row.cells[0] for row in rows], range(len(rows)), cells)


def _without_name(row: Row) -> Row:
    return Row(row.line, row.cells[1:], row.width - 1)


def _is_no_list(rows: Sequence[Row]) -> bool:
    """A small square is taken for links unless it has a matrix's zeros."""
    if len(rows) > 6:
        return True
    values = [
        [cell_value(cell) for cell in [*row.cells, *[""] * len(rows)][: len(rows)]] for row in rows
    ]
    binary = all(value in (0, 1) for row in values for value in row)
    hollow = not any(row[index] for index, row in enumerate(values))
    mirrored = values == [list(column) for column in zip(*values, strict=True)]
    if len(rows) <= 2:
        return binary and hollow
    return binary or hollow or (mirrored and len(rows) > 3)


def _all_cells(cells: Sequence[str]) -> bool:
    return all(cell_value(cell) is not None for cell in cells)


def cell_value(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else _WORDS.get(cell.lower())


def draft_of(source: GraphFile, square: Square) -> Draft:
    size = len(square.names)
    require_matrix_size(source.path, size)
    draft = Draft(source.path)
    for node, name in enumerate(square.names):
        draft.declare(str(node), {"label": name})
    cells: list[Weighted] = []
    for node, row in enumerate(square.rows):
        if not len(row.cells) <= size <= row.width:
            raise source.error(f"the row has {len(row.cells)} cells, not {size}", row.line)
        for column, cell in zip(square.columns, row.cells, strict=False):
            if (value := 0 if cell == "0" else cell_value(cell)) is None:
                raise source.error(f"write 0 or a positive number in place of '{cell}'", row.line)
            if value:
                cells.append(Weighted(str(node), str(column), value, row.line))
                require_size(source.path, links=len(cells) // 2)
    links = without_stand_ins(source, cells, size)
    for a, b, value, line in links:
        if value < 0:
            raise source.error(f"write 0 or a positive number in place of '{value:g}'", line)
        draft.link(a, b, one_way=True)
    if any(link.weight != 1 for link in links):
        draft.notes.append("weights ignored: every cell but 0 is one link")
    return draft


def without_stand_ins(source: GraphFile, links: list[Weighted], nodes: int) -> list[Weighted]:
    """The links, less those whose weight the `nolink` option names.

    Without that option, a weight that could stand for "no link" is refused: 9999 among small
    ones, and in a table that has all pairs, also 0, -1 and any weight far above the others.
    """
    if source.nolink is not None:
        nothing = None if source.nolink == "none" else cell_value(source.nolink)
        kept = [link for link in links if link.weight != nothing]
        if source.nolink != "none" and len(kept) == len(links):
            raise source.error(f"no weight is {source.nolink}: leave out nolink={source.nolink}")
        return kept
    between = [link for link in links if link.a != link.b]
    if len(weights := sorted({link.weight for link in between})) < 2:
        return links
    has_all = len({frozenset(link[:2]) for link in between}) == nodes * (nodes - 1) // 2
    least, second, most = weights[0], weights[-2], weights[-1]
    is_nines = re.fullmatch("9{2,}", f"{most:.0f}") is not None
    if has_all and least <= 0 < weights[1] and nodes > 3:
        odd = least
    elif (has_all and is_nines) or (most >= 100 * second > 0 and (has_all or is_nines)):
        odd = most
    else:
        return links
    leave, keep = (source.with_option(f"nolink={word}") for word in (f"{odd:.15g}", "none"))
    raise source.error(
        f"{odd:.15g} could be a weight or stand for no link: write {leave} to leave such links "
        f"out, or {keep} to keep them",
        next(link.line for link in between if link.weight == odd),
    )


def read_market(source: GraphFile) -> Draft:
    """Matrix Market's coordinate form: a line of sizes, then a row and a column to a line."""
    banner = source.text.lstrip().partition("\n")[0].lower()
    sizes, *entries = replace(source, skip=None).rows()
    is_square = re.fullmatch(r"([0-9]{1,18})\n\1\n[0-9]{1,18}", "\n".join(sizes.cells))
    if "coordinate" not in banner or not is_square:
        raise source.error("it is no square Matrix Market file in coordinate form")
    require_size(source.path, nodes=int(sizes.cells[0]))
    if len(entries) != int(sizes.cells[2]):
        raise source.error(f"it has {len(entries)} entries, not {sizes.cells[2]}", sizes.line)
    draft = Draft(source.path)
    for node in range(int(sizes.cells[0])):
        draft.node(str(node + 1))
    for row in entries:
        a, b, value = [*row.cells, "1", "1"][:3]
        if len(row.cells) < 2:
            raise source.error("give a row and a column", row.line)
        if cell_value(value) != 0:
            draft.link(a, b, one_way="general" in banner, declared=True, line=row.line)
    return draft


def write(outline: Outline) -> Iterator[str]:
    topology = outline.topology
    require_matrix_size(topology.name, topology.nodes)
    for node in range(topology.nodes):
        row = ["0"] * topology.nodes
        for neighbor in topology.neighbors(node):
            row[neighbor] = "1"
        yield " ".join(row)
