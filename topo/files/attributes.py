"""Links' attributes under their usual names and units: `bw`, `Delay (ms)`, `LinkSpeedRaw`."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from hoplab.common.errors import InputError
from hoplab.common.rows import NUMBER, plain_integer, without_thousands
from hoplab.common.values import SHARE, Whole
from hoplab.topo.files.draft import Attributes, Draft, DraftLink, name_of
from hoplab.topo.links import PLAIN_LINK, RATE, SETTINGS, TIME, Changes, LinkProperties

_NOUNS = {
    "rate": "bw|bandwidth|data.?rate|bit.?rate|rate|speed|capacity",
    "delay": "(?:prop(?:agation)?.?)?(?:delay|latency)",
    "loss": "(?:packet.?)?loss|error(?=.?rate)",
    "queue": "(?:max.?)?queue(?:.?(?:size|length|limit))?",
    "cables": "cables",
    "link_class": "class",
}
_NAME = {
    field: re.compile(rf"(?i)(?:link|edge)?[ _-]?({nouns})[ _(\[/-]*+(?:in[ _])?([^)\]]*+)[)\]]?")
    for field, nouns in _NOUNS.items()
}
_UNIT_WORDS = {
    "rate": {"raw": "bps"},
    "loss": {"percent": "%", "pct": "%", "fraction": "", "rate": "", "probability": ""},
    "queue": {"packets": ""},
}
QUANTITIES = {"rate": RATE, "delay": TIME, "loss": SHARE}
_PORTS = re.compile(r"(?i)port([12])|(?:(source|src|from)|target|dst|dest|to)[ _-]?port")
_STRUCTURE = {"id", "key", "node1", "node2"}
_MININET_NAMES = {"bw", "delay", "loss", "max_queue_size"}
_ABSENT = {"", "-", "none", "null", "nan", "n/a", "na", "inf", "infinity", "unknown", "unlimited"}
_PORT = Whole(0, 0xFEFF)  # OpenFlow reserves the rest
_CABLES = Whole(1, 100_000)
_NO_PORTS: dict[str, int] = {}
_MAX_BARE_MBIT = 1e6


class WrongProperty(InputError):
    """A link's attribute has a value that it cannot have."""


class Cable(NamedTuple):
    """A link of the file, with its properties, and the ports at its ends where it gives them."""

    a: str
    b: str
    link: LinkProperties
    ports: dict[str, int]
    one_way: bool
    line: int | None


def read_cables(draft: Draft, plain: bool) -> Iterator[Cable]:
    """The draft's links. Attributes that mean nothing here are added to its `ignored`.

    `plain` leaves out rates, delays, losses and queues.
    """
    attributes = [_given(link.attributes) for link in draft.links if link.attributes]
    values: dict[str, set[str]] = defaultdict(set)
    for given in attributes:
        for name, value in given.items():
            values[name].add(value)
    readers = {name: _reader(draft, name, values, plain) for name in values}
    draft.ignored += [name for name, read in readers.items() if read is None]
    properties, attributed = cache(LinkProperties), iter(attributes)
    for link in draft.links:
        if not link.attributes:
            yield Cable(link.a, link.b, PLAIN_LINK, _NO_PORTS, link.one_way, link.line)
            continue
        fields: dict[str, Any] = {}
        for name, value in next(attributed).items():
            for key, amount in _read(draft, link, readers[name], value).items():
                if fields.setdefault(key, amount) != amount:
                    draft.ignored.append(name)  # a second rate, say
        ports = _ports(draft, link, fields.pop("port1", None), fields.pop("port2", None))
        yield Cable(link.a, link.b, properties(**fields), ports, link.one_way, link.line)


def _ports(draft: Draft, link: DraftLink, *numbers: int | None) -> dict[str, int]:
    """The port at each end. NetworkX turns undirected links round, so they need a `node1`."""
    first = name_of((link.attributes or {}).get("node1", link.a if link.one_way else None))
    ends = (link.a, link.b) if first == link.a else (link.b, link.a)
    ports = {end: port for end, port in zip(ends, numbers, strict=True) if port is not None}
    if ports and first not in ends:
        draft.ignored.append("ports without a node1 that names their end")
        return {}
    return ports


