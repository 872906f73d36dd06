"""Where the links of a table begin, if no header says so."""

import re
from collections import Counter
from collections.abc import Sequence

from hoplab.common.errors import InputError
from hoplab.common.rows import MAX_LEADING_ROWS, NUMBER, Columns, Row
from hoplab.topo.files.source import GraphFile

_END_NAME = re.compile("(node|vertex|end|endpoint|device|site|router|switch)(id|name)?[12abij]?")


def find_links(source: GraphFile, rows: Sequence[Row]) -> Columns:
    """The table without the leading rows that cannot be links. Doubtful rows are refused."""
    if source.skip is not None:
        return Columns(rows)
    if len(rows) == 1:
        if _paired_columns(rows[0]):
            raise source.error(f"it holds no links below its header '{rows[0]}'", rows[0].line)
        return Columns(rows)
    uses = Counter(name for row in rows for name in set(row.cells[:2]))
    leading = rows[: min(MAX_LEADING_ROWS, len(rows) - 1)]
    start = next(
        (i for i, row in enumerate(leading) if not _is_title(source, row, rows[i + 1 :], uses)),
        len(leading),
    )
    _require_no_counts(source, rows[start], rows[start + 1 :])
    above = rows[start - 1] if start else None
    if above and len(above.cells) == len(rows[start].cells):
        return Columns(rows[start:], _paired_columns(above) or (0, 1), above, rows[: start - 1])
    return Columns(rows[start:], titles=rows[:start])


def _is_title(source: GraphFile, row: Row, below: Sequence[Row], uses: Counter[str]) -> bool:
    """A title or header has names that no other row uses, and a form that the links lack."""
    sample = below[len(below) // 4 :][:300]
    shapes = {_shape(name) for other in sample for name in other.cells[:2]}
    ends = row.cells[:2]
    strangers = [name for name in ends if uses[name] == 1]
    familiar = all(_shape(name) in shapes - {"word"} for name in strangers)
    if len(ends) == 1:
        counts = (len(below), len(uses) - len(strangers))
        return ends[0] in map(str, counts) or not familiar
    if len(strangers) < 2 and (familiar or shapes != {"9"}):
        return False
    if all(map(_has_weight, sample)) and len(row.cells) > 2 and not _has_weight(row):
        return True
    if familiar:
        return False
    if len(row.cells) not in {len(other.cells) for other in sample}:
        return True
    if len(strangers) < 2 or len(shapes) > 3 or any(_shape(name) in shapes for name in ends):
        raise _doubt(source, row, "a title")
    return True


def _has_weight(row: Row) -> bool:
    return len(row.cells) > 2 and NUMBER.fullmatch(row.cells[2]) is not None


def _shape(name: str) -> str:
    """What names of one kind share: `sw9` for sw1 and sw12, `9` for any number."""
    if NUMBER.fullmatch(name):
        return "9"
    if re.search("[0-9]", name):
        return re.sub("[0-9]+", "9", name)
    return "letter" if len(name) == 1 else "word"


def _paired_columns(header: Row) -> tuple[int, int] | None:
    """The two columns with names such as `node1` and `node2`, if there are just two."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header.cells]
    columns = [column for column, name in enumerate(names) if _END_NAME.fullmatch(name)]
    return (columns[0], columns[1]) if len(columns) == 2 else None


def _require_no_counts(source: GraphFile, row: Row, below: Sequence[Row]) -> None:
    """Refuse a first row that counts the nodes and the links below it."""
    if len(row.cells) < 2 or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in row.cells):
        return
    first, *others = map(int, row.cells)
    names = {name for other in below for name in other.cells[:2]}
    widths = {len(other.cells) for other in below if len(other.cells) > 1}
    counts_nodes = first == len(names) or (first > len(names) and row.cells[0] not in names)
    counts_links = len(below) in others or (len(below) / 2 in others and first == len(names))
    is_turned = first == len(below) and others == [len(names)] and row.cells[1] not in names
    if len(below) > 1 and ((counts_nodes and counts_links) or is_turned) and len(widths) == 1:
        raise _doubt(source, row, "the numbers of nodes and links")


def _doubt(source: GraphFile, row: Row, other: str) -> InputError:
    leave, keep = (source.with_option(f"skip={line}") for line in (row.line, row.line - 1))
    return source.error(
        f"'{row}' could be a link or {other}: write {leave} to leave it out, or {keep} to keep it",
        row.line,
    )
