"""The course of each drawn link: straight if that passes no other node, else a bow."""

import numpy as np
from numpy.typing import NDArray

from hoplab.figures.layout import layout
from hoplab.topo.families.geometry import Points
from hoplab.topo.topology import Link, Topology

SAMPLES = 33
CLEARANCE = 1.45  # from a link to the centre of a node that it passes, in node radii

_BOWS = np.array([0, *(side * h for h in np.arange(0.6, 9, 0.4) for side in (1, -1))])
_ALONG = (1 - np.cos(np.linspace(0, np.pi, SAMPLES))) / 2


def link_curves(topology: Topology) -> dict[Link, Points]:
    """For each link, `SAMPLES` points from its lower node to its higher one; see `spot`."""
    plan = layout(topology)
    spots = plan.points @ np.array([1, 1j])
    hosts = range(len(spots) - topology.nodes)
    own = [(topology.host(host).switch, topology.nodes + host) for host in hosts]
    return {link: _curve(spots, link, plan.in_rows) for link in (*topology.links, *own)}


def _curve(spots: NDArray[np.complex128], link: Link, in_rows: bool) -> Points:
    """`in_rows` flattens the bow, so that a torus's long links run between the rows."""
    start, span = spots[link[0]], spots[link[1]] - spots[link[0]]
    length = abs(span)
    seen = (np.delete(spots, link) - start) / span
    near = seen[(seen.real > 0) & (seen.real < 1) & (abs(seen.imag) * length < _BOWS.max() + 2)]
    along, across = near.real, near.imag * length
    hit = np.count_nonzero(abs(across) < CLEARANCE)
    power = max(2.0, 0.9 * hit + 1) if in_rows else 2.0
    bow = _choose_bow(along, across, length, power) if hit else 0.0
    course = start + span * (_ALONG + 1j * bow / length * _profile(_ALONG, power))
    return np.column_stack([course.real, course.imag])


def _profile(along: Points, power: float) -> Points:
    return 1 - np.abs(2 * along - 1) ** power


def _choose_bow(along: Points, across: Points, length: float, power: float) -> float:
    """The least bow that clears all nodes, or else the one that grazes them least."""
    bows = _BOWS[np.abs(_BOWS) <= length / 3]
    slope = np.outer(bows, 2 * power * np.abs(2 * along - 1) ** (power - 1) / length)
    gaps = np.abs(across - np.outer(bows, _profile(along, power))) / np.hypot(1, slope)
    grazing = (np.maximum(CLEARANCE + 0.25 - gaps, 0) ** 4).sum(axis=1)
    return float(bows[np.argmin(grazing + 1e-4 * np.abs(bows))])
