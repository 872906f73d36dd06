"""Lists of lists of integers, as two arrays."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from hoplab.topo.topology import Ints


class Ragged(NamedTuple):
    """Row `i` is `items[first[i]:first[i + 1]]`."""

    first: Ints
    items: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls.cut(np.fromiter(chain.from_iterable(rows), np.int32), lengths)

    @classmethod
    def cut(cls, items: Ints, lengths: Ints) -> Self:
        """`items`, cut into rows of these lengths."""
        return cls(np.append(0, lengths.cumsum()), items.astype(np.int32, copy=False))

    @classmethod
    def padded(cls, rows: Ints) -> Self:
        """The rows of a matrix, without the entries that are -1."""
        return cls.cut(rows[rows >= 0], (rows >= 0).sum(axis=1))

    @classmethod
    def grouped(cls, items: Ints, row_of: Ints, rows: int) -> Self:
        """Each item in the row that `row_of` gives for it, in their order."""
        return cls.cut(items[row_of.argsort(kind="stable")], np.bincount(row_of, minlength=rows))

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> Self:
        """The rows of all the parts."""
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.cut(np.concatenate([part.items for part in parts]), lengths)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.first)

    @property
    def row_of(self) -> Ints:
        """For each item, its row."""
        return np.repeat(np.arange(len(self.first) - 1, dtype=np.int32), self.lengths)

    @property
    def lasts(self) -> Ints:
        """The last item of each row. No row may be empty."""
        return self.items.take(self.first[1:] - 1)

    def row(self, index: int) -> tuple[int, ...]:
        return tuple(self.items[self.first[index] : self.first[index + 1]].tolist())

    def take(self, rows: Ints) -> Self:
        """These rows, in this order."""
        lengths = self.lengths[rows]
        shift = np.repeat(self.first[rows] - lengths.cumsum() + lengths, lengths)
        return self.cut(self.items[shift + np.arange(len(shift))], lengths)

    def mirrored(self) -> Self:
        """Each row backwards."""
        mirror = np.repeat(self.first[:-1] + self.first[1:] - 1, self.lengths)
        return self._replace(items=self.items[mirror - np.arange(len(self.items))])
