"""What a link is like: its class, rate, delay, loss and queue; and how users write those."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

from hoplab.common.errors import InputError, unknown
from hoplab.common.values import SHARE, Kind, Quantity, Rate, Time, Whole

HOST_CLASS = "host"
DEFAULT_CLASS = "link"

RATE = Rate()
TIME = Time(most=1000)
CYCLE_TIME = Time(1e-12, 1000)
CYCLES = Quantity(dict.fromkeys(("cy", "cycle", "cycles"), 1), 1, 1e6, "1cy to 1000000cy")
QUEUE = Whole(1, 100_000)

Changes: TypeAlias = Mapping[str, Any]  # values for some fields of `LinkProperties`


@dataclass(frozen=True)
class LinkProperties:
    """Each direction of a link, which may be a bundle of parallel `cables`.

    `rate` is the whole bundle's, in bits a second; without one the link is unlimited. The delay
    is a time, `delay` in seconds, or the simulator's `cycles`; a topology that has a cycle time
    gives both. `loss` is a fraction, and `queue` the packets that may wait.
    """

    link_class: str = DEFAULT_CLASS
    rate: float | None = None
    delay: float = 0.0
    cycles: int | None = None
    loss: float = 0.0
    queue: int | None = None
    cables: int = 1

    @property
    def plain(self) -> bool:
        """Whether it is one cable with nothing but a class."""
        return self == LinkProperties(self.link_class)

    def changed(self, changes: Changes) -> "LinkProperties":
        """This link with a user's settings, whose rate is that of each cable."""
        if changes.get("rate"):
            changes = {**changes, "rate": changes["rate"] * self.cables}
        return replace(self, **changes)

    def timed(self, cycle_time: float) -> "LinkProperties":
        """This link with its delay both as a time and in cycles, of which it takes at least one."""
        if self.cycles:
            return replace(self, delay=float(f"{self.cycles * cycle_time:.12g}"))
        return replace(self, cycles=max(1, round(self.delay / cycle_time))) if self.delay else self


@cache
def plain_link(link_class: str) -> LinkProperties:
    """One cable with nothing but a class. All such links share one object, which is quicker."""
    return LinkProperties(link_class)


PLAIN_LINK = LinkProperties()
HOST_LINK = LinkProperties(HOST_CLASS)


def bundle(links: Sequence[LinkProperties]) -> LinkProperties:
    """Parallel links as one: cables, rates and queues add up, and the worst delay and loss hold.

    A cable without a rate or queue counts as the mean of those that have one.
    """
    if len(links) == 1:
        return links[0]
    cables = sum(link.cables for link in links)

    def total(name: str) -> float | None:
        known = [link for link in links if getattr(link, name)]
        amount: float = sum(getattr(link, name) for link in known)
        return amount * cables / sum(link.cables for link in known) if known else None

    queue = total("queue")
    return LinkProperties(
        links[0].link_class,
        rate=total("rate"),
        delay=max(link.delay for link in links),
        cycles=max(link.cycles or 0 for link in links) or None,
        loss=max(link.loss for link in links),
        queue=(queue and min(round(queue), QUEUE.most)) or None,
        cables=cables,
    )


class Setting(Kind[Changes]):
    """One of `SETTINGS` as users write it. It reads as the fields that it changes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.flag_type = int if name == "queue" else str

    def read(self, what: str, value: object) -> Changes:
        if self.name == "rate":
            return {"rate": None if value in (None, "none") else RATE.read(what, value)}
        if self.name == "loss":
            return {"loss": SHARE.read(what, value)}
        if self.name == "queue":
            return {"queue": QUEUE.read(what, value)}
        if "cy" not in str(value).lower():
            return {"delay": TIME.read(what, value), "cycles": None}
        if not (cycles := CYCLES.read(what, value)).is_integer():
            raise InputError(f"{what} is {value!r}: give a whole number of cycles, as in 100cy")
        return {"delay": 0.0, "cycles": int(cycles)}

    def accept(self, what: str, value: object) -> object:
        self.read(what, value)
        return value


SETTINGS = {name: Setting(name) for name in ("rate", "delay", "loss", "queue")}


def read_settings(where: str, given: Mapping[str, object]) -> Changes:
    """What settings such as `{"rate": "1mbit"}` change. `where` begins the messages."""
    changes: dict[str, Any] = {}
    for name, value in given.items():
        if name not in SETTINGS:
            raise unknown("link setting", name, SETTINGS)
        changes |= SETTINGS[name].read(f"{where}{name}", value)
    return changes


class PerLink(Kind[list[tuple[Any, Changes]]]):
    """Settings for named links or classes: texts such as `0-1:rate=1mbit`, or a mapping."""

    flag_type = list[str]

    def read(self, what: str, value: Any) -> list[tuple[Any, Changes]]:
        entries: Iterable[tuple[Any, Any]]
        if isinstance(value, Mapping):
            entries = value.items()
        else:
            entries = [str(text).rpartition(":")[::2] for text in _texts(value)]
        return [(name, self._changes(name, own)) for name, own in entries]

    def accept(self, what: str, value: object) -> object:
        value = value if isinstance(value, Mapping) else _texts(value)
        return value if self.read(what, value) else None

    def _changes(self, name: object, own: object) -> Changes:
        if not isinstance(own, Mapping):
            pairs = [part.partition("=") for part in re.split(r",(?![0-9])", str(own))]
            if not name or not all(equals for _, equals, _ in pairs):
                raise InputError(
                    f"cannot read the link settings '{own}': write them as in "
                    "0-1:rate=1mbit,delay=5ms,loss=1%,queue=10, or host:rate=1mbit for a class"
                )
            own = {key.strip().lower(): value.strip() for key, _, value in pairs}
        shown = "-".join(map(str, name)) if isinstance(name, tuple) else name
        return read_settings(f"link {shown}: ", own)


def _texts(value: object) -> tuple[object, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
