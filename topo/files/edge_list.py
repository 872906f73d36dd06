"""Edge lists and CSV: a link to a row. Also adjacency lists: a node and its neighbours."""

import re
from ast import literal_eval
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from hoplab.common.rows import (
    NUMBER,
    Columns,
    Row,
    named_columns,
    plain_integer,
    require_one_decimal_mark,
)
from hoplab.common.values import Quantity
from hoplab.common.wording import count_of
from hoplab.topo.files import matrix
from hoplab.topo.files.attributes import QUANTITIES, is_property
from hoplab.topo.files.draft import Draft, some
from hoplab.topo.files.headers import find_links
from hoplab.topo.files.outline import LINK_ATTRIBUTES, Outline
from hoplab.topo.files.row_checks import require_links, require_names
from hoplab.topo.files.source import GraphFile

_WEIGHT = re.compile(r"(?i)column \d+|weight|cost|distance|metric|length|value")


def read(source: GraphFile) -> Draft:
    """A list of links, a matrix or an adjacency list, whichever the rows can only be."""
    if re.search(r"(?im)^\*vertices", source.text[:1000]):
        raise source.unknown_format("it is a Pajek file")
    rows = source.rows()
    if table := named_columns(rows):
        return _draft(source, table)
    if source.ends:
        return read_edges(source)
    if square := matrix.find_square(rows, certain=False):
        return matrix.draft_of(source, square)
    if _has_heads(rows):
        return read_adjacency_list(source)
    require_names(source, rows)
    if _could_be_matrix(rows):
        raise matrix.not_square(source, rows)
    table = find_links(source, rows)
    if table.header is None and _could_be_adjacency_list(table.rows):
        lists, links = (source.with_option(f"format={kind}") for kind in ("adjlist", "edges"))
        raise source.error(
            f"a row could be a node and its neighbours, or a link and its weights: write {lists} "
            f"or {links}"
        )
    return _draft(source, table)


def read_edges(source: GraphFile) -> Draft:
    rows = source.rows()
    return _draft(source, named_columns(rows) or find_links(source, rows))


def read_adjacency_list(source: GraphFile) -> Draft:
    draft = Draft(source.path)
    lists = [[name.rstrip(":,") for name in row.cells if name] for row in source.rows()]
    for node, *_ in lists:
        draft.node(node)
    for node, *others in lists:
        for far in others:
            draft.link(node, far)
    draft.pair_if_mirrored()
    _note_look_alikes(draft)
    return draft


def _has_heads(rows: Sequence[Row]) -> bool:
    """Whether rows are as `0: 1 2`. Settings such as `name: ring` share no names."""
    if not all(row.cells[0].endswith(":") for row in rows):
        return False
    heads = {row.cells[0][:-1] for row in rows}
    others = {name.rstrip(",") for row in rows for name in row.cells[1:]}
    return all(map(str.isdecimal, heads | others)) or 2 * len(heads & others) >= len(heads) - 1 > 0


def _could_be_matrix(rows: Sequence[Row]) -> bool:
    """As links, these rows would only lead to 0 and 1 again and again."""
    body = [row.cells for row in rows[1:] if len(row.cells) > 2]
    if len(body) < 2:
        return False
    columns = (0, 1, 2) if len(body[0]) == 3 else (1, 2)
    bits = [cells[column] in ("0", "1") for cells in body for column in columns]
    return sum(bits) >= (len(bits) if len(body[0]) == 3 else 0.8 * len(bits))


def _could_be_adjacency_list(rows: Sequence[Row]) -> bool:
    widths = {len(row.cells) for row in rows}
    heads = {row.cells[0] for row in rows}
    if max(widths) < 3 or len(heads) < len(rows):
        return False
    if any(len(set(row.cells)) < len(row.cells) for row in rows):
        return False
    arcs = {(row.cells[0], far) for row in rows for far in row.cells[1:]}
    if len(widths) == 1:
        return all((b, a) in arcs for a, b in arcs)
    names = heads | {row.cells[1] for row in rows if len(row.cells) > 1}
    return any(far in names for row in rows for far in row.cells[2:])


def _draft(source: GraphFile, table: Columns) -> Draft:
    if source.ends:
        first, second = (int(column) - 1 for column in source.ends.split("-"))
        table = table._replace(ends=(first, second))
    header = table.header.cells if table.header else None
    rows = [row for row in table.rows if row.cells != header]  # it is repeated after page breaks
    ends = _whole_numbers([[*row.cells, *[""] * max(table.ends)] for row in rows], table.ends)
    require_links(source, table._replace(rows=rows), ends)
    draft = Draft(source.path)
    for name in dict.fromkeys(name for pair in ends for name in pair if name):
        draft.node(name)
    names = _column_names(table, rows)
    properties = [column for column, name in names.items() if is_property(name)]
    if properties:
        require_one_decimal_mark(source.path, rows, properties)
    absent = _absent_lines(source, rows, ends, names, len(draft.nodes))
    for row, (a, b) in zip(rows, ends, strict=True):
        if b and row.line not in absent:
            cells = {name: row.cells[at] for at, name in names.items() if at < len(row.cells)}
            if cells:
                cells["node1"] = a
            draft.link(a, b, (cells | _dictionary(row)) or None, line=row.line)
    draft.pair_if_mirrored()
    _note_look_alikes(draft)
    if table.titles:
        skipped = count_of(len(table.titles), "title row")
        draft.notes.append(f"{skipped} skipped ('{table.titles[0]}')")
    return draft


