"""A user's function as a routing."""

import random
import reprlib
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from inspect import signature
from numbers import Integral
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.usercode import describe_error, load_function, running
from hoplab.common.values import Choice
from hoplab.topo.forwarding.function import MAX_TAG, RUNS_AWAY, Hops, Mode, RoutingFunction
from hoplab.topo.topology import Ints, Topology

Hop: TypeAlias = int | tuple[int, int]
RouteFunction: TypeAlias = Callable[[Topology, int, int, int], Hop | list[Any]]
MODES: dict[str, Mode] = {
    "first": "first",
    "random": "random",
    "hash": "hashed",
    "credits": "adaptive",
}
MAX_FIRST_TAGS = 64
MAX_CLASSES = 64
WATCHED_TAG = 16  # from here on, a rising tag may be counting the hops of a loop
MAX_VISITS = 16
_TAG = itemgetter(1)


class _Mistake(Exception):
    """What the function did wrong, as the end of a sentence about it."""


class _Generators:
    """A seeded `state` for the global generators of `random` and NumPy, apart from the caller's."""

    def __init__(self, seed: int) -> None:
        self.state = _as_state(random.Random(seed), np.random.RandomState(seed))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        callers = _as_state(random, np.random)
        _restore(self.state)
        try:
            yield
        finally:
            self.state = _as_state(random, np.random)
            _restore(callers)


def _as_state(python: Any, numpy: Any) -> tuple[Any, Any]:
    kind, keys, *rest = numpy.get_state()
    return python.getstate(), (kind, keys.tolist(), *rest)


def _restore(state: tuple[Any, Any]) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])


