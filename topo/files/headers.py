"""Where the links of a table begin, if no header says so."""

import re
from collections import Counter
from collections.abc import Sequence

from hoplab.common.errors import InputError
from hoplab.common.rows import MAX_LEADING_ROWS, NUMBER, Columns, Row
from hoplab.topo.files.source import GraphFile


def find_links(source: GraphFile, rows: Sequence[Row]) -> Columns:
    """The table without the leading rows that cannot be links. Doubtful rows are refused."""
    if source.skip is not None or len(rows) == 1:
        return Columns(rows)
    uses = Counter(name for row in rows for name in set(row.cells[:2]))
    leading = rows[: min(MAX_LEADING_ROWS, len(rows) - 1)]
    start = next(
        (i for i, row in enumerate(leading) if not _is_title(source, row, rows[i + 1 :], uses)),
        len(leading),
    )
    if _could_be_counts(rows[start], rows[start + 1 :]):
        raise _doubt(source, rows[start], "the numbers of nodes and links")
    above = rows[start - 1] if start else None
    if above and len(above.cells) == len(rows[start].cells):
        return Columns(rows[start:], header=above, titles=rows[: start - 1])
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


def _could_be_counts(row: Row, below: Sequence[Row]) -> bool:
    if len(row.cells) != 2 or row.cells[1] != str(len(below)) or len(below) < 2:
        return False
    return row.cells[0] == str(len({name for other in below for name in other.cells[:2]}))


def _doubt(source: GraphFile, row: Row, other: str) -> InputError:
    leave, keep = (source.with_option(f"skip={line}") for line in (row.line, row.line - 1))
    return source.error(
        f"'{row}' could be a link or {other}: write {leave} to leave it out, or {keep} to keep it",
        row.line,
    )
