"""Real faults. These operations break and restore parts, then wait for the rerouting."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from hoplab.common.errors import InputError, spell, unknown
from hoplab.common.record import Record
from hoplab.controller.messages import Converged
from hoplab.emu.live import FaultChange, Job, LiveLab
from hoplab.emu.probes.paths import Survivors
from hoplab.topo.faults import Faults, NodeName, parse_faults
from hoplab.topo.topology import Topology

log = logging.getLogger(__name__)

KINDS = ("link", "node", "host")
# BFD gives a link up three intervals after its last packet, even if the carrier is back by then.
BFD_DOUBT_INTERVALS = 6


@dataclass(frozen=True)
class FaultReport(Record):
    """What `fail` or `repair` did.

    `changed` is what the command failed or repaired, and `faults` all that is dead now.
    `reroute_ms` runs from the fault until the switches confirmed the new paths; it is None if
    nothing can detect the fault. `unreachable_pairs` are the live hosts that are cut off.
    Under a user's controller it runs until the last change of a rule, and is None without one.
    `revived` names the stopped processes, and the controller or app, that `repair` brought back.
    """

    controller: str
    changed: Faults
    faults: Faults
    reroute_ms: float | None
    rules_changed: int
    unreachable: int
    unreachable_pairs: tuple[tuple[int, int], ...]
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})
    revived: tuple[str, ...] = ()


def name_faults(job: Job, kind: str, names: Sequence[NodeName], seed: int = 0) -> Faults:
    """As `parts_named`, in a lab, where `all` is all that is dead."""
    lab = job.lab
    if kind == "all" and not names:
        return lab.injected | lab.control.converged(allow_error=True).faults
    return parts_named(lab.topology, kind, names, seed)


def parts_named(topology: Topology, kind: str, names: Sequence[NodeName], seed: int) -> Faults:
    """The faults in words such as `link 0 1`, `link h1 s1`, `node 3` or `host random:2`."""
    if kind not in KINDS:
        raise unknown("kind of fault", kind, KINDS)
    if not names or (kind == "link" and len(names) > 2):
        raise InputError(f"write `{kind} {'A B' if kind == 'link' else 'N'}` or `{kind} random:K`")
    if kind == "link":
        return parse_faults(topology, [names if len(names) == 2 else str(names[0])], seed=seed)
    if kind == "node":
        return parse_faults(topology, nodes=names, seed=seed)
    return parse_faults(topology, hosts=names, seed=seed)


def inject(job: Job, faults: Faults, silent: bool = False) -> FaultReport:
    """Break things, and return once traffic goes round them."""
    lab = job.lab
    if silent and (faults.nodes or faults.hosts):
        raise InputError(
            f"only a link between switches can fail silently: leave {spell('silent')} out"
        )
    with lab.changing:
        before = lab.control.converged()
        start = time.monotonic()
        break_parts(lab, faults, silent)
        if silent and not lab.spec.bfd:
            return _noted(lab, _report(lab, faults, None, 0))
        return _noted(lab, _rerouted(job, faults, start, before, await_faults(job, faults)))


def await_faults(job: Job, faults: Faults) -> Converged:
    """Return when the control plane has seen that these parts are dead."""
    return job.lab.control.converged(
        lambda seen: not still_working(job.lab.topology, faults, seen.faults),
        "notice the fault",
        check=lambda: job.progress("rerouting"),
    )


def restore(job: Job, faults: Faults) -> FaultReport:
    """Restore things, however they were broken, and return once traffic uses them again."""
    lab = job.lab
    with lab.changing:
        # A report from before a switch's death would pass for that of its return.
        dead = faults.nodes & lab.injected.nodes
        before = lab.control.converged(
            lambda seen: dead <= seen.faults.nodes, "notice the fault", allow_error=True
        )
        start = time.monotonic()
        revived = restore_parts(lab, faults)
        after = _await_repair(job, revived)
        if lab.spec.bfd and revived.links:
            doubt = BFD_DOUBT_INTERVALS * lab.spec.bfd_interval_ms / 1000
            time.sleep(max(0, lab.disturbed_at + doubt - time.monotonic()))
            after = _await_repair(job, revived)
        lab.switches.connected(revived.nodes)
        return _noted(lab, _rerouted(job, faults, start, before, after), repair=True)


def _await_repair(job: Job, revived: Faults) -> Converged:
    """Wait for the parts that have not been failed again, as by the watchdog."""
    lab = job.lab

    def noticed(seen: Converged) -> bool:
        return all_working(still_working(lab.topology, revived, lab.injected), seen.faults)

    return lab.control.converged(noticed, "notice the repair", lambda: job.progress("rerouting"))


def fail_dead_switches(lab: LiveLab) -> None:
    """Fail the switches that have lost a process: a datapath may forward without one."""
    with lab.breaking:
        for worker, nodes in lab.switches.workers():
            if (failure := worker.failure) and (dead := frozenset(nodes) - lab.injected.nodes):
                log.info("%s %s", worker.name, failure)
                break_parts(lab, Faults(nodes=dead))


def _noted(lab: LiveLab, report: FaultReport, repair: bool = False) -> FaultReport:
    """Keep the change for those who watch the lab."""
    number = lab.changes[-1].number + 1 if lab.changes else 1
    costs = report.reroute_ms, report.rules_changed
    lab.changes.append(FaultChange(number, repair, report.changed, lab.known_faults(), *costs))
    return report


def break_parts(lab: LiveLab, faults: Faults, silent: bool = False) -> None:
    """Break parts. A dead switch stops and, like one without power, gives no carrier."""
    log.info("failing %s", faults.to_json())
    with lab.breaking:
        for node in faults.nodes:
            lab.switches.stop_switch(node)
        for node in faults.nodes:
            lab.wiring.set_ports(node, up=False)
        for host in faults.hosts:
            _set_host_link(lab, host, up=False)
        for link in faults.links:
            if silent:
                lab.wiring.shaper.silence(link)
                lab.silenced.add(link)
            else:
                lab.wiring.set_link(link, up=False)
        lab.injected |= faults
    lab.disturbed_at = time.monotonic()


def restore_parts(lab: LiveLab, faults: Faults) -> Faults:
    """Restore parts, and return all that should work again: a switch's links and hosts too."""
    log.info("restoring %s", faults.to_json())
    with lab.breaking:
        fail_dead_switches(lab)
        lab.injected = dead = lab.injected - faults
        topology = lab.topology
        own_links = {(min(a, b), max(a, b)) for a in faults.nodes for b in topology.neighbors(a)}
        links = {link for link in own_links | faults.links if not dead.cuts(*link)}
        own_hosts = {host for node in faults.nodes for host in topology.hosts_of(node)}
        hosts = {host for host in own_hosts | faults.hosts if not dead.kills(topology, host)}
        lab.guard.release(links)
        for link in faults.links & lab.silenced:
            lab.wiring.shaper.restore(link)
            lab.silenced.remove(link)
        for link in links | (own_links & lab.silenced):
            if not {*link} & dead.nodes:
                lab.wiring.set_link(link, up=True)
        for host in hosts:
            _set_host_link(lab, host, up=True)
            lab.wiring.configure_host(host)
        for node in faults.nodes:
            lab.switches.start_switch(node)
    lab.disturbed_at = time.monotonic()
    return Faults(frozenset(links), faults.nodes, frozenset(hosts))