class UserRouting(RoutingFunction):
    """Calls `route(topology, node, destination, tag)` packet by packet, and distrusts the answer.

    Where it raises or answers wrongly the packet has no hop, and `mistakes` says why. The
    function may have the attributes `vc_class`, `first_tags`, `selection` and `escape_classes`.
    A function that is given as `my.py:route` is loaded with the generators already seeded.
    """

    def __init__(
        self, topology: Topology, function: RouteFunction | str, name: str, seed: int
    ) -> None:
        super().__init__(topology)
        self._generators = _Generators(seed)
        if isinstance(function, str):
            with self._generators.in_use():
                function = load_function(function)
        self._loaded = self._generators.state
        self.function = function
        self.name = name
        self._file = getattr(getattr(function, "__code__", None), "co_filename", name)
        self._is_runaway: dict[tuple[int, int, int], bool] = {}
        self._neighbors = lru_cache(maxsize=1 << 16)(topology.neighbors)
        try:
            signature(function).bind(topology, 0, 0, 0)
        except (TypeError, ValueError):
            raise InputError(
                f"the routing '{name}' must take four arguments: (topology, node, destination, tag)"
            ) from None
        self._read_attributes()

    def _read_attributes(self) -> None:
        of, policy = f"of the routing '{self.name}'", getattr(self.function, "selection", None)
        if policy is not None:
            self.mode = MODES[
                Choice("selection policy", tuple(MODES)).read(f"selection {of}", policy)
            ]
        try:
            escape = getattr(self.function, "escape_classes", ())
            self.escape_classes = frozenset(_numbers(escape, MAX_CLASSES - 1))
        except _Mistake as mistake:
            raise InputError(f"escape_classes {of} {mistake}") from None
        if self.escape_classes and policy in ("random", "hash"):
            raise InputError(
                f"the routing '{self.name}' has escape hops, but under the selection '{policy}' a "
                "packet waits for one hop alone: choose 'credits' or 'first'"
            )

    @property
    def has_drawn(self) -> bool:
        return self._generators.state != self._loaded

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        states = zip(node.tolist(), destination.tolist(), tag.tolist(), strict=True)
        with running(self._file), self._generators.in_use():
            hops = _padded([self._hops(*state) for state in states], (-1, 0))
        if hops.shape[1] > 1 and self.mode == "single":
            self.mode = "adaptive"
        return Hops(hops[..., 0], hops[..., 1])

    def first_tag(self, source: Ints, destination: Ints) -> Ints:
        return self.first_tags(source, destination)[:, 0]

    def first_tags(self, source: Ints, destination: Ints) -> Ints:
        given = getattr(self.function, "first_tags", 0)
        if not callable(given) or not len(source):
            return np.tile(self._first_tags(0 if callable(given) else given), (len(source), 1))
        pairs = zip(source.tolist(), destination.tolist(), strict=True)
        with running(self._file), self._generators.in_use():
            return _padded([self._first_tags(given, a, b) if a != b else [0] for a, b in pairs], -1)

    def _first_tags(self, given: Any, *pair: int) -> list[int]:
        try:
            tags = _numbers(self._call(given, self.topology, *pair) if pair else given, MAX_TAG)
            if not 1 <= len(tags) <= MAX_FIRST_TAGS:
                raise _Mistake(f"gives {len(tags):,} tags: give from 1 to {MAX_FIRST_TAGS}")
        except _Mistake as mistake:
            where = ", from {} to {},".format(*pair) if pair else ""
            raise InputError(f"first_tags of the routing '{self.name}'{where} {mistake}") from None
        return tags

    def vc_class(self, tag: int) -> int:
        try:
            found = self._call(getattr(self.function, "vc_class", lambda tag: 0), tag)
            if not isinstance(found, Integral) or not 0 <= int(found) < MAX_CLASSES:
                raise _Mistake(f"returns {reprlib.repr(found)}, outside 0..{MAX_CLASSES - 1}")
        except _Mistake as mistake:
            raise InputError(f"vc_class({tag}) of the routing '{self.name}' {mistake}") from None
        return int(found)

    def _hops(self, node: int, destination: int, tag: int) -> list[tuple[int, int]]:
        try:
            hops = self._ask(node, destination, tag)
            rises = max(hops, key=_TAG)[1] > max(tag, WATCHED_TAG)
            if rises and self._runs_away(node, destination, tag):
                raise _Mistake(RUNS_AWAY)
        except _Mistake as mistake:
            self.mistakes.setdefault((node, destination), sys.intern(str(mistake)))
            return [(-1, 0)]
        return hops

    def _runs_away(self, node: int, destination: int, tag: int) -> bool:
        """Whether the packet keeps coming back with new tags. Each would add a layer of table."""
        visits: Counter[int] = Counter()
        states: set[tuple[int, int, int]] = set()
        runs_away = False
        with suppress(_Mistake):  # reported when the table reaches that state
            while node != destination and not runs_away:
                state = node, destination, tag
                if state in states or state in self._is_runaway:
                    runs_away = self._is_runaway.get(state, False)
                    break
                states.add(state)
                visits[node] += 1
                runs_away = visits[node] > MAX_VISITS
                node, tag = max(self._ask(*state), key=_TAG)
        self._is_runaway.update(dict.fromkeys(states, runs_away))
        return runs_away

    def _ask(self, node: int, destination: int, tag: int) -> list[tuple[int, int]]:
        answer = self._call(self.function, self.topology, node, destination, tag)
        if not isinstance(answer, list):
            return [self._checked(answer, node, tag)]
        if not answer:
            raise _Mistake("returns an empty list: offer at least one hop")
        return list(dict.fromkeys(self._checked(hop, node, tag) for hop in answer))

    def _call(self, function: Callable[..., object], *arguments: object) -> object:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise _Mistake(f"raises {describe_error(error, self._file)}") from None

    def _checked(self, answer: Any, node: int, tag: int) -> tuple[int, int]:
        hop = answer if isinstance(answer, tuple) else (answer, tag)
        if len(hop) != 2 or isinstance(hop[0], bool) or not all(map(_is_integer, hop)):
            raise _Mistake(
                f"returns {reprlib.repr(answer)}: return the next node, or (next node, new tag), "
                "or a list of those"
            )
        there, new_tag = map(int, hop)
        if there not in self._neighbors(node):
            linked = reprlib.repr(list(self._neighbors(node)))
            raise _Mistake(f"returns {there}, which is not a neighbour: choose from {linked}")
        if not 0 <= new_tag <= MAX_TAG:
            hint = "; if the tag counts hops, the packet loops" if new_tag == tag + 1 else ""
            raise _Mistake(f"returns the tag {new_tag}, outside 0..{MAX_TAG}{hint}")
        return there, new_tag


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer | np.bool_)


def _numbers(given: Any, most: int) -> list[int]:
    """A whole number from 0 to `most`, or a collection of them, as a list."""
    several = isinstance(given, Collection) and not isinstance(given, str)
    values = list(given) if several else [given]
    if not all(_is_integer(value) and 0 <= value <= most for value in values):
        raise _Mistake(f"gives {reprlib.repr(given)}: give a list of numbers from 0 to {most}")
    return list(map(int, values))


def _padded(rows: Sequence[list[Any]], padding: object) -> Ints:
    width = max(map(len, rows))
    return np.array([row + [padding] * (width - len(row)) for row in rows], dtype=np.int64)
