"""The detour round each link, which a switch takes by itself while the link is down."""

from collections.abc import Sequence

from hoplab.topo.topology import Link, Topology


def detours(topology: Topology) -> dict[Link, tuple[int, ...]]:
    """For each directed link (a, b) that is no bridge, a shortest other path from a to b.

    Among equally short paths it prefers nodes that few detours cross, since each costs a rule.
    """
    neighbors = [topology.neighbors(node) for node in range(topology.nodes)]
    crossings = [0] * topology.nodes
    found = {}
    for a, b in topology.links:
        distance = _distances_without_link(neighbors, a, b)
        if a not in distance:
            continue
        path = [a]
        for remaining in range(distance[a] - 1, 0, -1):
            nearer = (node for node in neighbors[path[-1]] if distance.get(node) == remaining)
            path.append(min(nearer, key=crossings.__getitem__))
            crossings[path[-1]] += 1
        found[a, b] = (*path, b)
        found[b, a] = found[a, b][::-1]
    return found


def _distances_without_link(neighbors: Sequence[Sequence[int]], a: int, b: int) -> dict[int, int]:
    """Distances from `b`, as far out as `a`, which is absent if the link is a bridge."""
    beside_a = set(neighbors[a]) - {b}
    distance = {b: 0}
    level = [b]
    while level and beside_a:
        further = distance[level[0]] + 1
        if not beside_a.isdisjoint(level):
            distance[a] = further
            break
        level = list({n for node in level for n in neighbors[node] if n not in distance} - {a})
        distance.update(dict.fromkeys(level, further))
    return distance
