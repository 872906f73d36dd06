"""Reads a user's traffic: a square matrix, or rows of source, destination and weight."""

import codecs
import csv
import math
import re
import shlex
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError
from hoplab.topo.topology import Topology

SOURCE_NAMES = {"source", "src", "from"}
DESTINATION_NAMES = {"destination", "dest", "dst", "to", "target"}
WEIGHT_NAMES = {"weight", "rate", "load", "demand", "traffic", "value", "share"}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_traffic_file(path: Path, topology: Topology) -> NDArray[np.float64]:
    """The weights in the file, by source and destination. Repeated pairs add up."""
    rows = _rows(path)
    try:
        _require_one_decimal_mark(rows)
        for index, row in enumerate(rows):
            if columns := _named_columns(row.cells):
                flows = [flow for flow in rows[index + 1 :] if flow.cells != row.cells]
                return _from_flows(flows, columns, len(row.cells), topology)
        return _from_unnamed(rows, topology)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _rows(path: Path) -> list[_Row]:
    """The cells of each line, less comments, empty lines and empty columns."""
    lines = [line.strip(" ") for line in read_text(path, "traffic file").splitlines()]
    kept = {n: line for n, line in enumerate(lines, 1) if not re.match(r"#|```|sep=.$|\s*$", line)}
    separator = max("\t;|,", key=lambda mark: sum(mark in line for line in kept.values()))
    if 2 * sum(separator in line for line in kept.values()) < len(kept):
        separator = " "
    rows = []
    for number, line in kept.items():
        try:
            reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
            cells = shlex.split(line, comments=True) if separator == " " else next(reader)
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}: line {number}: {error}") from None
        if any(cells := [cell.strip() for cell in cells]):
            rows.append(_Row(number, cells))
    used = {column for row in rows for column, cell in enumerate(row.cells) if cell}
    return [_Row(n, [cell for i, cell in enumerate(cells) if i in used]) for n, cells in rows]


def read_text(path: Path, kind: str) -> str:
    """A user's text file, in whatever encoding an editor or a spreadsheet saved it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file: save the {kind} as CSV")
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").rstrip("\x1a")


def _require_one_decimal_mark(rows: list[_Row]) -> None:
    """Beside 0,5 the number 1.200 may mean a thousand and two hundred."""
    cells = [(row.line, cell) for row in rows for cell in row.cells]
    if any(re.fullmatch(r"\d+,\d+", cell) for _, cell in cells):
        for line, cell in cells:
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
                raise InputError(
                    f"line {line}: '{cell}' is ambiguous in a file with decimal commas: "
                    "leave out the thousands separators, and use one decimal mark"
                )


def _named_columns(header: list[str]) -> list[int]:
    """The columns of source, destination and, if there is one, weight; empty if no header."""
    words = [set(re.findall("[a-z]+", cell.lower())) for cell in header]
    source, destination, weight = (
        [column for column, found in enumerate(words) if found & names][:1]
        for names in (SOURCE_NAMES, DESTINATION_NAMES, WEIGHT_NAMES)
    )
    if not source or not destination or source == destination:
        return []
    others = [column for column in range(len(header)) if [column] not in (source, destination)]
    if not weight and len(others) > 1:
        raise InputError("no column is called 'weight': name the one that holds the traffic")
    return source + destination + (weight or others)


def _from_unnamed(rows: list[_Row], topology: Topology) -> NDArray[np.float64]:
    """Tells a matrix from a list of flows by its shape, after any title."""
    hosts = topology.endpoints
    while rows and sum(map(bool, rows[0].cells)) < 2:
        rows = rows[1:]
    if len(rows) == hosts + 1 and len(rows[-1].cells) == hosts + 1 and _is_header(rows[0]):
        return _from_labelled_matrix(rows, topology)
    if rows and not any(map(NUMBER.fullmatch, rows[0].cells)) and len(rows[0].cells) > 2:
        rows = rows[1:]
    width = len(rows[0].cells) if rows else 0
    if width == hosts and len(rows) == hosts + 1 and rows[0].cells == [*map(str, range(hosts))]:
        rows = rows[1:]
    if width == len(rows) == hosts:
        return np.array([_weights(row, 0, hosts) for row in rows])
    if width in (2, 3):
        return _from_flows(rows, list(range(width)), width, topology)
    raise InputError(
        f"found {len(rows)} rows of {width} values: {topology.name} needs {hosts} rows of "
        f"{hosts} weights, or rows of source,destination,weight"
    )


def _is_header(row: _Row) -> bool:
    return not NUMBER.fullmatch(row.cells[0]) or row.cells == [*map(str, range(len(row.cells)))]


def _from_labelled_matrix(rows: list[_Row], topology: Topology) -> NDArray[np.float64]:
    header, *body = rows
    hosts = topology.endpoints
    destinations = [_host(header, name, topology) for name in header.cells[-hosts:]]
    sources = [_host(row, row.cells[0], topology) for row in body]
    if len(set(sources)) < hosts or len(set(destinations)) < hosts:
        raise InputError(f"the rows and the columns must each name all {hosts} hosts once")
    matrix = np.zeros((hosts, hosts))
    matrix[np.ix_(sources, destinations)] = [_weights(row, 1, hosts) for row in body]
    return matrix


def _from_flows(
    rows: list[_Row], columns: list[int], width: int, topology: Topology
) -> NDArray[np.float64]:
    matrix = np.zeros((topology.endpoints, topology.endpoints))
    for row in rows:
        _require_width(row, width)
        source, destination, *weight = (row.cells[column] for column in columns)
        pair = _host(row, source, topology), _host(row, destination, topology)
        matrix[pair] += _weight(row, weight[0]) if weight else 1
    return matrix


def _require_width(row: _Row, width: int) -> None:
    if len(row.cells) != width:
        raise InputError(f"line {row.line} has {len(row.cells)} values, and should have {width}")


def _weights(row: _Row, first: int, count: int) -> list[float]:
    _require_width(row, first + count)
    return [_weight(row, cell or "0") for cell in row.cells[first:]]


def _weight(row: _Row, cell: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(
            f"line {row.line}: '{cell}' may mean {cell.replace(',', '')} or "
            f"{cell.replace(',', '.')}: write one of those"
        )
    weight = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
    if not 0 <= weight < math.inf:
        raise InputError(f"line {row.line}: '{cell[:40]}' is no weight: give a number, 0 or more")
    return weight


def _host(row: _Row, name: str, topology: Topology) -> int:
    try:
        return topology.endpoint(re.sub(r"^(\d+)\.0+$", r"\1", name))
    except InputError as error:
        raise InputError(f"line {row.line}: {error}") from None
