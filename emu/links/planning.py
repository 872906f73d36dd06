"""From the links of a topology to the settings that a lab gives them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from heapq import nlargest
from typing import NamedTuple

from hoplab.common.errors import InputError, spell, warn
from hoplab.common.values import rate_text, time_text
from hoplab.emu.links.settings import LinkSettings, Shaping
from hoplab.emu.links.speed import MAX_DELAY, MIN_RATE, Speed, spell_slowdown
from hoplab.emu.linux.buffers import STOCK_FRAMES
from hoplab.topo.links import PLAIN_LINK, LinkProperties
from hoplab.topo.topology import Link, Overrides, Topology

_PLAIN_HINT = "name the file as FILE:plain to ignore its rates, delays, losses and queues"


class _Link(NamedTuple):
    """A link between switches, or a host's: as the options leave it, and as the network has it."""

    key: Link | int
    given: LinkProperties
    own: LinkProperties


def plan_shaping(
    topology: Topology, slowdown: float = 1, seed: int = 0, top_rate: float = math.inf
) -> Shaping:
    """The settings of every link, slowed down, with the default queue where none is given.

    What a lab cannot do is refused if an option asks for it, and warned of if the network does.
    `top_rate` is about the most that the lab's switches carry on a link.
    """
    links = [] if topology.plain_links else [*_links(topology)]
    _require_possible(topology, links, slowdown, topology.overrides)
    if slowdown != 1 and not any(link.given.rate or link.given.delay for link in links):
        raise InputError(
            f"{spell('slowdown')} divides rates and multiplies delays, and the links of "
            f"{topology.name} have neither: give {spell('rate')}, or leave it out"
        )
    _warn_of_own_settings(topology, links, slowdown)
    return _shaping(topology, links, Shaping(slowdown=slowdown, seed=seed), top_rate)


def replan_shaping(topology: Topology, earlier: Shaping, top_rate: float) -> Shaping:
    """As `plan_shaping`, for a running lab whose `topology` has just got its last overrides."""
    links = [*_links(topology)]
    _require_possible(topology, links, earlier.slowdown, topology.overrides[-1:])
    return _shaping(topology, links, earlier, top_rate)


def _shaping(topology: Topology, links: list[_Link], earlier: Shaping, top_rate: float) -> Shaping:
    """A link that had a queue in the `earlier` shaping keeps it, unless it is given another."""
    slowdown, seed = earlier.slowdown, earlier.seed
    settings = {link.key: _settings(link.given, slowdown) for link in links}
    for key, each in settings.items():
        had = earlier.of(*key) if isinstance(key, tuple) else earlier.of_host(key)
        settings[key] = replace(each, queue=each.queue or had.queue)
    queue = _default_queue(settings)
    settings = {key: _with_queue(each, queue) for key, each in settings.items()}
    between = {key: each for key, each in settings.items() if isinstance(key, tuple)}
    common = _with_queue(_settings(_common_link(topology), slowdown), queue)
    for usual, count in Counter(between.values()).most_common(1):
        if (topology.own_properties or earlier) and count > len(between) / 2:
            common = usual
    if not any(settings.values()):
        return Shaping(common, slowdown=slowdown, seed=seed)
    hosts = {key: each for key, each in settings.items() if isinstance(key, int) and each}
    depths = [topology.distance(node, 0) for node in range(topology.nodes)]
    depth = max(topology.nodes if hops is None else hops for hops in depths)
    generous = 2 * depth + 2  # a path twice as long as the network is deep, and a detour

    def along_path(hops: int, amount: Callable[[LinkSettings], float]) -> float:
        """The greatest sum over that many links between switches, and two hosts' links."""
        of_switches, of_hosts = map(amount, between.values()), map(amount, hosts.values())
        return sum(nlargest(hops, of_switches)) + sum(nlargest(2, of_hosts))

    speed = Speed(topology.name, [*settings.values()], slowdown)
    relayed_rate = along_path(depth, lambda link: link.rate if link.impaired else 0)
    if warning := speed.too_fast(top_rate, relayed_rate):
        warn(warning)
    return Shaping(
        common,
        {link: each for link, each in between.items() if each},
        hosts,
        unit_rate=topology.unit_rate and max(topology.unit_rate / slowdown, MIN_RATE),
        slowdown=slowdown,
        flight_seconds=along_path(generous, lambda link: link.delay),
        transit_seconds=along_path(generous, lambda link: link.slowest_seconds),
        seed=seed,
        relay_warning=None if warning else speed.too_fast_for_relay(relayed_rate),
    )


def _links(topology: Topology) -> Iterator[_Link]:
    for a, b in topology.links:
        yield _Link((a, b), topology.link(a, b), topology.own_link(a, b))
    for host in range(topology.endpoints):
        yield _Link(host, topology.host_link(host), topology.host(host).link)


