"""Quantities as users write them: `10mbit`, `2ms`, `1%`."""

import re
from collections.abc import Mapping
from numbers import Integral, Real

from hoplab.common.errors import InputError

_QUANTITY = re.compile(r"\s*\+?((?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)\s*(.*?)\s*")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_BIT_UNITS = {
    prefix + unit: scale
    for prefix, scale in _PREFIXES.items()
    for unit in ("bit", "bits", "bit/s", "bits/s", "bps", "b/s", "b", "")
    if prefix + unit
}
_SECONDS = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "\u00b5s": 1e-6}


def quantity(value: object, units: Mapping[str, float]) -> float | None:
    """The number in `value` times its unit's scale; None if it is no such quantity."""
    found = _QUANTITY.fullmatch(str(value))
    if not found or _THOUSANDS.fullmatch(found[1]) or found[2].lower() not in units:
        return None
    number = float(found[1].replace(",", "."))
    return float(f"{number * units[found[2].lower()]:.12g}")


def bit_rate(value: object) -> float | None:
    """Prefixes are decimal, and a `b` is a bit. Bytes are no rate, since tools disagree on them."""
    return None if re.search(r"B(ps|/s)?\s*$", str(value)) else quantity(value, _BIT_UNITS)


def bits_per_second(what: str, value: object) -> float:
    if (rate := bit_rate(value)) is None:
        raise InputError(
            f"{what} '{value}' is no rate: give bits a second, as in 500kbit or 10mbit"
        )
    return rate


def seconds(what: str, value: object, bare: bool = False) -> float:
    """A number without a unit is in seconds if it may be `bare`; 0 always may."""
    if quantity(value, {"": 1}) == 0:
        return 0.0
    time = quantity(value, {**_SECONDS, "": 1} if bare else _SECONDS)
    if time is None:
        raise InputError(f"{what} '{value}' is no time: give its unit, as in 500us, 2ms or 1.5s")
    return time


def fraction(what: str, value: object) -> float:
    """`1%` or `0.01`, below 1."""
    share = quantity(value, {"%": 0.01, "": 1})
    if share is None or share >= 1:
        raise InputError(
            f"{what} '{value}' is no share below 100%: write it as in 1%, or as the fraction 0.01"
        )
    return share


def number(what: str, value: object, least: float, most: float) -> float | None:
    """A number in the range, or None."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{what} is {value!r}: give a number from {least:g} to {most:,}")
    return float(value)


def count(what: str, value: object, least: int, most: int) -> int:
    """A whole number in the range, or its digits."""
    whole = isinstance(value, Integral | str) and re.fullmatch(r"\s*[0-9]{1,12}\s*", str(value))
    if not whole or not least <= int(str(value)) <= most:
        raise InputError(f"{what} is '{value}': give a whole number from {least:,} to {most:,}")
    return int(str(value))