def _absent_lines(
    source: GraphFile,
    rows: Sequence[Row],
    ends: Sequence[tuple[str, str]],
    names: dict[int, str],
    nodes: int,
) -> set[int]:
    """The lines whose one weight stands for "no link"."""
    weights = [column for column, name in names.items() if _WEIGHT.fullmatch(name)]
    links = [
        matrix.Weighted(a, b, weight, row.line)
        for row, (a, b) in zip(rows, ends, strict=True)
        if len(weights) == 1 and b and row.cells[weights[0] :]
        if (weight := matrix.cell_value(row.cells[weights[0]])) is not None
    ]
    kept = matrix.without_stand_ins(source, links, nodes)
    return {link.line for link in links} - {link.line for link in kept}


def _note_look_alikes(draft: Draft) -> None:
    """A table declares no nodes, so a slip of the hand makes a new one."""
    spellings = defaultdict(list)
    for key in draft.nodes:
        spellings[
            normalize("NFKC", key).casefold().replace(" ", "").lstrip("0").rstrip(".")
        ].append(key)
    if alike := [keys for keys in spellings.values() if len(keys) > 1]:
        more = f", as are {count_of(len(alike) - 1, 'more such group')}" if alike[1:] else ""
        draft.notes.append(f"{some(alike[0])} are spelt almost alike but are different nodes{more}")


def _column_names(table: Columns, rows: Sequence[Row]) -> dict[int, str]:
    """The name of each column beside the ends. Without a header, a unit may tell it."""
    header = table.header.cells if table.header else []
    columns: dict[str, int] = {}
    for column in range(max(len(row.cells) for row in rows)):
        if column not in table.ends:
            cells = {row.cells[column] for row in rows if column < len(row.cells)}
            told = (name for name, kind in QUANTITIES.items() if _all_with_unit(cells, kind))
            name = "".join(header[column : column + 1]) or next(told, "")
            columns[name if name and name not in columns else f"column {column + 1}"] = column
    return {column: name for name, column in columns.items()}


def _all_with_unit(cells: set[str], kind: Quantity) -> bool:
    readable = all(kind.convert(cell) is not None for cell in cells if cell)
    return readable and not all(NUMBER.fullmatch(cell) for cell in cells if cell)


def _dictionary(row: Row) -> dict[str, object]:
    """The attributes with which NetworkX ends a line."""
    try:
        return dict(literal_eval(row.dictionary)) if row.dictionary[2:] else {}
    except (ValueError, TypeError, SyntaxError, MemoryError):
        return {"the attributes in braces": row.dictionary}


def _whole_numbers(rows: Sequence[list[str]], columns: tuple[int, int]) -> list[tuple[str, str]]:
    """The two ends of each row, with the `3.0` of spreadsheets and NumPy written as `3`."""
    ends = [(row[columns[0]], row[columns[1]]) for row in rows]
    reals = {name for pair in ends for name in pair if "." in name or "+" in name}
    whole = {name: plain_integer(name) for name in reals}
    if not reals or not all(map(str.isdecimal, whole.values())):
        return ends
    return [(whole.get(a, a), whole.get(b, b)) for a, b in ends]


def write_edges(outline: Outline) -> Iterator[str]:
    """An isolated node is a row of its own, after the links."""
    topology = outline.topology
    yield from (f"{a} {b}" for a, b in topology.links)
    yield from (str(node) for node in range(topology.nodes) if not topology.neighbors(node))


def write_csv(outline: Outline, separator: str = ",") -> Iterator[str]:
    """As `write_edges`, with a header, and a column for each property that a link has."""
    used = {name for _, _, values in outline.switch_links for name in values}
    names = [name for name, _ in LINK_ATTRIBUTES.values() if name in used]
    yield separator.join(["source", "target", *names])
    for a, b, values in outline.switch_links:
        yield separator.join(_cell(cell) for cell in [a, b, *(values.get(n, "") for n in names)])
    yield from islice(write_edges(outline), len(outline.switch_links), None)


def write_tsv(outline: Outline) -> Iterator[str]:
    return write_csv(outline, "\t")


def _cell(value: object) -> str:
    """Text stays text in a spreadsheet, which takes a leading `=` for a formula."""
    if not isinstance(value, str) or re.fullmatch(r"(\w[\w.-]*)?", value):
        return str(value)
    return '" ' + value.replace('"', '""') + '"'