def _set_host_link(lab: LiveLab, host: int, up: bool) -> None:
    _, end = lab.wiring.host_ends(host)
    end.namespace.set_up([end.interface], up)


def still_working(topology: Topology, parts: Faults, seen: Faults) -> Faults:
    """The parts that are not seen dead. A dead switch's links and hosts count as seen."""
    links = frozenset(link for link in parts.links if not seen.cuts(*link))
    hosts = frozenset(host for host in parts.hosts if not seen.kills(topology, host))
    return Faults(links, parts.nodes - seen.nodes, hosts)


def all_working(parts: Faults, seen: Faults) -> bool:
    return parts - seen == parts


def _rerouted(
    job: Job, changed: Faults, start: float, before: Converged, after: Converged
) -> FaultReport:
    lab, seconds = job.lab, max(0.0, after.rerouted_at - start)
    if not lab.spec.plan:
        lab.control.await_quiet(lambda: job.progress("rerouting"))
        after = lab.control.converged()
    lab.switches.flush_caches()  # so that the caller's very next packet takes the new path
    rules = after.rules_sent - before.rules_sent
    if channel := lab.control.channel():
        return _report(lab, changed, channel.changed_at - start if rules else None, rules)
    return _report(lab, changed, seconds, rules)


def _report(lab: LiveLab, changed: Faults, seconds: float | None, rules: int) -> FaultReport:
    faults = lab.faults()
    cut_off = Survivors(lab.topology, faults).unreachable_pairs()
    return FaultReport(
        controller=lab.spec.controller_name,
        changed=changed,
        faults=faults,
        reroute_ms=None if seconds is None else round(seconds * 1000, 1),
        rules_changed=max(0, rules),
        unreachable=len(cut_off),
        unreachable_pairs=cut_off,
        topology=lab.topology,
    )
