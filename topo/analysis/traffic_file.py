"""Reads a user's traffic: a square matrix, or rows of source, destination and weight."""

import math
import re
from collections.abc import Sequence

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.rows import (
    NUMBER,
    Columns,
    Row,
    named_columns,
    plain_integer,
    read_rows,
    require_one_decimal_mark,
    without_empty_columns,
    without_thousands,
    words_of,
)
from hoplab.common.text import read_text
from hoplab.topo.analysis.pattern import Flows
from hoplab.topo.files import sndlib
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.topology import Topology

WEIGHT_NAMES = {"weight", "rate", "load", "demand", "traffic", "value", "share", "bw", "bandwidth"}


def read_traffic_file(path: str, topology: Topology) -> Flows:
    """The flows in the file. A pair may occur more than once."""
    text = read_text(path, "traffic file")
    is_sndlib = text.lstrip().startswith("?SNDlib")
    rows = sndlib.demands(text, path) if is_sndlib else without_empty_columns(read_rows(text, path))
    require_one_decimal_mark(path, rows)
    try:
        if is_sndlib:
            return _from_flows(Columns(rows), topology)
        if table := named_columns(rows):
            return _from_flows(table, topology)
        return _from_unnamed(rows, topology)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_unnamed(rows: Sequence[Row], topology: Topology) -> Flows:
    """Tells a matrix from a list of flows by its shape, after any title."""
    hosts = topology.endpoints
    while rows and sum(map(bool, rows[0].cells)) < 2:
        rows = rows[1:]
    if len(rows) == hosts + 1 and rows[-1].width == hosts + 1 and _is_header(rows[0]):
        return _from_labelled_matrix(rows, topology)
    if rows and not any(map(NUMBER.fullmatch, rows[0].cells)) and rows[0].width > 2:
        rows = rows[1:]
    width = rows[0].width if rows else 0
    if width == hosts and len(rows) == hosts + 1 and rows[0].cells == [*map(str, range(hosts))]:
        rows = rows[1:]
    if width == len(rows) == hosts:
        order = topology.hosts_by_number() if isinstance(topology, ImportedGraph) else range(hosts)
        return _from_matrix(order, order, [_weights(row, 0, hosts) for row in rows])
    if width in (2, 3):
        return _from_flows(Columns(rows), topology)
    raise InputError(
        f"found {len(rows)} rows of {width} values: {topology.name} needs {hosts} rows of "
        f"{hosts} weights, or rows of source,destination,weight"
    )


def _is_header(row: Row) -> bool:
    return not NUMBER.fullmatch(row.cells[0]) or row.cells == [*map(str, range(len(row.cells)))]


def _from_labelled_matrix(rows: Sequence[Row], topology: Topology) -> Flows:
    header, *body = rows
    hosts = topology.endpoints
    destinations = [_host(header, name, topology) for name in header.cells[-hosts:]]
    sources = [_host(row, row.cells[0], topology) for row in body]
    if len(set(sources)) < hosts or len(set(destinations)) < hosts:
        raise InputError(f"the rows and the columns must each name all {hosts} hosts once")
    return _from_matrix(sources, destinations, [_weights(row, 1, hosts) for row in body])


def _from_matrix(
    sources: Sequence[int], destinations: Sequence[int], weights: list[list[float]]
) -> Flows:
    row, column, weight = Flows.of_matrix(np.array(weights))
    return Flows(np.array(sources)[row], np.array(destinations)[column], weight)


def _from_flows(table: Columns, topology: Topology) -> Flows:
    first = table.header or table.rows[0]
    column = _weight_column(first, table.ends)
    pairs, weights = [], []
    for row in table.rows:
        cells = _cells(row, first.width)
        pairs.append([_host(row, cells[end], topology) for end in table.ends])
        weights.append(1 if column is None else _weight(row, cells[column]))
    sources, destinations = np.array(pairs, dtype=np.int32).reshape(-1, 2).T
    return Flows(sources, destinations, np.array(weights, dtype=float))


def _weight_column(first: Row, ends: tuple[int, int]) -> int | None:
    others = [column for column in range(first.width) if column not in ends]
    names = _cells(first, first.width)
    named = [column for column in others if WEIGHT_NAMES & set(words_of(names[column]))]
    if not named and len(others) > 1:
        raise InputError("no column is called 'weight': name the one that holds the traffic")
    return next(iter(named or others), None)


def _cells(row: Row, width: int) -> list[str]:
    if row.width != width:
        raise InputError(f"line {row.line} has {row.width} values, and should have {width}")
    return row.cells + [""] * (width - len(row.cells))


def _weights(row: Row, first: int, count: int) -> list[float]:
    return [_weight(row, cell or "0") for cell in _cells(row, first + count)[first:]]


def _weight(row: Row, cell: str) -> float:
    cell = without_thousands(cell)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(
            f"line {row.line}: '{cell}' may mean {cell.replace(',', '')} or "
            f"{cell.replace(',', '.')}: write one of those"
        )
    weight = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
    if not 0 <= weight < math.inf:
        raise InputError(f"line {row.line}: '{cell[:40]}' is no weight: give a number, 0 or more")
    return weight


def _host(row: Row, name: str, topology: Topology) -> int:
    try:
        return topology.endpoint(plain_integer(name))
    except InputError as error:
        raise InputError(f"line {row.line}: {error}") from None
