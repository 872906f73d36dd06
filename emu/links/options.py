"""From users' link options to a `Shaping`, refusing what a lab could not apply."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from heapq import nlargest
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from hoplab.common import units
from hoplab.common.errors import InputError, unknown
from hoplab.emu.links.settings import LinkSettings, Shaping
from hoplab.topo.faults import parse_link
from hoplab.topo.topology import Link, Topology

PerLink: TypeAlias = Mapping[Any, str | Mapping[str, object]] | Iterable[str]

SETTINGS = ("rate", "delay", "loss", "queue")
MIN_RATE, MAX_RATE = 10e3, 10e9
MAX_DELAY_SECONDS = 2
MAX_QUEUE = 100_000

STOCK_SEND_BUFFER = 212_992
FRAME_CHARGE = 2304  # what a full frame costs a socket's buffer
SPARE_FRAMES = 4  # for the ports whose queues are empty


class LinkOptions(TypedDict, total=False):
    """The keywords that shape links. `links` overrides the others for single links."""

    rate: str | None
    delay: str | None
    loss: str | float | None
    queue: int | None
    links: PerLink | None


def parse_shaping(topology: Topology, options: LinkOptions, datapath: str, seed: int) -> Shaping:
    """The settings of every link, with the default queue where none is given."""
    given = {name: value for name in SETTINGS if (value := options.get(name)) is not None}
    common = _changed(LinkSettings(), given, "--")
    links = dict.fromkeys(topology.links, common) if common or common.queue else {}
    for link, own in _per_link(topology, options.get("links") or ()):
        where = f"link {link[0]}-{link[1]}: "
        links[link] = _changed(links.get(link, common), own, where)
        if "queue" in own and not links[link].mbit_per_s:
            raise InputError(f"{where}a queue forms only behind a rate: give the link one")
    if common.queue and not any(settings.mbit_per_s for settings in links.values()):
        raise InputError("a queue forms only behind a rate: add --rate, or leave --queue out")
    if not links:
        return Shaping(common)
    queue = _default_queue(links)
    links = {link: _with_queue(settings, queue) for link, settings in links.items() if settings}
    if datapath == "user":
        _require_room(links)
    hops = _most_hops(topology)
    flight = sum(nlargest(hops, (settings.delay_ms / 1000 for settings in links.values())))
    transit = sum(nlargest(hops, (settings.slowest_seconds for settings in links.values())))
    return Shaping(_with_queue(common, queue), links, flight, transit, seed)


def _changed(settings: LinkSettings, given: Mapping[str, object], where: str) -> LinkSettings:
    for name, value in given.items():
        what = f"{where}{name}"
        if name == "rate":
            settings = replace(settings, mbit_per_s=_rate(what, value))
        elif name == "delay":
            settings = replace(settings, delay_ms=_delay(what, value))
        elif name == "loss":
            settings = replace(settings, loss=units.fraction(what, value))
        elif name == "queue":
            settings = replace(settings, queue=units.count(what, value, 1, MAX_QUEUE))
        else:
            raise unknown("link setting", str(name), SETTINGS)
    return settings


def _rate(what: str, value: object) -> float | None:
    if value in (None, "none"):
        return None
    rate = units.bits_per_second(what, value)
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{what} {value} is out of range: give from 10kbit to 10gbit")
    return rate / 1e6


def _delay(what: str, value: object) -> float:
    delay = units.seconds(what, value)
    if delay > MAX_DELAY_SECONDS:
        raise InputError(f"{what} {value} is too long: give {MAX_DELAY_SECONDS}s at most")
    return round(delay * 1000, 3)


def _per_link(topology: Topology, links: PerLink) -> Iterator[tuple[Link, Mapping[str, object]]]:
    entries: Iterable[tuple[Any, Any]]
    if isinstance(links, Mapping):
        entries = links.items()
    else:
        texts = links if isinstance(links, Iterable) and not isinstance(links, str) else [links]
        entries = [str(text).rpartition(":")[::2] for text in texts]
    for name, own in entries:
        if not isinstance(own, Mapping):
            pairs = [part.partition("=") for part in re.split(r",(?![0-9])", str(own))]
            if not name or not all(equals for _, equals, _ in pairs):
                raise InputError(
                    f"cannot read the link settings '{own}': write them as in "
                    "0-1:rate=1mbit,delay=5ms,loss=1%,queue=10"
                )
            own = {key.strip(): value.strip() for key, _, value in pairs}
        yield parse_link(topology, name), own


def _with_queue(settings: LinkSettings, default: int) -> LinkSettings:
    return replace(settings, queue=(settings.queue or default) if settings.mbit_per_s else None)


def _queues(links: Mapping[Link, LinkSettings]) -> dict[int, list[int]]:
    """Each switch's queue lengths, with 0 for one that is still to be chosen."""
    queues: dict[int, list[int]] = {}
    for link, settings in links.items():
        for node in link if settings.mbit_per_s else ():
            queues.setdefault(node, []).append(settings.queue or 0)
    return queues


def _default_queue(links: Mapping[Link, LinkSettings]) -> int:
    """The longest that fits every switch of a stock machine, so that results repeat elsewhere."""
    room = _frames(STOCK_SEND_BUFFER)
    # A switch whose given queues are too long for a stock machine does not shorten the others'.
    fitting = (own for own in _queues(links).values() if 0 in own and sum(own) <= room)
    shares = ((room - sum(own)) // own.count(0) for own in fitting)
    return max(1, min(shares, default=room))


def _require_room(links: Mapping[Link, LinkSettings]) -> None:
    """A userspace switch sends through one socket: were that full, idle ports would drop too."""
    setting = Path("/proc/sys/net/core/wmem_default")
    room = _frames(int(setting.read_text()) if setting.exists() else STOCK_SEND_BUFFER)
    node, own = max(_queues(links).items(), key=lambda item: sum(item[1]), default=(0, []))
    if sum(own) > room:
        needed = (sum(own) + SPARE_FRAMES) * FRAME_CHARGE
        shorter = f"give --queue {room // len(own)} or less, or " if room >= len(own) else ""
        raise InputError(
            f"the queues of switch {node} add up to {sum(own):,} packets, and a userspace switch "
            f"holds {room:,} in all: {shorter}run `sudo sysctl net.core.wmem_default={needed}`"
        )


def _frames(send_buffer: int) -> int:
    return send_buffer // FRAME_CHARGE - SPARE_FRAMES


def _most_hops(topology: Topology) -> int:
    """A generous path: twice as long as the network is deep, and a detour."""
    depths = [topology.distance(node, 0) for node in range(topology.nodes)]
    return 2 * max(topology.nodes if depth is None else depth for depth in depths) + 2
