"""The operations that describe a lab and read its rules back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.controller.apps.choice import PLANNED
from hoplab.controller.explain import RuleView, explain
from hoplab.emu.control.channel import ControllerError
from hoplab.emu.control.loops import Loop
from hoplab.emu.links.settings import ShapingView
from hoplab.emu.spec import Datapath
from hoplab.topo.faults import Faults, NodeName
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology

if TYPE_CHECKING:  # a lab needs Linux, and the planned rules do not
    from hoplab.emu.live import Job


@dataclass(frozen=True)
class HostView(Record):
    """A host of a lab. `address` is that of its `switch`."""

    id: int
    name: str
    ip: str
    address: str
    switch: int
    mac: str
    interface: str
    ipv6: str | None


@dataclass(frozen=True)
class LabStatus(Record):
    """A running lab. `faults` are those that the controller has seen.

    The `undetected` faults lose packets, but it has not seen them: silent links, and switches
    that died a moment ago. `process_problems` say which processes are stopped or have ended.
    Each of the `loops` is stopped by a link that stays down until it is repaired.
    """

    name: str
    network: str
    routing: str | None
    path_choice: str | None
    controller: str
    datapath: Datapath
    switches: int
    links: int
    hosts: tuple[HostView, ...]
    faults: Faults
    undetected: Faults
    process_problems: tuple[str, ...]
    loops: tuple[Loop, ...]
    controller_restarts: int
    controller_errors: tuple[ControllerError, ...]
    shaping: ShapingView | None
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})


@dataclass(frozen=True)
class SwitchView(Record):
    """One switch's rules; a dead one has none. `raw` has its own tools' lines, if asked for."""

    id: int
    name: str
    address: str
    alive: bool
    rules: tuple[RuleView, ...]
    raw: tuple[str, ...] | None


@dataclass(frozen=True)
class Rules(Record):
    """The switches' rules: compiled for a network if `planned`, else read from a lab."""

    network: str
    routing: str | None
    planned: bool
    switches: tuple[SwitchView, ...]
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})
    controller: str = PLANNED


def status(job: "Job") -> LabStatus:
    from hoplab.emu.operations.watchdog import process_problems, undetected

    lab, topology = job.lab, job.lab.topology
    seen = lab.control.converged(allow_error=True).faults
    return LabStatus(
        name=lab.spec.name,
        network=topology.name,
        routing=lab.routing(),
        path_choice=lab.spec.path_choice,
        controller=lab.spec.controller_name,
        datapath=lab.spec.datapath,
        switches=topology.nodes,
        links=len(topology.links),
        shaping=lab.wiring.shaper.view(),
        hosts=tuple(
            HostView(
                id_,
                h.name,
                h.ip,
                topology.address(h.switch),
                h.switch,
                h.mac,
                h.interface,
                h.ipv6 if lab.spec.ipv6 else None,
            )
            for id_, h in enumerate(lab.addressing.hosts)
        ),
        faults=seen,
        undetected=undetected(lab, seen),
        process_problems=tuple(process_problems(lab)),
        loops=lab.guard.loops,
        controller_restarts=lab.control.restarts,
        controller_errors=lab.controller_errors(),
        topology=topology,
    )


def topology_of(job: "Job") -> Topology:
    return job.lab.topology


def table_of(job: "Job") -> ForwardingTable:
    return job.lab.table()


def place_of(topology: Topology, name: NodeName) -> str:
    """The name of the host or the switch in which `exec` runs.

    An id is a host's. A switch's address stands for its only host, unless that has its own name.
    """
    text = str(name).strip()
    if isinstance(name, str) and (host := topology.find_host(text)) is not None:
        return topology.host_name(host)
    if isinstance(name, str) and (node := topology.find_switch(text)) is not None:
        return topology.switch_name(node)
    try:
        if not text.removeprefix("id:").isdecimal():
            hosts = topology.hosts_of(node := topology.node(name))
            if len(hosts) != 1 or topology.host(hosts[0]).name:
                return topology.switch_name(node)
        return topology.host_name(topology.endpoint(name))
    except InputError as error:
        examples = f"{topology.host_name(0)} or {topology.switch_name(0)}"
        raise InputError(f"{error}; or name a host or a switch, as in {examples}") from None


def find_place(job: "Job", name: NodeName) -> str:
    return place_of(job.lab.topology, name)


def held_rules(job: "Job", switches: Sequence[NodeName] | None, raw: bool) -> Rules:
    """What the switches really hold, with their counters brought up to date."""
    lab, topology = job.lab, job.lab.topology
    nodes = list(map(topology.node, switches or range(topology.nodes)))
    lab.switches.flush_caches(nodes)
    held = lab.control.read(nodes).switches
    table = lab.table(allow_error=True) if lab.spec.plan else topology
    views, controller = [], lab.spec.controller_name
    for node in nodes:
        job.progress(f"reading the rules of switch {topology.shown(node)}")
        alive = node in held
        rules = explain(table, node, *held[node]) if alive else ()
        lines = lab.switches.dump(node) if alive and raw else ()
        name, address = topology.switch_name(node), topology.address(node)
        views.append(SwitchView(node, name, address, alive, rules, lines if raw else None))
    return Rules(topology.name, lab.routing(), False, tuple(views), topology, controller)
