"""A network and routers, as a user of Hoplab 0.1.0 writes them."""

import networkx as nx


def build():
    graph = nx.complete_bipartite_graph(["a", "b", "c", "d"], ["x", "y"])
    nx.set_node_attributes(graph, {"x": False, "y": False}, "endpoint")
    return graph


def route(topology, node, destination, tag):
    remaining = topology.distance(node, destination)
    nearer = [n for n in topology.neighbors(node) if topology.distance(n, destination) < remaining]
    return nearer[destination % len(nearer)]


def clockwise(topology, node, destination, tag):
    following = (node + 1) % topology.nodes
    return following, 1 if following == 0 else tag


clockwise.vc_class = lambda tag: tag
