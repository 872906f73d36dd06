"""O1TURN (Seo, Ali, Lim, Rafique and Thottethodi, 2005)."""

import numpy as np

from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.routing.dimension_order import DimensionOrder, require_plane
from hoplab.topo.topology import Ints, Topology


class O1Turn(RoutingFunction):
    """Each packet goes x then y, or y then x, at random. Each order has its own classes."""

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        grid = require_plane(topology, "o1turn", may_wrap=True)
        self._xy, self._yx = DimensionOrder(grid), DimensionOrder(grid, backwards=True)
        self._each = self._xy.tags
        self.tags = 2 * self._each

    def first_tags(self, source: Ints, destination: Ints) -> Ints:
        return np.tile([0, self._each], (len(source), 1))

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        xy, yx = (order.hops(node, destination, tag) for order in (self._xy, self._yx))
        y_first = tag >= self._each
        new_tag = np.where(y_first, yx.tag + self._each, xy.tag)
        return Hops(np.where(y_first, yx.node, xy.node), new_tag)

    def tag_name(self, tag: int) -> str:
        order, wraps = divmod(tag, self._each)
        return ("xy", "yx")[order] + ("/dateline" if wraps else "")

    def vc_class(self, tag: int) -> int:
        return tag
