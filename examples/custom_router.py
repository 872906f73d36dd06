"""Three routings of your own. Prove one, then run it in the lab unchanged:

hoplab check levi --routing examples/custom_router.py:route
hoplab check ring:8 --routing examples/custom_router.py:clockwise
hoplab sim mesh:4x4 --routing examples/custom_router.py:any_way
sudo hoplab run levi --routing examples/custom_router.py:route
"""

import hoplab


def route(topology, node, destination, tag):
    """Shortest paths on any network; the destination decides among equally good neighbours."""
    remaining = topology.distance(node, destination)
    nearer = [n for n in topology.neighbors(node) if topology.distance(n, destination) < remaining]
    return nearer[destination % len(nearer)]


def clockwise(topology, node, destination, tag):
    """One way round a ring. The tag remembers that the packet has crossed the link into node 0."""
    following = (node + 1) % topology.nodes
    return following, 1 if following == 0 else tag


# Each tag gets a virtual channel of its own, which breaks the ring's cycle of dependencies.
clockwise.vc_class = lambda tag: tag


def any_way(topology, node, destination, tag):
    """On a mesh: any shortest hop with tag 0, or else the hop of dimension order with tag 1."""
    here, goal = topology.coordinates(node), topology.coordinates(destination)
    nearer = [
        topology.node_at([*here[:axis], at + (1 if at < to else -1), *here[axis + 1 :]])
        for axis, (at, to) in enumerate(zip(here, goal, strict=True))
        if at != to
    ]
    return [*((neighbor, 0) for neighbor in nearer), (nearer[0], 1)]


# Class 0 has cycles, but a packet can always escape on class 1, which has none.
any_way.vc_class = lambda tag: tag
any_way.escape_classes = [1]


if __name__ == "__main__":
    for net, router in [("levi", route), ("ring:8", clockwise)]:
        result = hoplab.check(net, routing=router)
        print(
            f"{net}: {result.delivered} of {result.pairs} pairs, stretch {result.max_stretch:g}, "
            f"busiest link {result.link_load.max}, deadlock-free: {result.deadlock_free}"
        )
