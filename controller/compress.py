"""Compresses a switch's entry per destination into a few masked matches.

For one order of the address bits, the ORTC algorithm (Draves, King, Venkatachary and Zill, 1999)
gives the fewest longest-prefix rules. OpenFlow's masks need not be prefixes, so several orders
are tried, and each row takes its best: lowest bit first turns a hypercube into a rule a dimension.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.topology import Ints

ANY = -1  # the label of an address that no packet can have
SAMPLE_ROWS = 32
CELLS_AT_ONCE = 1 << 20

Order: TypeAlias = tuple[int, ...]  # address bits, the one nearest the trie's root first
LabelSets: TypeAlias = NDArray[Any]  # a bit per label


class Masked(NamedTuple):
    """Gives `label` to the addresses that equal `value` but for the bits of `wildcards`.

    Of the entries that match an address, the one that fixes most bits, its `depth`, wins.
    """

    value: int
    wildcards: int
    depth: int
    label: int


def compress(labels: Ints, columns: Ints | None = None) -> Iterator[list[Masked]]:
    """For each row of `labels[row, address]`, entries that give every address its label.

    The number of addresses is a power of two. With `columns`, they are `labels[:, columns]`.
    """
    rows = len(labels)
    if not rows:
        return
    columns = np.arange(labels.shape[1]) if columns is None else columns
    orders = _promising_orders(labels[:: -(-rows // SAMPLE_ROWS) | 1], columns)
    step = max(1, CELLS_AT_ONCE // len(columns))
    for start in range(0, rows, step):
        yield from _compress_block(labels[start : start + step], columns, orders)


def _compress_block(labels: Ints, columns: Ints, orders: list[Order]) -> list[list[Masked]]:
    sets, names = _label_sets(labels, columns)
    best = np.zeros(len(labels), dtype=np.int64)
    if len(orders) > 1:
        best = np.argmin([_count(sets, order) for order in orders], axis=0)
    best[[not own for own in names]] = -1
    entries: list[list[Masked]] = [[] for _ in labels]
    for index, order in enumerate(orders):
        rows = np.flatnonzero(best == index)
        for i, value, wildcards, depth, chosen in _select(sets.take(rows, axis=1), order):
            label = names[rows[i]][chosen.bit_length() - 1]
            entries[rows[i]].append(Masked(value, wildcards, depth, label))
    return entries


def _promising_orders(sample: Ints, columns: Ints) -> list[Order]:
    """Few orders, among which every row of the sample finds its best."""
    sets, _ = _label_sets(sample, columns)
    orders = _orders(len(columns).bit_length() - 1)
    counts = np.array([_count(sets, order) for order in orders])
    suits = counts == counts.min(axis=0)
    chosen = []
    while suits.size:
        index = int(suits.sum(axis=1).argmax())
        chosen.append(orders[index])
        suits = suits[:, ~suits[index]]
    return chosen


@cache
def _orders(bits: int) -> list[Order]:
    """The address cut into two fields, either one first, each read from either end."""
    orders = []
    for cut in range(bits + 1):
        low, high = tuple(range(cut)), tuple(range(cut, bits))
        for a in high[::-1], high:
            for b in low[::-1], low:
                orders += [a + b, b + a]
    return list(dict.fromkeys(orders))


@cache
def _leaf_addresses(order: Order) -> Ints:
    """The address at each leaf of the trie, from left to right."""
    addresses = np.zeros(1, dtype=np.int64)
    for bit in order:
        addresses = (addresses[:, None] | [0, 1 << bit]).ravel()
    return addresses


def _label_sets(labels: Ints, columns: Ints) -> tuple[LabelSets, list[list[int]]]:
    """`[address, row]`: the labels that will do, as bits; and for each row, the bits' labels."""
    kinds = int(labels.max()) + 2  # the last of a row's kinds stands for ANY
    used = np.zeros(labels.shape[1], dtype=bool)
    used[columns] = True
    places = labels.T + np.arange(len(labels)) * kinds  # ANY lands on the last of the row before
    present = np.zeros((len(labels), kinds), dtype=bool)
    present.ravel()[places[used]] = True
    present[:, -1] = False
    ranks = (present.cumsum(axis=1) - 1).clip(0)
    everything = (1 << int(ranks.max()) + 1) - 1
    dtype = np.min_scalar_type(everything)  # Python's integers, beyond 64 labels
    bits = np.ones(1, dtype=dtype) << ranks.astype(dtype)
    bits[:, -1] = everything
    return bits.take(places).take(columns, axis=0), [row.nonzero()[0].tolist() for row in present]


def _merge(sets: LabelSets) -> tuple[LabelSets, NDArray[np.bool_]]:
    """The best labels one level up the trie, and where two siblings have none in common."""
    left, right = sets[0::2], sets[1::2]
    common = left & right
    differ = common == 0
    return common | (left | right) * differ, differ


def _count(sets: LabelSets, order: Order) -> Ints:
    """How many entries each row needs."""
    sets = sets.take(_leaf_addresses(order), axis=0)
    count = np.ones(sets.shape[1], dtype=np.int64)
    for _ in order:
        sets, differ = _merge(sets)
        count += differ.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(differ)))
    return count


def _select(sets: LabelSets, order: Order) -> list[tuple[int, int, int, int, int]]:
    """(row, value, wildcards, depth, label's bit) wherever the inherited label will not do."""
    addresses = _leaf_addresses(order)
    levels = [sets.take(addresses, axis=0)]
    for _ in order:
        levels.append(_merge(levels[-1])[0])
    found = []
    inherited = np.zeros_like(levels[-1])
    for depth, level in enumerate(reversed(levels)):
        place, row = np.divmod(np.flatnonzero(level & inherited == 0), level.shape[1])
        wanted = level[place, row]
        inherited[place, row] = chosen = wanted & (~wanted + 1)
        values = addresses[place << (len(order) - depth)]
        wildcards = sum(1 << bit for bit in order[depth:])
        columns = zip(row.tolist(), values.tolist(), chosen.tolist(), strict=True)
        found += [(i, value, wildcards, depth, bit) for i, value, bit in columns]
        inherited = inherited.repeat(2, axis=0)
    return found
