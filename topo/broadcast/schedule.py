"""A broadcast as steps of sends."""

from dataclasses import dataclass
from typing import TypeAlias

from hoplab.common.record import Record


@dataclass(frozen=True)
class Send(Record):
    """One message. `path` starts at the sender; `deliver` lists the nodes that keep a copy.

    `deliver` is in the order of the path and ends with its last node. An `adaptive` send is a
    unicast that may take any minimal west-first path; its `path` is then one of those.
    """

    path: tuple[int, ...]
    deliver: tuple[int, ...]
    adaptive: bool = False


Step: TypeAlias = tuple[Send, ...]


@dataclass(frozen=True)
class Schedule(Record):
    """`ports` is the most sends that a node may start in a step; None allows one on each link.

    Steps order each node's sends and are no barrier: a node starts its sends of a step together,
    once it holds the message and its own sends of earlier steps have ended.
    """

    source: int
    steps: tuple[Step, ...]
    ports: int | None = None
