"""The operations that describe a lab and read its rules back."""

from collections.abc import Sequence
from dataclasses import dataclass

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.controller.addressing import host_ip
from hoplab.controller.explain import RuleView, explain
from hoplab.emu.links.settings import ShapingView
from hoplab.emu.live import Job
from hoplab.emu.spec import Datapath, host_name, switch_name
from hoplab.topo.faults import Faults, NodeName
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class HostView(Record):
    id: int
    name: str
    ip: str
    address: str


@dataclass(frozen=True)
class LabStatus(Record):
    """A running lab. `faults` are those that the controller has seen."""

    name: str
    network: str
    routing: str
    datapath: Datapath
    switches: int
    links: int
    hosts: tuple[HostView, ...]
    faults: Faults
    controller_restarts: int
    shaping: ShapingView | None


@dataclass(frozen=True)
class SwitchView(Record):
    """One switch's rules; a dead one has none. `raw` has its own tools' lines, if asked for."""

    id: int
    address: str
    alive: bool
    rules: tuple[RuleView, ...]
    raw: tuple[str, ...] | None


@dataclass(frozen=True)
class Rules(Record):
    """The switches' rules: compiled for a network if `planned`, else read from a lab."""

    network: str
    routing: str
    planned: bool
    switches: tuple[SwitchView, ...]


def status(job: Job) -> LabStatus:
    lab, topology = job.lab, job.lab.topology
    return LabStatus(
        name=lab.spec.name,
        network=topology.name,
        routing=lab.spec.plan.routed.routing,
        datapath=lab.spec.datapath,
        switches=topology.nodes,
        links=len(topology.links),
        shaping=lab.wiring.shaper.view(),
        hosts=tuple(
            HostView(node, host_name(node), host_ip(node), topology.address(node))
            for node in range(topology.endpoints)
        ),
        faults=lab.control.converged(allow_error=True).faults,
        controller_restarts=lab.control.restarts,
    )


def topology_of(job: Job) -> Topology:
    return job.lab.topology


def place_of(job: Job, name: NodeName) -> str:
    """Where `exec` runs: in `h3`, beside `s3`, or in the host of a node named otherwise."""
    if isinstance(name, str) and name[1:].isdecimal() and name[0] in "sh":
        node = job.lab.topology.node(f"id:{name[1:]}")
        return switch_name(node) if name[0] == "s" else host_name(job.lab.host(node))
    try:
        return host_name(job.lab.host(name))
    except InputError as error:
        raise InputError(f"{error}; or name a host or a switch, as in h0 or s0") from None


def held_rules(job: Job, switches: Sequence[NodeName] | None, raw: bool) -> Rules:
    """What the switches really hold, with their counters brought up to date."""
    lab = job.lab
    nodes = [lab.node(name) for name in switches] if switches else range(lab.topology.nodes)
    lab.switches.flush_caches(nodes)
    held = lab.control.read(nodes).switches
    table = lab.table(allow_error=True)
    views = []
    for node in nodes:
        job.progress(f"reading the rules of switch {node}")
        alive = node in held
        rules = explain(table, node, *held[node]) if alive else ()
        lines = lab.switches.dump(node) if alive and raw else ()
        views.append(
            SwitchView(node, lab.topology.address(node), alive, rules, lines if raw else None)
        )
    return Rules(lab.topology.name, table.routing, False, tuple(views))
