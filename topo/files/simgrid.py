"""A network and its routes as a SimGrid platform."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from xml.sax.saxutils import quoteattr

from hoplab.common.errors import InputError, spell, warn
from hoplab.common.writing import write_lines
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Topology

HOST_SPEED = "1Gf"
MAX_HOSTS = 1024  # the file has a line for each pair
DEFAULT_RATE, DEFAULT_DELAY = 1e9, 1e-6  # of a cable between switches, if no link has its own
UNLIMITED_RATE = 1e18  # SimGrid needs a number


def require_platform_size(topology: Topology) -> None:
    if topology.endpoints > MAX_HOSTS:
        raise InputError(
            f"{topology.name} has {topology.endpoints:,} hosts, and a SimGrid platform lists a "
            f"route for each pair: the limit is {MAX_HOSTS:,} hosts"
        )


def write_platform(table: ForwardingTable, file: str) -> None:
    """Write the live hosts and links, and a route for each connected pair."""
    if not table.faults.live_hosts(table.topology).any():
        raise InputError(f"every host of {table.topology.name} has failed: a platform needs one")
    links = _links(table)
    if any(link.cycles and not link.delay for link in links.values()):
        hint = spell("cycle_time", "1ns")
        raise InputError(f"SimGrid needs delays as times, and some are in cycles: add {hint}")
    write_lines(file, _lines(table, links))
    if any(link.loss or link.queue for link in links.values()):
        warn(f"SimGrid has no losses or queues: {file} holds the links' rates and delays only")
    if table.mode == "hashed":
        warn(f"SimGrid takes one route for a pair: {file} has the first choices of {table.routing}")
    if cut_off := table.unreachable_pairs():
        warn(f"{len(cut_off):,} pairs are cut off, and SimGrid stops if one of them communicates")


def _links(table: ForwardingTable) -> dict[str, LinkProperties]:
    """The live links by id: `l0-1` between switches, and `e3` of a host.

    A host's link is left out if it changes nothing, unless a route would then have no link.
    """
    topology, faults = table.topology, table.faults
    links = {f"l{a}-{b}": topology.link(a, b) for a, b in topology.links if not faults.cuts(a, b)}
    hosts = {
        f"e{host}": link
        for host in faults.live_hosts(topology).nonzero()[0].tolist()
        if not (link := topology.host_link(host)).plain or not topology.one_host_each
    }
    is_timed = any(link.delay or link.cycles for link in (links | hosts).values()) or any(
        "delay" in changes for overrides in topology.overrides for changes in overrides.values()
    )
    for name, link in links.items():
        rate = link.rate if topology.unit_rate else DEFAULT_RATE * link.cables
        links[name] = replace(link, rate=rate, delay=link.delay if is_timed else DEFAULT_DELAY)
    return links | hosts


def _host_names(topology: Topology) -> list[str]:
    """smpirun gives ranks to hosts in the order of their names, so padded ids must lead them."""
    names = [topology.host_name(host) for host in range(topology.endpoints)]
    if names == sorted(names):
        return names
    digits = len(str(len(names) - 1))
    return [
        f"h{host:0{digits}}" + ("" if name == f"h{host}" else f"-{name}")
        for host, name in enumerate(names)
    ]


def _lines(table: ForwardingTable, links: dict[str, LinkProperties]) -> Iterator[str]:
    topology, names = table.topology, _host_names(table.topology)
    yield '<?xml version="1.0"?>'
    yield '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    yield '<platform version="4.1">'
    yield '<zone id="hoplab" routing="Full">'
    for key, value in ("network", topology.name), ("routing", table.routing):
        yield f'<prop id="{key}" value={quoteattr(ascii(value)[1:-1])}/>'
    for host in table.faults.live_hosts(topology).nonzero()[0].tolist():
        yield f'<host id="{names[host]}" speed="{HOST_SPEED}"/>'
    for name, link in links.items():
        speed = f'bandwidth="{link.rate or UNLIMITED_RATE:.12g}bps" latency="{link.delay:.12g}s"'
        yield f'<link id="{name}" {speed} sharing_policy="SPLITDUPLEX"/>'
    switch_of = topology.switch_of.tolist()
    for source, destination in table.pairs().tolist():
        path = table.path(switch_of[source], switch_of[destination])
        hops = [(f"l{a}-{b}", "UP") if a < b else (f"l{b}-{a}", "DOWN") for a, b in pairwise(path)]
        route = "".join(
            f'<link_ctn id="{name}" direction="{direction}"/>'
            for name, direction in [(f"e{source}", "UP"), *hops, (f"e{destination}", "DOWN")]
            if name in links
        )
        ends = f'src="{names[source]}" dst="{names[destination]}"'
        yield f'<route {ends} symmetrical="NO">{route}</route>'
    yield "</zone>"
    yield "</platform>"
