"""One packet's way, asked of the router hop by hop with no table."""

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.topo.forwarding.function import RoutingFunction, describe_dead_end, describe_loop

MAX_HOPS = 100_000


def walk(
    router: RoutingFunction, routing: str, source: int, destination: int
) -> list[tuple[int, int]]:
    """As `ForwardingTable.walk`, for a connected pair: first choices, as (node, tag on arrival)."""
    node, to = np.array([source]), np.array([destination])
    tag = router.first_tag(node, to)
    states = {(source, int(tag[0])): None}
    while node[0] != destination:
        here = int(node[0])
        hops = router.hops(node, to, tag)
        node, tag = hops.node.reshape(-1)[:1].astype(int), hops.tag.reshape(-1)[:1].astype(int)
        state = int(node[0]), int(tag[0])
        if node[0] < 0:
            raise NetworkError(describe_dead_end(routing, here, destination, router.mistakes))
        if state in states:
            loop = [n for n, _ in [*states, state][list(states).index(state) :]]
            raise NetworkError(describe_loop(routing, loop, destination))
        if len(states) > MAX_HOPS:
            raise NetworkError(
                f"the router '{routing}' is still at node {here} for destination {destination} "
                f"after {MAX_HOPS:,} hops"
            )
        states[state] = None
    return list(states)
