"""What a lab asks of its controller, whichever it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from hoplab.controller.messages import Converged, FlowDump
from hoplab.controller.pinned import PinnedPath
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable


class ControlPlane(ABC):
    """Listens on `socket_path` from its creation, where every switch calls it.

    A wait calls its `check` often, which may raise to end it.
    """

    def __init__(self, private: Path) -> None:
        self.socket_path = private / "controller.sock"
        self.restarts = 0

    @abstractmethod
    def await_ready(self, check: Callable[[], None]) -> None:
        """Return when the whole network forwards for the first time."""

    @abstractmethod
    def converged(
        self,
        wanted: Callable[[Converged], bool] = lambda _: True,
        what: str = "confirm its rules",
        check: Callable[[], None] = lambda: None,
        allow_error: bool = False,
    ) -> Converged:
        """The latest state that traffic was rerouted for, once there is one that is `wanted`.

        `what` is what the controller is said not to have done, if the wait times out.
        """

    @abstractmethod
    def planned_table(self, faults: Faults) -> ForwardingTable | None:
        """The table that the switches get for these faults; None if only the controller knows."""

    @abstractmethod
    def pin(self, pinned: Sequence[PinnedPath]) -> None:
        """Replace the pinned paths, and return when the switches hold them."""

    @abstractmethod
    def read(self, nodes: Iterable[int]) -> FlowDump:
        """What these switches say that they hold. A dead one is left out."""
