"""Follows the switches' connections and ports, and reads their rules. It changes none."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue

from hoplab.controller.addressing import addressing_of
from hoplab.controller.messages import Converged, FlowDump, Read, Request
from hoplab.controller.switch import Switch, SwitchGone
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

log = logging.getLogger(__name__)


class Watcher:
    """One thread does all the work, in `run`; events that arrive meanwhile are taken together."""

    def __init__(self, topology: Topology, report: Callable[[Converged | FlowDump], None]) -> None:
        self._report = report
        self._switches: dict[int, Switch] = {}
        self._lock = threading.Lock()
        self._inbox: SimpleQueue[Request | None] = SimpleQueue()
        self.addressing = addressing_of(topology)
        self._links = [
            list(zip(switch.link_ports, topology.neighbors(node), strict=True))
            for node, switch in enumerate(self.addressing.switches)
        ]

    def connected(self, switch: Switch) -> None:
        with self._lock:
            self._switches[switch.node] = switch
        self.wake()

    def disconnected(self, switch: Switch) -> None:
        log.debug("switch %s has disconnected", switch.name)
        with self._lock:
            if self._switches.get(switch.node) is switch:
                del self._switches[switch.node]
        self.wake()

    def wake(self, request: Request | None = None) -> None:
        """Have the network looked at again, and `request` served."""
        self._inbox.put(request)

    def run(self) -> None:
        """Report every change of the faults, and serve requests, for ever."""
        reported = None
        while True:
            request = self._inbox.get()
            if (faults := self._faults(self._connected())) != reported:
                self._report(Converged(reported := faults, (), time.monotonic(), 0))
            if isinstance(request, Read):
                self._report(self._read(self._connected(), request.nodes))

    def _connected(self) -> dict[int, Switch]:
        with self._lock:
            return dict(self._switches)

    def _faults(self, switches: dict[int, Switch]) -> Faults:
        """A switch that is not connected is dead; a link is dead if either end says so."""
        return Faults(
            links=frozenset(
                (min(node, neighbor), max(node, neighbor))
                for node, switch in switches.items()
                for port, neighbor in self._links[node]
                if neighbor in switches and port not in switch.live_ports
            ),
            nodes=frozenset(range(len(self._links))).difference(switches),
            hosts=frozenset(
                number
                for number, host in enumerate(self.addressing.hosts)
                if host.switch in switches and host.port not in switches[host.switch].live_ports
            ),
        )

    def _read(self, switches: dict[int, Switch], nodes: Iterable[int]) -> FlowDump:
        asked = [switches[node] for node in nodes if node in switches]
        for switch in asked:
            switch.ask_rules()
        answers = {}
        for switch in asked:
            with suppress(SwitchGone):
                answers[switch.node] = rules, _ = switch.read_rules()
                if switch.held is None:
                    switch.held = rules
        return FlowDump(answers)
