"""Checks users' settings, and fills in the defaults."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, Unpack

from hoplab.common.errors import InputError
from hoplab.sim.wormhole.state import Hardware, vc_classes
from hoplab.topo.forwarding.table import ForwardingTable

UNICAST = Hardware(
    vcs=2, buffer=8, packet_flits=8, hop_delay=3, injection_delay=2, startup=0, ports=1
)
BROADCAST_FLITS = 32
RANGES = {
    "vcs": (1, 256),
    "buffer": (1, 1_000_000),
    "packet_flits": (1, 1_000_000),
    "hop_delay": (1, 10_000),
    "injection_delay": (0, 10_000),
    "startup": (0, 10_000_000),
}


class WormholeOptions(TypedDict, total=False):
    """The settings of wormhole switching. None stands for the default."""

    vcs: int | None
    buffer: int | None
    packet_flits: int | None
    hop_delay: int | None
    injection_delay: int | None
    startup: int | None
    ports: int | Literal["all"] | None


def flag(name: str) -> str:
    """A keyword as the command line spells it."""
    return "--" + name.replace("_", "-")


def whole(name: str, value: object, low: int, high: int) -> int:
    """`value`, if it is a whole number in the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{flag(name)} is {value!r}: give a whole number from {low} to {high:,}")
    return int(value)


def number(name: str, value: object, high: float = math.inf) -> float:
    """`value`, if it is a finite number from 0 to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{flag(name)} is {value!r}: give a number, such as 0.1")
    if not 0 <= float(value) <= high:
        cause = "negative" if float(value) < 0 else "too high"
        span = "0 or more" if high == math.inf else f"0 to {high:g}"
        raise InputError(f"{flag(name)} {value} is {cause}: give {span}")
    return float(value)


def checked_loads(load: float | Iterable[float]) -> list[float]:
    """One load or several, as a list."""
    if isinstance(load, str) or not isinstance(load, Iterable):
        return [number("load", load)]
    return [number("load", value) for value in load]


def require_sendable(load: float, most: float) -> None:
    """Refuses a load beyond `most`, the limit of a host's ports."""
    if load > most:
        raise InputError(
            f"--load {load:g} is more than a host can send: a load of 1 fills a link, "
            f"so give 0 to {most:g}"
        )


def checked_options(**options: Unpack[WormholeOptions]) -> dict[str, int | None]:
    """The options that were given, as fields of `Hardware`."""
    given = {name: value for name, value in options.items() if value is not None}
    ports = given.pop("ports", None)
    fields: dict[str, int | None] = {
        name: whole(name, value, *RANGES[name]) for name, value in given.items()
    }
    if ports is not None:
        if ports != "all" and (not isinstance(ports, Integral) or int(ports) < 1):
            raise InputError(f"--ports is {ports!r}: give a whole number from 1, or 'all'")
        fields["ports"] = int(ports) if isinstance(ports, Integral) else None
    return fields


def hardware_for(
    table: ForwardingTable, given: dict[str, int | None], *, broadcasts: bool = False
) -> Hardware:
    """BookSim's router by default; with broadcasts, long messages and all-port hosts."""
    classes = vc_classes(table)
    fields: dict[str, Any] = UNICAST.to_json() | {"vcs": max(UNICAST.vcs, classes)}
    if broadcasts:
        fields |= {"packet_flits": BROADCAST_FLITS, "ports": None}
    fields.update(given)
    hardware = Hardware(**fields)
    if hardware.vcs < classes:
        raise InputError(
            f"the router '{table.routing}' needs {classes} virtual channels on "
            f"{table.topology.name}, one for each of its classes: give --vcs {classes} or more"
        )
    return hardware
