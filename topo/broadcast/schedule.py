"""A broadcast as steps of sends."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.workload.ragged import Ragged
from hoplab.topo.workload.transfers import Pieces, Transfers


@dataclass(frozen=True)
class Send(Record):
    """One message from the host `sender` along the switches of `path`.

    `deliver` lists the hosts that keep a copy, in the order of the path and at most one at a
    switch; the last is at the path's end. An `adaptive` send is a unicast that may take any
    minimal west-first path, and its `path` is one of those. Without a `sender`, that is the
    host with its switch's id.
    """

    path: tuple[int, ...]
    deliver: tuple[int, ...]
    adaptive: bool = False
    sender: int = -1

    def __post_init__(self) -> None:
        if self.sender < 0 and self.path:
            object.__setattr__(self, "sender", self.path[0])


Step: TypeAlias = tuple[Send, ...]


@dataclass(frozen=True)
class Schedule(Record):
    """`ports` is the most sends that a host may start in a step; None allows one on each link.

    Steps order each host's sends and are no barrier: a host starts its sends of a step together,
    once it holds the message and its own sends of earlier steps have ended.
    """

    source: int
    steps: tuple[Step, ...]
    ports: int | None = None

    @cached_property
    def transfers(self) -> Transfers:
        """The sends as messages that each carry the one block."""
        sends = [send for step in self.steps for send in step]
        return Transfers(
            step=np.arange(len(self.steps)).repeat([*map(len, self.steps)]),
            source=np.array([send.sender for send in sends], np.int32),
            receivers=Ragged.of([send.deliver for send in sends]),
            paths=Ragged.of([send.path for send in sends]),
            routed=np.array([send.adaptive for send in sends], bool),
            adds=np.zeros(len(sends), bool),
            pieces=Pieces.whole(np.zeros(len(sends), np.int32)),
            carrier=np.arange(len(sends), dtype=np.int32),
        )