def _common_link(topology: Topology) -> LinkProperties:
    """What the options ask of every link between switches."""
    link = PLAIN_LINK
    for overrides in topology.overrides:
        link = link.changed(overrides.get(None, {}))
    return link.timed(topology.cycle_time) if topology.cycle_time else link


def _settings(link: LinkProperties, slowdown: float) -> LinkSettings:
    rate = link.rate and max(link.rate / slowdown, MIN_RATE) / 1e6
    delay_ms = round(1000 * min(link.delay * slowdown, MAX_DELAY), 9)
    return LinkSettings(rate, delay_ms, link.loss, link.queue)


def _with_queue(settings: LinkSettings, default: int) -> LinkSettings:
    return replace(settings, queue=(settings.queue or default) if settings.mbit_per_s else None)


def _default_queue(links: Mapping[Link | int, LinkSettings]) -> int:
    """The longest with which the links between switches fit each switch's stock send buffer."""
    queues: dict[int, list[int]] = defaultdict(list)  # 0 for one that is still to be chosen
    for key, settings in links.items():
        for switch in key if isinstance(key, tuple) and settings.mbit_per_s else ():
            queues[switch].append(settings.queue or 0)
    # A switch whose given queues do not fit in any case does not shorten the others'.
    fitting = (own for own in queues.values() if 0 in own and sum(own) <= STOCK_FRAMES)
    shares = ((STOCK_FRAMES - sum(own)) // own.count(0) for own in fitting)
    return max(1, min(shares, default=STOCK_FRAMES))


def _name(topology: Topology, link: _Link) -> str:
    if isinstance(link.key, int):
        return f"the link of {topology.host_name(link.key)}"
    return f"link {'-'.join(map(topology.shown, link.key))}"


def _too_slow(link: LinkProperties, slowdown: float = 1) -> bool:
    return link.rate is not None and link.rate < MIN_RATE * slowdown


def _too_long(link: LinkProperties, slowdown: float = 1) -> bool:
    return link.delay * slowdown > MAX_DELAY


def _require_possible(
    topology: Topology, links: list[_Link], slowdown: float, fresh: Iterable[Overrides]
) -> None:
    """Refuse the options that a lab cannot follow, and `fresh` ones that would do nothing."""
    slowed = f" after {spell_slowdown(slowdown)}" if slowdown != 1 else ""
    for link in links:
        _, given, own = link
        if given.cycles and not given.delay and given.cycles != own.cycles:
            raise InputError(
                f"{_name(topology, link)} has a delay in cycles, and a lab needs a time: "
                f"add {spell('cycle_time', '1us')}, or give the delay as in 2ms"
            )
        if _too_slow(given, slowdown) and not (_too_slow(own) and given.rate == own.rate):
            raise InputError(
                f"{_name(topology, link)} has a rate of {rate_text((given.rate or 0) / slowdown)}"
                f"{slowed}, which is out of range: a lab's links have {rate_text(MIN_RATE)} or more"
            )
        if _too_long(given, slowdown) and not (_too_long(own) and given.delay == own.delay):
            raise InputError(
                f"{_name(topology, link)} has a delay of {time_text(given.delay * slowdown)}"
                f"{slowed}, which is too long: a lab's links have {time_text(MAX_DELAY)} at most"
            )
    rated: set[str | Link | int | None] = set()  # the keys of the overrides that reach a rate
    for key, given, _ in links:
        if given.rate:
            rated |= {key, given.link_class, None if isinstance(key, tuple) else key}
    for overrides in fresh:
        for chosen in {key for key in overrides if "queue" in overrides[key]} - rated:
            hint = "give its link one"
            if chosen is None:
                hint = f"give the links between switches {spell('rate')}, or no {spell('queue')}"
            raise InputError(f"a queue forms only behind a rate: {hint}")


def _warn_of_own_settings(topology: Topology, links: list[_Link], slowdown: float) -> None:
    """Warn of what the network itself asks for and a lab does otherwise."""

    def tell(found: Iterable[_Link], problem: str) -> None:
        if some := list(found):
            others = f" and {len(some) - 1:,} more" if len(some) > 1 else ""
            where = f"{topology.name}, {_name(topology, some[0])}{others}"
            warn(f"{where}: {problem}, or {_PLAIN_HINT}")

    change = f"change it with {spell('links', flag='--link')}"
    tell(
        (link for link in links if link.given.cycles and not link.given.delay),
        f"a delay in cycles is left out, as a lab needs a time: add {spell('cycle_time', '1us')}",
    )
    tell(
        (link for link in links if link.own.queue and not (link.own.rate or link.given.rate)),
        f"a queue does nothing without a rate: give one with {spell('links', flag='--link')}",
    )
    tell(
        (link for link in links if _too_slow(link.given, slowdown)),
        f"the rate is raised to {rate_text(MIN_RATE)}, the least in a lab: {change}",
    )
    tell(
        (link for link in links if _too_long(link.given, slowdown)),
        f"the delay is cut to {time_text(MAX_DELAY)}, the most in a lab: {change}",
    )
