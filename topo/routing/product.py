"""Routing a Cartesian product factor by factor."""

from collections.abc import Callable

import numpy as np

from hoplab.topo.families.grid import Grid, Line
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.function import Hops, RoutingFunction, require_family
from hoplab.topo.graph import Graph
from hoplab.topo.routing import load_routing
from hoplab.topo.routing.dimension_order import DimensionOrder
from hoplab.topo.topology import Ints, Topology

MAX_SEARCHED_NODES = 4096  # the balanced routings search no larger product as a whole


class FactorByFactor(RoutingFunction):
    """Finishes the first factor with that factor's routing, then the second, and so on.

    No packet returns to a factor, and a link keeps the class of virtual channel that its factor
    gives it, so deadlock-free factors make a deadlock-free product. A routing that reads its tag
    gets a range of tags to itself, by which it tells a packet that has just entered the factor.
    The others share the lowest tags, which are just their classes.
    """

    def __init__(self, product: Product, build: Callable[[Topology], RoutingFunction]) -> None:
        super().__init__(product)
        self.product = product
        built = {factor: build(_one_host_each(factor)) for factor in dict.fromkeys(product.factors)}
        self.functions = [built[factor] for factor in product.factors]
        self.mode = next((r.mode for r in self.functions if r.mode != "single"), "single")
        shared = [r.vc_class(t) for r in self.functions if not _has_state(r) for t in range(r.tags)]
        self._classes = list(range(max(shared, default=0) + 1))
        self._names = list(map(str, self._classes))
        self._own_tags = [self._allot_tags(index) for index in range(len(self.functions))]
        self.tags = len(self._classes)
        self.reads_tag = any(map(_has_state, self.functions))

    def _allot_tags(self, index: int) -> Ints:
        """The product's tag for each tag of one factor."""
        function = self.functions[index]
        classes = [function.vc_class(tag) for tag in range(function.tags)]
        if not _has_state(function):
            return np.array(classes)
        self._classes += classes
        self._names += [f"{function.tag_name(tag)}@{index + 1}" for tag in range(function.tags)]
        return np.arange(len(self._classes) - function.tags, len(self._classes))

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        there, new_tag = np.full((len(node), 1), -1), np.zeros((len(node), 1), dtype=np.int64)
        waiting = np.arange(len(node))
        places = zip(self.product.sizes, self.product.strides, strict=True)
        for index, (size, stride) in enumerate(places):
            here, goal = node[waiting] // stride % size, destination[waiting] // stride % size
            moves = here != goal
            moving, here, waiting = waiting[moves], here[moves], waiting[~moves]
            if len(moving):
                hops = self._factor_hops(index, here, goal[moves], tag[moving])
                if (more := hops.node.shape[1] - there.shape[1]) > 0:
                    there = np.pad(there, [(0, 0), (0, more)], constant_values=-1)
                    new_tag = np.pad(new_tag, [(0, 0), (0, more)])
                moved = (node[moving] - here * stride)[:, None] + hops.node.astype(int) * stride
                there[moving, : moved.shape[1]] = np.where(hops.node < 0, -1, moved)
                new_tag[moving, : moved.shape[1]] = hops.tag
        return Hops(there, new_tag)

    def _factor_hops(self, index: int, here: Ints, goal: Ints, tag: Ints) -> Hops:
        function, own_tags = self.functions[index], self._own_tags[index]
        inner = function.first_tag(here, goal)
        if _has_state(function):
            inner = np.where((tag >= own_tags[0]) & (tag <= own_tags[-1]), tag - own_tags[0], inner)
        hops = function.hops(here, goal, inner)
        return Hops(hops.node.reshape(len(here), -1), own_tags[hops.tag].reshape(len(here), -1))

    def tag_name(self, tag: int) -> str:
        return self._names[tag]

    def vc_class(self, tag: int) -> int:
        return self._classes[tag]


def _has_state(function: RoutingFunction) -> bool:
    return function.tags > 1 and function.reads_tag


def _one_host_each(factor: Topology) -> Topology:
    """The factor with one host on every switch: in a product all have equally many."""
    if factor.edge_switches == factor.nodes:
        return factor if factor.one_host_each else factor.with_hosts(1)
    return Graph(factor.name, factor.nodes, factor.links)


def dimension_order(topology: Topology, seed: int = 0) -> RoutingFunction:
    """Each factor by its own default routing; on a grid, the classic dimension order."""

    def default(factor: Topology) -> RoutingFunction:
        if isinstance(factor, Line):
            return DimensionOrder(Grid(factor.name, [factor.nodes], factor.wraps))
        return load_routing(factor.default_routing, factor, seed)

    if isinstance(topology, Grid):
        return DimensionOrder(topology)
    product = require_family(topology, Product, "dimension-order", "mesh:4x4 or another product")
    return FactorByFactor(product, default)
