"""What a lab asks of its controller, whichever it is."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from hoplab.controller.messages import Converged, FlowDump
from hoplab.controller.pinned import PinnedPath
from hoplab.emu.control.channel import Channel
from hoplab.emu.control.transcript import Transcript
from hoplab.emu.linux.workers import Worker
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable


class ControlPlane(ABC):
    """Listens on `sockets` from its creation, and every switch calls each of them.

    A wait calls its `check` often, which may raise to end it.
    """

    def __init__(self, private: Path) -> None:
        self.sockets: list[Path] = []
        self.restarts = 0
        self.activity = ""  # how far the controller is with a long step
        self.transcript = Transcript()
        self.warnings: list[str] = []
        self._private = private

    def _listen(self, name: str) -> socket.socket:
        self.sockets.append(self._private / name)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self.sockets[-1]))
        listener.listen(4096)
        return listener

    def channel(self) -> Channel | None:
        """What has passed between the switches and a user's controller, if there is one."""
        return None

    def await_quiet(self, check: Callable[[], None]) -> None:
        """Return when the controller has stopped changing rules."""
        self.converged(check=check)

    def allow_for(self, transit: float) -> None:  # noqa: B027
        """From now on a packet may need `transit` seconds to cross the network."""

    def errors(self) -> dict[str, int]:
        """What has gone wrong in a user's controller, and how often."""
        return {}

    def keep_relay(self) -> None:  # noqa: B027
        """Start the relay to a user's controller again, if it has ended."""

    @abstractmethod
    def workers(self) -> list[Worker]:
        """Its latest processes."""

    @abstractmethod
    def revive(self, check: Callable[[], None]) -> list[str]:
        """Start the processes again that have ended for good, and return their names."""

    @abstractmethod
    def await_ready(self, check: Callable[[], None]) -> None:
        """Return when every port is seen for the first time, and a plan's rules are installed."""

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
