"""The kinds of value that users give, each with its range: counts, names, rates, times."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

from hoplab.common.errors import InputError, unknown

Value = TypeVar("Value")

_QUANTITY = re.compile(r"\s*\+?((?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)\s*(.*?)\s*")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_BITS_PER_SECOND = {
    prefix + unit: scale
    for prefix, scale in _PREFIXES.items()
    for unit in ("bit", "bits", "bit/s", "bits/s", "bps", "b/s", "b", "")
    if prefix + unit
}
_SECONDS = {
    prefix + unit: scale
    for prefix, scale in {
        "": 1.0,
        "m": 1e-3,
        "u": 1e-6,
        "\u00b5": 1e-6,
        "n": 1e-9,
        "p": 1e-12,
    }.items()
    for unit in ("s", "sec")
}


class Kind(Generic[Value]):
    """What a value may be. This base takes any value, for those that their user checks.

    `flag_type` is what the command line makes of the flag's text; None means that it has no flag.
    """

    flag_type: Any = str
    wanted = "a value"

    def convert(self, value: Any) -> Value | None:
        """The value in the form that the program uses, or None if it is not of this kind."""
        converted: Value = value
        return converted

    def read(self, what: str, value: object) -> Value:
        """As `convert`, but refuses a wrong value. `what` names it in the message."""
        converted = self.convert(value)
        if converted is None:
            raise InputError(f"{what} is {value!r:.80}: give {self.wanted}")
        return converted

    def accept(self, what: str, value: object) -> object:
        """The checked value that a configuration keeps, and that it would accept again."""
        return self.read(what, value)


class PythonOnly(Kind[Any]):
    """An object that no command line can give, such as a callback."""

    flag_type = None


class Flag(Kind[bool]):
    """True or false."""

    flag_type = bool
    wanted = "true or false"

    def convert(self, value: object) -> bool | None:
        return bool(value) if value in (0, 1) else None


class Whole(Kind[int]):
    """A whole number in a range, or its digits. As an option it may be one of `words` too."""

    def __init__(self, least: int, most: int, words: Collection[str] = ()) -> None:
        self.least, self.most, self.words = least, most, words
        self.flag_type = str if words else int
        others = "".join(f", or '{word}'" for word in words)
        self.wanted = f"a whole number from {least:,} to {most:,}{others}"

    def convert(self, value: object) -> int | None:
        if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,18}\s*", value):
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, Integral):
            return None
        return int(value) if self.least <= int(value) <= self.most else None

    def accept(self, what: str, value: object) -> object:
        return value if isinstance(value, str) and value in self.words else self.read(what, value)


class Number(Kind[float]):
    """A finite number in a range."""

    flag_type = float

    def __init__(self, least: float, most: float = math.inf) -> None:
        self.least, self.most = least, most
        self.wanted = f"a number from {least:,g}" + (f" to {most:,g}" if most < math.inf else " up")

    def convert(self, value: object) -> float | None:
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            return None
        return float(value) if self.least <= float(value) <= self.most else None


class Choice(Kind[str]):
    """One of some names. A function gives them where their registry is slow to import."""

    def __init__(self, noun: str, names: Collection[str] | Callable[[], Collection[str]]) -> None:
        self.noun, self._names = noun, names

    @property
    def names(self) -> Collection[str]:
        return self._names() if callable(self._names) else self._names

    def read(self, what: str, value: object) -> str:
        if not isinstance(value, str) or value not in self.names:
            raise unknown(self.noun, value, self.names)
        return value


class Several(Kind[tuple[Any, ...]]):
    """A list of values; its flag is repeated for each."""

    flag_type = list[str]

    def __init__(self, each: Kind[Any] | None = None) -> None:
        self.each = each or Kind()

    def read(self, what: str, value: object) -> tuple[Any, ...]:
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError(f"{what} must be a list: write [{value!r:.80}]")
        return tuple(self.each.accept(what, item) for item in value)


class Quantity(Kind[float]):
    """A number with a unit, such as `2ms`, in a range. `units` gives each unit's scale.

    A configuration keeps the text as it was given, and `read` gives the amount.
    """

    def __init__(self, units: Mapping[str, float], least: float, most: float, wanted: str) -> None:
        self.units, self.least, self.most, self.wanted = units, least, most, wanted

    def convert(self, value: object) -> float | None:
        found = _QUANTITY.fullmatch(str(value))
        if not found or _THOUSANDS.fullmatch(found[1]):
            return None
        number, unit = float(found[1].replace(",", ".")), found[2].lower()
        if unit not in self.units and (number or unit):  # zero needs no unit
            return None
        amount = float(f"{number * self.units.get(unit, 0):.12g}")
        return amount if self.least <= amount <= self.most else None

    def accept(self, what: str, value: object) -> object:
        self.read(what, value)
        return value


class Rate(Quantity):
    """Bits a second. A number without a unit counts in `bare` bits a second, if that is given.

    Prefixes are decimal, and a `b` is a bit. Bytes are no rate, since tools disagree on them.
    """

    def __init__(self, least: float = 1, most: float = 1e15, bare: float | None = None) -> None:
        units = _BITS_PER_SECOND | ({"": bare} if bare else {})
        wanted = f"bits a second from {rate_text(least)} to {rate_text(most)}, as in 10mbit"
        super().__init__(units, least, most, wanted)

    def convert(self, value: object) -> float | None:
        return None if re.search(r"B(ps|/s)?\s*$", str(value)) else super().convert(value)


class Time(Quantity):
    """Seconds. A number without a unit counts in `bare` seconds, if that is given."""

    def __init__(self, least: float = 0, most: float = 1e6, bare: float | None = None) -> None:
        span = f"from {time_text(least)} to {time_text(most)}"
        wanted = f"a time {span} with its unit, as in 150ns, 2ms or 1.5s"
        super().__init__(_SECONDS | ({"": bare} if bare else {}), least, most, wanted)


def rate_text(bits_per_second: float) -> str:
    """A rate as `Rate` reads it: `10mbit`."""
    return _with_unit(bits_per_second, {f"{key}bit": scale for key, scale in _PREFIXES.items()})


def time_text(seconds: float) -> str:
    """A time as `Time` reads it: `2ms`."""
    units = {unit: _SECONDS[unit] for unit in ("ps", "ns", "us", "ms", "s")}
    return _with_unit(seconds, units) if seconds else "0s"


def _with_unit(amount: float, ascending: Mapping[str, float]) -> str:
    fitting = [unit for unit, scale in ascending.items() if amount >= scale] or [*ascending][:1]
    return f"{amount / ascending[fitting[-1]]:.12g}{fitting[-1]}"


SHARE = Quantity(
    {"%": 0.01, "": 1}, 0, math.nextafter(1, 0), "a share below 100%, as in 1% or the fraction 0.01"
)
SIZE = Quantity(
    {f"{prefix}{unit}": scale for prefix, scale in _PREFIXES.items() for unit in ("b", "")}
    | {f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
    1,
    1e12,
    "bytes from 1 to 1TB, as in 4096, 64MB or 1GiB",
)
SEED = Whole(0, 2**32 - 1)
