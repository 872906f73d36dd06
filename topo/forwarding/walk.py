"""One packet's path, asked of the routing function hop by hop with no table."""

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.topo.forwarding.function import RoutingFunction, describe_loop, describe_mistake

MAX_HOPS = 100_000


def walk(
    function: RoutingFunction, routing: str, source: int, destination: int
) -> list[tuple[int, int]]:
    """As `ForwardingTable.walk`, for a connected pair: first choices, as (node, tag on arrival)."""
    node, to = np.array([source]), np.array([destination])
    tag = function.first_tag(node, to)
    states = {(source, int(tag[0])): None}
    while node[0] != destination:
        here = int(node[0])
        hops = function.hops(node, to, tag)
        node, tag = hops.node.reshape(-1)[:1].astype(int), hops.tag.reshape(-1)[:1].astype(int)
        state = int(node[0]), int(tag[0])
        if node[0] < 0:
            mistake = function.mistakes.get((here, destination))
            raise NetworkError(describe_mistake(routing, here, destination, mistake))
        if state in states:
            loop = [n for n, _ in [*states, state][list(states).index(state) :]]
            raise NetworkError(describe_loop(routing, loop, destination))
        if len(states) > MAX_HOPS:
            raise NetworkError(
                f"the routing '{routing}' is still at node {here} for destination {destination} "
                f"after {MAX_HOPS:,} hops"
            )
        states[state] = None
    return list(states)
