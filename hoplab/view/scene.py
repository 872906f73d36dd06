"""What the page draws: the switches, hosts and links, at the places that `draw` gives them.

The page numbers its nodes as the pictures do: the switches, and then the hosts. Its links are in
the order of `Counters`.
"""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from hoplab.emu.links.settings import UNSHAPED, LinkSettings, ShapingView
from hoplab.emu.operations.inspection import LabStatus
from hoplab.figures.curves import link_curves
from hoplab.figures.hosts import hosts_apart, with_hosts
from hoplab.figures.layout import layout
from hoplab.topo.families.geometry import Points
from hoplab.topo.topology import Link, Topology

MAX_LINKS = 12_000  # between switches
_TALL = 1.3  # a layout that is so much higher than wide is turned on its side, to fill a screen
_SATELLITE_REACH, _SATELLITE_RADIUS = 2.05, 0.42  # in a switch's radii
_HEADINGS = np.exp(1j * np.pi * np.array([-1, -3, 1, 3, -2, 0, 4, 2]) / 4)  # the best first


def switch_label(topology: Topology, switch: int) -> str:
    """The user's name for a switch, or else the lab's."""
    shown = topology.shown(switch)
    return topology.switch_name(switch) if shown == str(switch) else shown


def link_ends(topology: Topology) -> list[Link]:
    """The two nodes of each link, hosts' own included."""
    hosts = enumerate(topology.switch_of.tolist(), topology.nodes)
    return [*topology.links, *((switch, host) for host, switch in hosts)]


def link_settings(topology: Topology, shaping: ShapingView | None) -> list[LinkSettings]:
    """The settings of each of `link_ends`."""
    if not shaping:
        return [UNSHAPED] * (len(topology.links) + topology.endpoints)
    own = {(link.a, link.b): link.settings for link in shaping.links}
    hosts = {link.host: link.settings for link in shaping.hosts}
    return [
        *(own.get(link, shaping.common) for link in topology.links),
        *(hosts.get(host, UNSHAPED) for host in range(topology.endpoints)),
    ]


def scene(status: LabStatus) -> dict[str, Any]:
    """All that stays the same while a lab runs."""
    topology = status.topology
    switches = range(topology.nodes)
    drawable = len(topology.links) <= MAX_LINKS
    return {
        "lab": status.name,
        "network": status.network,
        "routing": status.routing,
        "controller": status.controller,
        "datapath": status.datapath,
        "switches": topology.nodes,
        "names": [switch_label(topology, s) for s in switches] + [h.name for h in status.hosts],
        "addresses": [*map(topology.address, switches), *(host.ip for host in status.hosts)],
        "links": link_ends(topology),
        "drawing": _drawing(topology) if drawable else None,
        "max_links": MAX_LINKS,
    }


def _drawing(topology: Topology) -> dict[str, Any]:
    """`bows` has the course of each link that is not straight. Lengths are in a switch's radii."""
    plan, satellites = layout(topology), False
    width, height = np.ptp(plan.points, axis=0)
    turned = height > _TALL * width and not plan.hosts_below
    if hosts_apart(topology):
        points, curves = plan.points, link_curves(topology)
    elif topology.one_host_each:
        curves, satellites = link_curves(topology), True
        points = np.vstack([plan.points, _satellites(topology, plan.points, curves)])
    else:
        points, curves = with_hosts(topology, plan).points, {}
    onto_screen = [[0, 1], [1, 0]] if turned else [[1, 0], [0, -1]]
    bows = {
        index: (curves[link][::2] @ onto_screen).round(2).tolist()
        for index, link in enumerate(topology.links)
        if link in curves and not np.allclose(curves[link][16], points[list(link)].mean(axis=0))
    }
    return {
        "points": (points @ onto_screen).round(2).tolist(),
        "bows": bows,
        "host_radius": _SATELLITE_RADIUS if satellites else 0.9,
    }


def _satellites(topology: Topology, points: Points, curves: dict[Link, Points]) -> Points:
    """A place for each switch's only host, close by and as clear of links as can be."""
    courses = np.reshape([*curves.values()], (-1, 2))
    ink = KDTree(np.vstack([courses, (courses[1:] + courses[:-1]) / 2, points]))
    places = (points[: topology.endpoints] @ [1, 1j])[:, None] + _SATELLITE_REACH * _HEADINGS
    room = np.minimum(ink.query(np.stack([places.real, places.imag], axis=-1))[0], 0.8).round(1)
    chosen = np.full(len(places), np.inf, dtype=complex)
    for host, own in enumerate(places):
        crowded = abs(own[:, None] - chosen).min(axis=1) < 3 * _SATELLITE_RADIUS
        chosen[host] = own[np.argmax(room[host] - crowded)]
    return np.column_stack([chosen.real, chosen.imag])
