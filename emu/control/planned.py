"""Hoplab's own controller, which installs the tables of a plan."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from hoplab.common.logs import LOGGER
from hoplab.controller.messages import Drain, Pin, Start
from hoplab.controller.pinned import PinnedPath
from hoplab.emu.control.own_process import OwnProcess
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.routing.plan import Plan

DRAIN_SECONDS = 0.02  # old rules stay this long, beyond the time that shaped links may take
MAX_DRAIN_SECONDS = 30  # reading the rules waits for it


class PlannedControl(OwnProcess):
    """Installs the tables of a plan. A packet may need `transit` seconds to cross the network."""

    def __init__(self, plan: Plan, private: Path, transit: float = 0) -> None:
        self._plan = plan
        self._table = lru_cache(1)(plan.table)
        self._drain = _drain_seconds(transit)
        self._pinned: tuple[PinnedPath, ...] = ()
        super().__init__(plan.routed.topology, private)
        self.transcript.addFilter(logging.Filter("hoplab.controller"))
        LOGGER.addHandler(self.transcript)

    def planned_table(self, faults: Faults) -> ForwardingTable:
        return self._table(faults)

    def allow_for(self, transit: float) -> None:
        with self._one_request:
            self._drain = _drain_seconds(transit)
            self._send(Drain(self._drain))

    def pin(self, pinned: Sequence[PinnedPath]) -> None:
        with self._one_request:
            self._pinned = tuple(pinned)
            self.converged(lambda _: self._send(Pin(self._pinned)))
            self.converged(lambda report: report.pinned == self._pinned, "install the paths")

    def _first_message(self, reconnect: float | None) -> Start:
        return Start(self._plan.routed.topology, reconnect, self._plan, self._pinned, self._drain)


def _drain_seconds(transit: float) -> float:
    return min(DRAIN_SECONDS + transit, MAX_DRAIN_SECONDS)
