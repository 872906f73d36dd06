"""Where hosts are drawn: in a row under their switch, or in a fan where it has no links."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from hoplab.figures.lettering import caption_width, fits_inside
from hoplab.topo.families.geometry import Layout
from hoplab.topo.topology import Topology

MAX_DRAWN_HOSTS = 2048
MAX_HOSTS_AT_A_SWITCH = 128

_PITCH, _REACH, _CLEARANCE = 2.5, 4.4, 3.1  # in radii
_NARROWEST_FAN = 1.3  # radians

Spots = NDArray[np.complex128]


def hosts_apart(topology: Topology) -> bool:
    """Whether the hosts get places of their own: if they are not just their switches' doubles."""
    if topology.one_host_each and not has_named_hosts(topology):
        return False
    few = topology.endpoints <= MAX_DRAWN_HOSTS
    return few and int(topology.host_counts.max()) <= MAX_HOSTS_AT_A_SWITCH


def has_named_hosts(topology: Topology) -> bool:
    """Whether the user, or Mininet, has given hosts their names."""
    return any(host.name for host in topology.listed_hosts)


def with_hosts(topology: Topology, switches: Layout) -> Layout:
    """The switches, moved apart as far as their hosts need, and then the hosts."""
    spots = switches.points @ np.array([1, 1j])
    offsets = np.zeros(topology.nodes + topology.endpoints, dtype=complex)
    room = np.zeros(len(offsets))
    for switch in range(topology.edge_switches):
        hosts = topology.hosts_of(switch)
        names = (topology.host(host).name or "" for host in hosts)
        pitch = max(_PITCH if fits_inside(name) else caption_width(name) + 0.6 for name in names)
        links = spots[list(topology.neighbors(switch))] - spots[switch]
        places = topology.nodes + np.array(hosts)
        if switches.hosts_below and (links.imag >= 0).all():
            offsets[places] = _row(len(hosts), pitch)
        else:
            offsets[places] = _fan(len(hosts), pitch, links, spots[switch] - spots.mean())
        room[places] = pitch
    owners = np.concatenate([np.arange(topology.nodes), topology.switch_of])
    clearance = max(_CLEARANCE, room.max())
    while True:
        places = spots[owners] + offsets
        points = np.column_stack([places.real, places.imag])
        a, b = KDTree(points).query_pairs(clearance, output_type="ndarray").T
        if (owners[a] == owners[b]).all():
            return replace(switches, points=points, groups=switches.groups[owners])
        spots = spots * 1.06


def _row(count: int, pitch: float) -> Spots:
    across = pitch * (np.arange(count) - (count - 1) / 2)
    row: Spots = across - 1j * max(_REACH, 0.55 * across[-1])
    return row


def _fan(count: int, pitch: float, links: Spots, outwards: complex) -> Spots:
    """An arc in the widest gap between the links; of equal gaps, the one that faces outwards."""
    if len(links):
        starts = np.sort(np.angle(links))
        gaps = np.diff(starts, append=starts[0] + 2 * np.pi)
        middles = starts + gaps / 2
        best = np.argmax(gaps + 0.3 * np.cos(middles - np.angle(outwards - 0.01j)))
        heading, gap = middles[best], np.clip(gaps[best], _NARROWEST_FAN, 0.85 * np.pi)
        reach = max(_REACH, ((count - 1) * pitch + _CLEARANCE) / gap)
        step = pitch / reach
    else:
        heading, step = -np.pi / 2, 2 * np.pi / count
        reach = max(1.3 * _REACH, pitch / step)
    arc: Spots = reach * np.exp(1j * (heading + step * (np.arange(count) - (count - 1) / 2)))
    run = arc[-1] - arc[0]
    in_reading_order = run.real > 0 if abs(run.real) > abs(run.imag) else run.imag < 0
    return arc if in_reading_order else arc[::-1]
