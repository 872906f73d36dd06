"""One switch in the agent: its ports, its tables, and their image in the kernel."""

import struct
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from hoplab.emu.switches.bpf.linker import Linker
from hoplab.emu.switches.bpf.links import Port
from hoplab.emu.switches.bpf.maps import Maps
from hoplab.emu.switches.bpf.parsing import FlowMod, GroupMod
from hoplab.emu.switches.bpf.tables import Tables

_DESCRIPTION = struct.Struct("!I4x6s2x16sIII12xI4x")
_PORT_DOWN, _LINK_DOWN, _LIVE = 1, 1, 4
_TEN_GIGABIT_COPPER, _KILOBITS = 0x840, 10_000_000  # what a veth claims to be


class SwitchSetup(NamedTuple):
    """What the agent is told of a switch. `interfaces` has the indexes of its ports, by number."""

    device: str
    datapath_id: int
    namespace: Path
    door: Path
    interfaces: Mapping[int, int]


def describe(number: int, port: Port) -> bytes:
    """A port as OpenFlow has it."""
    config, state = 0 if port.up else _PORT_DOWN, _LIVE if port.live else _LINK_DOWN
    speed = _TEN_GIGABIT_COPPER, _KILOBITS
    return _DESCRIPTION.pack(number, port.mac, port.name, config, state, *speed)


class Switch:
    """While it is not `running` it has no rules and no connections."""

    def __init__(self, node: int, setup: SwitchSetup, maps: Maps) -> None:
        self.node, self.setup, self.maps = node, setup, maps
        self.running = False
        self.started = 0.0
        self.ports: dict[int, Port] = {}
        self.tables = Tables()

    def start(self) -> None:
        self.running, self.started = True, time.monotonic()

    def stop(self) -> None:
        self.running, self.tables = False, Tables()
        self.maps.install(self.node, None)
        self.note("stopped")

    def commit(self, changes: Iterable[FlowMod | GroupMod]) -> None:
        """Make all of these changes at one instant, or refuse and make none."""
        tables, now = self.tables.copy(), time.monotonic()
        for change in changes:
            tables.apply(change, now)
        self.maps.install(self.node, Linker(tables, self.setup.interfaces))
        self.tables = tables

    def update_port(self, number: int, port: Port | None) -> None:
        """Take a port's new state, which is None if it was deleted. Groups follow it at once."""
        live = port is not None and port.live
        self.maps.set_port(self.setup.interfaces[number], self.node, number, live)
        if port:
            self.ports[number] = port
        else:
            del self.ports[number]

    def note(self, text: str) -> None:
        """Add a line to the switch's log, which is among the agent's output."""
        print(f"{time.strftime('%FT%TZ', time.gmtime())}|{self.setup.device}|{text}", flush=True)
