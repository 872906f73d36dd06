"""An embedding, as users get it."""

from dataclasses import dataclass, field

from hoplab.common.record import Record
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Link, Topology


@dataclass(frozen=True)
class Replacement(Record):
    """Guest node `guest` moved from host `old` to host `new`."""

    guest: int
    old: int
    new: int


@dataclass(frozen=True)
class Embedding(Record):
    """A guest in a network. If it is not `placed`, `reason` says why, and there are no metrics.

    The host `mapping[g]` holds guest node g, and the switches of `paths[i]` carry `guest_links[i]`
    from its first end to its second. `optimal` tells whether it is proved that none is better.
    """

    network: str
    guest: str
    method: str
    faults: Faults
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})
    guest_topology: Grid = field(repr=False, compare=False, metadata={"json": False})
    placed: bool = False
    reason: str | None = None
    load: int | None = None
    dilation: int | None = None
    congestion: int | None = None
    expansion: float | None = None
    moved: int | None = None
    optimal: bool = False
    replacements: tuple[Replacement, ...] = ()
    mapping: tuple[int, ...] = ()
    guest_links: tuple[Link, ...] = ()
    paths: tuple[tuple[int, ...], ...] = ()
