"""Axes: the values that an experiment gives for an option, and their combinations."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any, TypeAlias

from hoplab.common.errors import InputError
from hoplab.common.options import Configuration
from hoplab.common.values import Kind
from hoplab.report.measurements import LINE_SEPARATOR, Value

Axes: TypeAlias = dict[str, list[Any]]  # by keyword
Kinds: TypeAlias = dict[str, Kind[Any]]

MAX_POINTS = 100_000
DEFAULT = "default"  # among an axis's values, the option's own default


class Lines(Kind[str]):
    """A list of texts that is one value, as the settings of several links are."""


def declared(configuration: type[Configuration], without: Sequence[str] = ()) -> Kinds:
    """The kind of each option that can be written down: each that has a flag."""
    return {
        name: Lines() if each.kind.flag_type == list[str] else each.kind
        for name, each in configuration.options().items()
        if each.kind.flag_type and name not in without
    }


def read_axis(key: str, kind: Kind[Any], given: object) -> list[Any]:
    """The checked values of a key. One value stands for a list of one; None is the default."""
    values = listed(given)
    if isinstance(kind, Lines):
        lists = values if any(isinstance(value, list) for value in values) else [values]
        return [LINE_SEPARATOR.join(text(key, line) for line in listed(each)) for each in lists]
    if not values:
        raise InputError(f"{key} is empty: give at least one value")
    return [None if value == DEFAULT else _value(key, kind, value) for value in values]


def _value(key: str, kind: Kind[Any], given: object) -> object:
    """The value as the command line would pass it, so that `10` and `"10"` are one point."""
    given = text(key, given) if kind.flag_type is str else given
    accepted = kind.accept(key, given)
    return accepted if isinstance(accepted, bool | int | float | str) else given


def listed(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given]


def text(key: str, given: object) -> str:
    """A text of the file; a number may go without quotes."""
    if type(given) not in (str, int, float):
        raise InputError(f"{key} is {given!r:.80}: give text in quotes")
    return str(given)


def crossed(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Each combination of the axes' values."""
    require_few(prod(map(len, axes.values())))
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def require_few(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"it has over {MAX_POINTS:,} points: split it into several files")


def said(chosen: Mapping[str, Value], *configurations: type[Configuration]) -> dict[str, Any]:
    """A combination without what says nothing: defaults, empty lists, flags that stay off."""
    on = {n for kind in configurations for n, each in kind.options().items() if each.default}
    return {
        name: value
        for name, value in chosen.items()
        if value not in (None, "") and (value is not False or name in on)
    }
