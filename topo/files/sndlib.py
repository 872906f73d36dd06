"""SNDlib's native format: sections of nodes, links and demands, with a record to a line."""

import re
from collections import defaultdict
from collections.abc import Iterator

from hoplab.common.rows import NUMBER, Row, content_lines
from hoplab.common.text import file_error
from hoplab.topo.files.draft import Draft
from hoplab.topo.files.source import GraphFile

_EXAMPLES = {
    "NODES": "Gdansk ( 18.6 54.2 )",
    "LINKS": "L1 ( Gdansk Warsaw ) 155 0 0 0 ( )",
    "DEMANDS": "D1 ( Gdansk Warsaw ) 1 195 UNLIMITED",
}
_PAIR = r"\S+ \( (\S+) (\S+) \)"
_RECORDS = {
    "NODES": re.compile(r"(\S+)(?: \( (\S+) (\S+) \))?"),
    "LINKS": re.compile(rf"{_PAIR} ({NUMBER.pattern})( .*)?"),
    "DEMANDS": re.compile(rf"{_PAIR} \S+ (\S+) \S+"),
}


def read(source: GraphFile) -> Draft:
    """A link's rate is its pre-installed capacity. Its modules are only on offer."""
    draft, records = Draft(source.path), _records(source.text, source.path)
    for row in records["NODES"]:
        name, x, y = row.cells
        draft.declare(name, {"longitude": x, "latitude": y}, row.line)
    for row in records["LINKS"]:
        a, b, capacity, rest = row.cells
        installed = capacity if re.search("[1-9]", capacity) else None
        attributes = {"capacity_mbps": installed, "costs and modules on offer": rest}
        draft.link(a, b, attributes, declared=True, line=row.line)
        if installed:
            draft.notes[:] = ["installed capacities are read in Mbit/s"]
    if not draft.links:
        raise source.error("it holds no links: if it holds demands, give it as the traffic pattern")
    draft.pair_if_mirrored()
    return draft


def demands(text: str, path: str) -> list[Row]:
    """The source, the destination and the value of each demand."""
    if rows := _records(text, path)["DEMANDS"]:
        return rows
    raise file_error(path, "it holds no demands")


def _records(text: str, path: str) -> dict[str, list[Row]]:
    records: dict[str, list[Row]] = defaultdict(list)
    for section, number, line in _lines(text, path):
        if section in _RECORDS:
            if not (found := _RECORDS[section].fullmatch(line)):
                problem = f"cannot read '{line[:40]}': write as in '{_EXAMPLES[section]}'"
                raise file_error(path, problem, number)
            cells = list(found.groups(""))
            records[section].append(Row(number, cells, len(cells)))
    return records


def _lines(text: str, path: str) -> Iterator[tuple[str, int, str]]:
    """Each line within a section, with one space round each bracket."""
    section, depth = "", 0
    for number, raw, _ in content_lines(text):
        line = " ".join(re.findall(r"[()]|[^\s()]+", raw))
        if depth == 0 and (start := re.fullmatch(r"([A-Z_]+) \(( \))?", line)):
            section = start[1]
        elif depth == 0 and not line.startswith("?"):
            raise file_error(path, f"'{line[:40]}' is in no section, such as 'NODES ('", number)
        elif depth and line != ")":
            yield section, number, line
        depth += line.count("(") - line.count(")")
    if depth:
        raise file_error(path, f"it ends within {section}: is it cut short?")