def is_property(name: str) -> bool:
    """Whether the name is that of a rate, a delay or the like, with or without its unit."""
    found = ((field, pattern.fullmatch(name)) for field, pattern in _NAME.items())
    return any(match and _unit_in(field, match[2]) is not None for field, match in found)


def _given(attributes: Attributes) -> dict[str, str]:
    """The attributes that have a value. The Topology Zoo's `LinkSpeedUnits` joins `LinkSpeed`."""
    texts = {
        str(name).strip(): without_thousands(str(value).strip())
        for name, value in attributes.items()
    }
    given = {name: text for name, text in texts.items() if text.lower() not in _ABSENT}
    if "LinkSpeed" in given:
        given["LinkSpeed"] += given.pop("LinkSpeedUnits", "")
    return {name: text for name, text in given.items() if name.lower() not in _STRUCTURE}


def _read(
    draft: Draft, link: DraftLink, reader: Callable[[str], Changes] | None, value: str
) -> Changes:
    try:
        return reader(value) if reader else {}
    except InputError as error:
        refusal = draft.error(f"link {link.a}-{link.b}: {error}", link.line)
        raise WrongProperty(*refusal.args) from None


def _reader(
    draft: Draft, name: str, values: dict[str, set[str]], plain: bool
) -> Callable[[str], Changes] | None:
    """What reads the attribute `name`; None if its name or its values say it is something else."""
    strict = name in _MININET_NAMES
    if port := _PORTS.fullmatch(name):
        key = f"port{port[1] or (1 if port[2] else 2)}"
        if all(map(NUMBER.fullmatch, values[name])):
            return lambda value: {key: _PORT.read(name, value)}
    for field, pattern in _NAME.items():
        if found := pattern.fullmatch(name):
            if field == "link_class":
                return None if found[2] else lambda value: {"link_class": value}
            if not strict and not any(NUMBER.match(value) for value in values[name]):
                return None
            if plain and field in SETTINGS:
                return lambda value: {}
            unit = (
                _unit_in(field, found[2]) if found[2] else _usual_unit(draft, field, name, values)
            )
            return None if unit is None else cache(partial(_changes, field, name, unit))
    return None


def _changes(field: str, name: str, unit: str, value: str) -> Changes:
    text = value + unit if unit and NUMBER.fullmatch(value) else plain_integer(value)
    if field == "cables":
        return {field: _CABLES.read(name, text)}
    return {key: amount for key, amount in SETTINGS[field].read(name, text).items() if amount}


def _unit_in(field: str, words: str) -> str | None:
    """The unit that ends an attribute's name; None if those words are no unit of the field."""
    unit = _UNIT_WORDS.get(field, {}).get(words.lower(), words)
    kind = QUANTITIES.get(field)
    is_unit = (
        not unit or (kind and kind.convert(f"1{unit}")) or (field, unit) == ("delay", "cycles")
    )
    return unit if is_unit else None


def _usual_unit(draft: Draft, field: str, name: str, values: dict[str, set[str]]) -> str | None:
    """The unit of numbers that have none. Where Mininet does not settle it, a note says which."""
    bare = _numbers(values[name])
    if bare and "capacity" in name.lower():  # of a flow problem, in any unit
        return None
    if field in ("queue", "cables") or not any(bare):
        return ""
    if field == "rate":
        is_bits = name != "bw" and max(bare) >= _MAX_BARE_MBIT
        unit, spoken = ("bps", "bit/s") if is_bits else ("mbit", "Mbit/s")
    else:
        unit, spoken = ("ms", "milliseconds") if field == "delay" else ("%", "percent")
    if name != "bw" and not (name == "loss" and "bw" in values):
        draft.notes.append(f"'{name}' has no unit, and is read in {spoken}")
    return unit


def _numbers(values: Collection[str]) -> list[float]:
    return [float(value.replace(",", ".")) for value in values if NUMBER.fullmatch(value)]
