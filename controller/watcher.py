"""Follows the switches' connections and ports, and reads their rules. It changes none."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from hoplab.controller.addressing import addressing_of
from hoplab.controller.messages import Activity, Converged, FlowDump, Read, Report, Request, Watch
from hoplab.controller.switch import Switch, SwitchGone
from hoplab.topo.faults import Faults

log = logging.getLogger(__name__)

ASKED_AT_ONCE = 512  # switches; a process that serves thousands must answer each in time
ACTIVITY_SECONDS = 0.5


class Watcher:
    """One thread does all the work, in `run`; events that arrive meanwhile are taken together."""

    def __init__(self, start: Watch, report: Callable[[Report], None]) -> None:
        self._report = report
        self._switches: dict[int, Switch] = {}
        self._lock = threading.Lock()
        self._inbox: SimpleQueue[Request | None] = SimpleQueue()
        self.addressing = addressing_of(start.topology)
        self._topology, self._timeout = start.topology, start.timeout
        self._step, self._next_activity = "", 0.0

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
        reported, requests = None, self._await_switches()
        while True:
            if (faults := self._faults(self._connected())) != reported:
                self._report(Converged(reported := faults, (), time.monotonic(), 0))
            self._answer(requests)
            requests = [self._inbox.get(), *self._waiting_requests()]

    def _await_switches(self) -> list[Request | None]:
        """A new lab is whole, so a port that is down is only late, and worth no rerouting."""
        requests, nodes, timeout = [], self._topology.nodes, self._timeout
        with suppress(Empty):
            while len(self._switches) < nodes or (not timeout and self._faults(self._connected())):
                self._progress(f"waiting for the switches: {len(self._switches):,} of {nodes:,}")
                requests += [self._inbox.get(timeout=timeout), *self._waiting_requests()]
        return requests

    def _waiting_requests(self) -> list[Request | None]:
        return [self._inbox.get() for _ in range(self._inbox.qsize())]

    def _answer(self, requests: Iterable[Request | None]) -> None:
        for request in requests:
            if isinstance(request, Read):
                self._report(self._read(self._connected(), request.nodes))

    def _progress(self, text: str) -> None:
        """Report a new step at once, and its counts now and then."""
        step, now = text.partition(":")[0], time.monotonic()
        if step != self._step or now >= self._next_activity:
            self._step, self._next_activity = step, now + ACTIVITY_SECONDS
            self._report(Activity(text))

    def _connected(self) -> dict[int, Switch]:
        with self._lock:
            return dict(self._switches)

    def _faults(self, switches: dict[int, Switch]) -> Faults:
        """A switch that is not connected is dead; a link is dead if either end says so."""
        topology, addressing = self._topology, self.addressing
        links, hosts = set(), set()
        for switch in [switch for switch in switches.values() if switch.dead_ports]:
            node, dead = switch.node, switch.dead_ports
            ports = addressing.switches[node].link_ports
            for port, far in zip(ports, topology.neighbors(node), strict=True):
                if port in dead and far in switches:
                    links.add((min(node, far), max(node, far)))
            hosts |= {h for h in topology.hosts_of(node) if addressing.hosts[h].port in dead}
        nodes = frozenset(node for node in range(topology.nodes) if node not in switches)
        return Faults(frozenset(links), nodes, frozenset(hosts))

    def _read(self, switches: dict[int, Switch], nodes: Iterable[int]) -> FlowDump:
        answers = {}

        def hear(switch: Switch) -> None:
            answers[switch.node] = rules, _ = switch.read_rules()
            if switch.held is None:
                switch.held = rules

        asked = [switches[node] for node in nodes if node in switches]
        self._ask_each(asked, Switch.ask_rules, hear, "reading the rules")
        return FlowDump(answers)

    def _ask_each(
        self,
        switches: Sequence[Switch],
        ask: Callable[[Switch], None],
        hear: Callable[[Switch], None],
        activity: str,
    ) -> None:
        """Ask many switches ahead of hearing their answers, so that they work together."""
        for switch in switches[:ASKED_AT_ONCE]:
            ask(switch)
        for done, switch in enumerate(switches):
            with suppress(SwitchGone):  # its death is in the inbox, for the next round
                hear(switch)
            if done + ASKED_AT_ONCE < len(switches):
                ask(switches[done + ASKED_AT_ONCE])
            self._progress(f"{activity}: {done:,} of {len(switches):,} switches")
