"""Reads a lab a few times a second, and posts what it shows."""

import threading
from collections.abc import Callable
from dataclasses import replace

from hoplab.api.lab import Lab
from hoplab.common.errors import HoplabError, InputError
from hoplab.emu.operations.counters import Counters
from hoplab.topo.topology import Topology
from hoplab.view.board import Board
from hoplab.view.events import FaultEvents
from hoplab.view.rates import Rates
from hoplab.view.scene import link_ends, link_settings

READING_SECONDS = 0.6
LOG_LINES, LOG_LINE_LENGTH = 300, 500


class Watcher:
    """Posts the sections `load`, `dead`, `settings`, `log` and `lab`, and the faults' events."""

    def __init__(self, lab: Lab, topology: Topology, board: Board, with_log: bool) -> None:
        self._lab, self._topology, self._board, self._with_log = lab, topology, board, with_log
        self._link_number = {ends: index for index, ends in enumerate(link_ends(topology))}
        self._due = threading.Event()
        self._stopped = False
        self.ended = False
        self.rates = Rates(len(topology.links))
        self.latest = first = lab.counters()
        self._events = FaultEvents(topology, board, first)
        self._post_settings(first)
        self._post(first)

    def run(self, rerouted: Callable[[], None]) -> None:
        """Read until `stop` or the lab's end. `rerouted` is called after each change of faults."""
        while not self.ended:
            self._due.wait(READING_SECONDS)
            self._due.clear()
            if self._stopped:
                return
            try:
                reading = self._lab.counters()
                self._post(reading)
                if self._events.notice(reading):
                    rerouted()
            except HoplabError as error:
                self._post_trouble(error)

    def hurry(self) -> None:
        """Take the next reading now."""
        self._due.set()

    def stop(self) -> None:
        self._stopped = True
        self.hurry()

    def _post(self, reading: Counters) -> None:
        if reading.shaping != self.latest.shaping:
            self._post_settings(reading)
        self.latest, faults, number = reading, reading.faults, self._link_number
        dead = {
            "nodes": sorted([*faults.nodes, *(self._topology.nodes + h for h in faults.hosts)]),
            "links": sorted(number[link] for link in faults.links),
            "silent": sorted(number[link] for link in reading.silent),
        }
        load = self.rates.add(replace(reading, shaping=None, changes=()))
        self._board.post(load=load, dead=dead, lab={"state": "live"})
        if self._with_log:
            lines = self._lab.logs(lines=LOG_LINES).lines
            self._board.post(log=[line[:LOG_LINE_LENGTH] for line in lines])

    def _post_settings(self, reading: Counters) -> None:
        every = link_settings(self._topology, reading.shaping)
        kinds = {settings: index for index, settings in enumerate(dict.fromkeys(every))}
        unit = reading.shaping and reading.shaping.unit_mbit_per_s
        settings = {
            "kinds": [settings.to_json() for settings in kinds],
            "of_link": [kinds[settings] for settings in every],
            "unit_mbit_per_s": unit,
        }
        self._board.post(settings=settings)

    def _post_trouble(self, error: HoplabError) -> None:
        try:
            Lab.attach(self._lab.name)
        except InputError:
            self.ended = True
            self._board.add_event("note", "The lab has ended")
        self._board.post(lab={"state": "ended" if self.ended else "trouble", "cause": str(error)})
