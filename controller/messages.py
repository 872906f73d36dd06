"""What the controller and the lab that started it tell each other.

Nothing here tells the controller of a fault: it learns of those from the switches alone.
"""

from dataclasses import dataclass
from typing import TypeAlias

from hoplab.controller.pinned import PinnedPath
from hoplab.controller.rules import Rule, SwitchRules
from hoplab.topo.faults import Faults
from hoplab.topo.routing.plan import Plan
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class Watch:
    """The first message to a controller that is only to watch.

    Without a `timeout`, it begins once every switch has connected and every port is up. With one,
    it begins once every switch has connected, or none has for that many seconds.
    """

    topology: Topology
    timeout: float | None


@dataclass(frozen=True)
class Start(Watch):
    """The first message to a controller that installs a plan.

    It leaves old rules in place for `drain` seconds, for the packets that still follow them.
    """

    plan: Plan
    pinned: tuple[PinnedPath, ...]
    drain: float


@dataclass(frozen=True)
class Pin:
    """Replaces the pinned paths."""

    pinned: tuple[PinnedPath, ...]


@dataclass(frozen=True)
class Read:
    """Asks for a `FlowDump` of these switches."""

    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Drain:
    """Replaces the `drain` of `Start`."""

    seconds: float


Request: TypeAlias = Pin | Read | Drain


@dataclass(frozen=True)
class FlowDump:
    """What the connected switches report, with each rule's packets and bytes."""

    switches: dict[int, tuple[SwitchRules, dict[Rule, tuple[int, int]]]]


@dataclass(frozen=True)
class Converged:
    """Every connected switch has confirmed the rules for `faults`, unless there is an `error`.

    `rerouted_at` is when the hosts' packets took the new paths, by `time.monotonic`.
    `rules_sent` counts the rule and group changes since this controller started.
    """

    faults: Faults
    pinned: tuple[PinnedPath, ...]
    rerouted_at: float
    rules_sent: int
    error: str | None = None


@dataclass(frozen=True)
class Activity:
    """How far the controller is with a long step. Any other report ends the step."""

    text: str


Report: TypeAlias = Converged | FlowDump | Activity
