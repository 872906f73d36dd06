"""What a measurement needs of a switching model."""

import math
from abc import ABC, abstractmethod
from concurrent.futures import CancelledError
from threading import Event

from hoplab.common.errors import NetworkError, spell
from hoplab.sim.arrays import Records
from hoplab.sim.results import FlitAccount, WaitingChannel
from hoplab.topo.topology import Ints


class Engine(ABC):
    """A network in motion. Setting `cancelled` ends a call of `advance` in another thread."""

    def __init__(self, cancelled: Event | None = None) -> None:
        self.cancelled = cancelled or Event()
        self.now = 0

    def advance(self, offers: Records, until: int) -> Records:
        """Runs up to `until`, creating `offers` on the way. Returns the packets that ended."""
        self._offer(offers)
        while not self.cancelled.is_set():
            if self._run_towards(until):
                self.now = until
                return self._collect()
        raise CancelledError

    @abstractmethod
    def _offer(self, offers: Records) -> None: ...

    @abstractmethod
    def _run_towards(self, until: int) -> bool: ...

    @abstractmethod
    def _collect(self) -> Records: ...

    @abstractmethod
    def carried(self) -> Ints:
        """The flits that each directed link has carried."""

    def dropped(self) -> Ints:
        """The packets that each directed link's full queue has dropped."""
        return 0 * self.carried()

    @abstractmethod
    def account(self) -> FlitAccount:
        """Where every flit is, counted in the queues, in the buffers and on the wires."""

    def packet_cycles(self) -> float:
        """The number of packets under way, integrated over time; NaN if it is not measured."""
        return math.nan

    def deadlock(self) -> tuple[WaitingChannel, ...]:
        """A cycle of channels that will wait for each other for ever, if there is one."""
        return ()

    def require_no_deadlock(self) -> None:
        """For runs that have no result to show after a deadlock."""
        if cycle := self.deadlock():
            nodes = " -> ".join(str(channel.link[0]) for channel in (*cycle, cycle[0]))
            hint = f"{spell('deadlock_free', True)} adds the virtual channels that prevent it"
            raise NetworkError(f"deadlock by cycle {self.now:,}, in the channels {nodes}: {hint}")

    def checked_account(self) -> FlitAccount:
        """The account, which must balance."""
        flits = self.account()
        if flits.created != flits.delivered + flits.in_network + flits.queued + flits.dropped:
            raise RuntimeError(f"the simulator has lost count of its flits: {flits}")
        return flits
