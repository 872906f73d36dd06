"""Valiant's routing and UGAL: a minimal routing to a random intermediate switch, and then on."""

from dataclasses import replace

import numpy as np

from hoplab.topo.analysis.dependencies import dependency_cycle
from hoplab.topo.families.dragonfly import Dragonfly
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.table import ForwardingTable, TwoPhase, smallest_type
from hoplab.topo.routing.deadlock_free import make_deadlock_free
from hoplab.topo.topology import components


def in_two_phases(minimal: ForwardingTable, threshold: int | None) -> ForwardingTable:
    """Valiant's routing over a minimal table, or UGAL if there is a `threshold`.

    Each phase has classes of virtual channel of its own, as many as keep the minimal paths free of
    deadlock. On a dragonfly one switch stands for each group, and the first phase ends on entering
    that. It then has no local hop after its global one, and needs one class (Kim et al., 2008).
    """
    topology, faults = minimal.topology, minimal.faults
    live = np.flatnonzero(faults.live_counts(topology))
    region = np.full(topology.nodes, -1, dtype=np.int32)
    region[live] = topology.group_of(live) if isinstance(topology, Dragonfly) else live
    if isinstance(topology, Dragonfly) and not faults.links and len(live) == topology.nodes:
        first_classes = (0,) * minimal.tags
    else:
        minimal = _with_fewest_classes(minimal)
        first_classes = minimal.vc_class
    part = components(faults.adjacency(topology))[: topology.edge_switches]
    _, one_each = np.unique(part[live] * np.int64(len(region)) + region[live], return_index=True)
    intermediates = live[one_each].astype(np.int32)
    low, high = (np.searchsorted(part[intermediates], part, side) for side in ("left", "right"))
    span = np.stack([low, high], axis=1).astype(np.int32)
    return replace(
        minimal,
        vc_class=tuple(max(first_classes) + 1 + each for each in minimal.vc_class),
        two_phase=TwoPhase(intermediates, span, region, first_classes, threshold),
    )


def _with_fewest_classes(minimal: ForwardingTable) -> ForwardingTable:
    """As `make_deadlock_free`, whose classes only fall; in a product each factor may start anew."""
    safe, topology = make_deadlock_free(minimal), minimal.topology
    classes, plain = max(safe.vc_class) + 1, minimal.tags == minimal.port.shape[3] == 1
    if classes <= 2 or not plain or not isinstance(topology, Product):
        return safe
    port = minimal.port[0, :, :, 0]
    node, destination = np.nonzero(port >= 0)
    there = topology.adjacency[node, port[node, destination]]
    factor = np.full(port.shape, -1, dtype=np.int8)
    for index, (size, stride) in enumerate(zip(topology.sizes, topology.strides, strict=True)):
        moves = node // stride % size != there // stride % size
        factor[node[moves], destination[moves]] = index
    stays = factor[node, destination] == factor[there, destination]
    further = np.zeros(port.shape, dtype=smallest_type(classes))  # hops in the same factor
    for _ in range(classes):
        further[node, destination] = stays * (further[there, destination] + 1)
    if (tags := int(further.max()) + 1) >= classes:
        return safe
    reached = np.zeros((tags, *port.shape), dtype=bool)
    reached[0] = reached[further[node, destination], there, destination] = True
    by_factors = replace(
        minimal,
        port=np.where(reached, port, -1)[..., None],
        next_tag=(reached * further)[..., None],
        vc_class=tuple(range(tags)),
        tag_names=tuple(f"vc{tag}" for tag in range(tags)),
    )
    return safe if dependency_cycle(by_factors) else by_factors
