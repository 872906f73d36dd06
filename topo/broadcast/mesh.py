"""What the mesh broadcasts share: geometry, and turning drafts into schedules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from hoplab.topo.broadcast.schedule import Schedule, Send, Step
from hoplab.topo.families.grid import Grid
from hoplab.topo.topology import Topology


class Box(NamedTuple):
    """The sides of a 3D mesh. A 2D mesh has `z` 1."""

    x: int
    y: int
    z: int = 1

    def node(self, x: int, y: int, z: int) -> int:
        return (x * self.y + y) * self.z + z

    def place(self, node: int) -> tuple[int, int, int]:
        column, z = divmod(node, self.z)
        return (*divmod(column, self.y), z)


def mesh_sides(topology: Topology) -> tuple[int, ...]:
    """The sides of a mesh; none for any other network."""
    return topology.sizes if isinstance(topology, Grid) and not topology.wraps else ()


def is_power(number: int, base: int, factor: int = 1) -> bool:
    """Whether `number` is factor * base^m for some m >= 0."""
    while factor < number:
        factor *= base
    return factor == number


def dimension_ordered(sides: tuple[int, ...], start: int, end: int) -> tuple[int, ...]:
    """The path along x, then y, then z."""
    path = [start]
    stride = prod(sides)
    for side in sides:
        stride //= side
        gap = end // stride % side - start // stride % side
        hop = stride if gap > 0 else -stride
        path += range(path[-1] + hop, path[-1] + gap * stride + hop, hop)
    return tuple(path)


@lru_cache(maxsize=1 << 16)  # the schedules of a mesh's many sources share most of their sends
def unicast(sides: tuple[int, ...], start: int, end: int) -> Send:
    return Send(dimension_ordered(sides, start, end), (end,))


def worm(path: Sequence[int]) -> Send:
    """A send that leaves a copy at every node along its path."""
    return Send(tuple(path), tuple(path[1:]))


def finish(source: int, drafts: Iterable[Iterable[Send]], ports: int | None, own: int) -> Schedule:
    """The drafted steps without deliveries to nodes that hold the message, and within `ports`.

    `own` is the number of ports that the algorithm is designed for.
    """
    holders = {source}
    steps = [step for draft in drafts if (step := tuple(_new_deliveries(draft, holders)))]
    if ports is None or ports >= own:
        return Schedule(source, tuple(steps), own)
    return Schedule(source, tuple(part for step in steps for part in _split(step, ports)), ports)


def _new_deliveries(sends: Iterable[Send], holders: set[int]) -> Iterator[Send]:
    for send in sends:
        if send.deliver and holders.isdisjoint(send.deliver):
            yield send
        elif deliver := tuple(node for node in send.deliver if node not in holders):
            yield Send(send.path[: send.path.index(deliver[-1]) + 1], deliver)
        holders.update(send.deliver)


def _split(step: Step, ports: int) -> list[Step]:
    """The step as several, in each of which a node starts at most `ports` sends."""
    started: Counter[int] = Counter()
    parts: dict[int, list[Send]] = {}
    for send in step:
        parts.setdefault(started[send.path[0]] // ports, []).append(send)
        started[send.path[0]] += 1
    return [tuple(part) for part in parts.values()]
