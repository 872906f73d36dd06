"""From a draft to a network: hosts on switches, parallel links bundled, and all numbered."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from hoplab.common.errors import warn
from hoplab.common.wording import count_of
from hoplab.topo.files.addresses import datapath_ids, default_gateways, ip_addresses, mac_addresses
from hoplab.topo.files.attributes import Cable, read_cables
from hoplab.topo.files.draft import Draft, require_size, shown_label, some
from hoplab.topo.files.imported import ImportedGraph, ReadingChanges
from hoplab.topo.links import HOST_CLASS, PLAIN_LINK, LinkProperties, bundle
from hoplab.topo.topology import Host, Link

Pair = tuple[str, str]


def assemble(
    draft: Draft, name: str, one_way_hint: str | None, plain: bool = False
) -> ImportedGraph:
    """The network, with one warning of all that reading changed.

    A one-way link is refused with `one_way_hint`, or made two-way if that is None. `plain` leaves
    out rates, delays, losses and queues.
    """
    if not draft.nodes:
        raise draft.error("it holds no nodes")
    bundles, changes = _bundles(draft, _two_way(draft, read_cables(draft, plain), one_way_hint))
    draft.mark_other_hosts()
    order = _file_order(draft)
    hosts = _hosts(draft, order, bundles)
    switches = [*dict.fromkeys(switch for switch, _ in hosts)]
    edge_switches, with_hosts = len(switches), set(switches)
    switches += [key for key in order if key not in with_hosts and not draft.nodes[key].is_host]
    ids = {key: switch for switch, key in enumerate(switches)}
    listed = any(draft.nodes[key].is_host for key in order)
    if switches != order and not listed:
        draft.notes.append("the nodes that have hosts are numbered first")

    links: dict[Link, LinkProperties] = {}
    ports: dict[Link, int] = {}
    for (a, b), cable in bundles.items():
        if a in ids and b in ids:
            links[min(ids[a], ids[b]), max(ids[a], ids[b])] = cable.link
            for near, far in ((a, b), (b, a)) if cable.ports else ():
                if port := _switch_port(draft, cable, near):
                    ports[ids[near], ids[far]] = port
    labels = [_switch_label(draft, key) for key in switches]
    nodes = [draft.nodes[key] for key in switches]
    dpids = datapath_ids(draft, (key for key in switches if not draft.nodes[key].is_host))
    graph = ImportedGraph(
        name,
        labels,
        links,
        keys={key: id_ for key, id_ in ids.items() if key != labels[id_]},
        places={id_: node.place for id_, node in enumerate(nodes) if node.place},
        changes=changes,
        edge_switches=edge_switches,
        hosts=[replace(host, switch=ids[switch]) for switch, host in hosts]
        if listed or len(hosts) > edge_switches
        else None,
        properties={pair: link for pair, link in links.items() if link is not PLAIN_LINK},
        datapath_ids={ids[key]: dpid for key, dpid in dpids.items()},
        port_numbers=ports,
    )
    unrated = sum(not link.rate for link in links.values())
    if 0 < unrated < len(links) and not listed:
        draft.notes.append(f"{unrated:,} of {len(links):,} links have no rate, and are unlimited")
    _report(draft, graph)
    return graph


def _two_way(draft: Draft, cables: Iterable[Cable], hint: str | None) -> list[Cable]:
    """The cables, with each two opposite arcs as one."""
    links: list[Cable] = []
    arcs: dict[Pair, list[Cable]] = defaultdict(list)
    for cable in cables:
        (arcs[cable.a, cable.b] if cable.one_way and cable.a != cable.b else links).append(cable)
    linked = {_pair(cable.a, cable.b) for cable in links} if arcs else set()
    lone = [(a, b) for a, b in arcs if (b, a) not in arcs and _pair(a, b) not in linked]
    if lone and hint:
        a, b = (draft.nodes[end].label for end in lone[0])
        raise draft.error(
            f"it has {count_of(len(lone), 'one-way link')}, such as '{a}' to '{b}' without "
            f"'{b}' to '{a}': {hint}"
        )
    for (a, b), forth in arcs.items():
        if a < b or (b, a) not in arcs:
            for one, other in zip_longest(forth, arcs.get((b, a), ())):
                links.append(_both(draft, one, other) if one and other else one or other)
    return links


def _both(draft: Draft, one: Cable, other: Cable) -> Cable:
    """Two directions as one link, which is as bad as the worse of them."""
    link = one.link
    if link != other.link:
        draft.notes.append("a link whose directions differ has the worse rate, delay and loss")
        rate, queue = (
            min(filter(None, (getattr(link, name), getattr(other.link, name))), default=None)
            for name in ("rate", "queue")
        )
        link = replace(bundle([link, other.link]), rate=rate, queue=queue, cables=link.cables)
    return one._replace(link=link, ports=other.ports | one.ports)


def _bundles(draft: Draft, cables: Sequence[Cable]) -> tuple[dict[Pair, Cable], ReadingChanges]:
    """One cable for each linked pair. Parallel ones add up, and keep the ports of the first."""
    parallel: dict[Pair, list[Cable]] = defaultdict(list)
    used: dict[tuple[str, int], Cable] = {}
    for cable in cables:
        for end, port in cable.ports.items():
            if (first := used.setdefault((end, port), cable)) is not cable:
                raise draft.error(
                    f"port {port} of {draft.nodes[end].label} is used twice, by the links "
                    f"{first.a}-{first.b} and {cable.a}-{cable.b}: give each its own",
                    cable.line,
                )
        if cable.a != cable.b:
            parallel[_pair(cable.a, cable.b)].append(cable)
    kept = sum(map(len, parallel.values()))
    bundles = {
        pair: first._replace(link=bundle([each.link for each in (first, *more)])) if more else first
        for pair, (first, *more) in parallel.items()
    }
    return bundles, ReadingChanges(kept - len(bundles), len(cables) - kept)


def _pair(a: str, b: str) -> Pair:
    return (a, b) if a < b else (b, a)


def _file_order(draft: Draft) -> list[str]:
    """The keys in order of appearance, unless all nodes, or all switches, are named 0 to N-1."""
    switches = [key for key, node in draft.nodes.items() if not node.is_host]
    for keys in (list(draft.nodes), switches):
        numbers = [str(number) for number in range(len(keys))]
        for names in ([draft.nodes[key].label for key in keys], keys):
            key_of = dict(zip(names, keys, strict=True))
            if key_of.keys() == set(numbers):
                return [*dict.fromkeys([*map(key_of.__getitem__, numbers), *draft.nodes])]
    return list(draft.nodes)


def _hosts(draft: Draft, order: list[str], bundles: dict[Pair, Cable]) -> list[tuple[str, Host]]:
    """Each host, in the order of their ids, with the key of its switch."""
    neighbours: dict[str, list[str]] = {key: [] for key in order if draft.nodes[key].is_host}
    for a, b in bundles if neighbours else ():
        neighbours.get(a, []).append(b)
        neighbours.get(b, []).append(a)
    if unlinked := [draft.nodes[key].label for key, near in neighbours.items() if not near]:
        draft.notes.append(
            f"{count_of(len(unlinked), 'unlinked host')} left out ({some(unlinked)})"
        )
    linked = [key for key, near in neighbours.items() if near]
    ips, macs = ip_addresses(draft, linked), mac_addresses(draft, linked)
    gateways = default_gateways(draft, linked)
    counts = [node.hosts for node in draft.nodes.values() if node.hosts is not None]
    # Where only hosts are marked, the other nodes have none.
    unsaid = int(not neighbours and (not any(counts) or not all(counts)))
    require_size(draft.origin, nodes=sum(counts))
    hosts = []
    for key in order:
        node = draft.nodes[key]
        if not node.is_host:
            hosts += [(key, Host(0))] * (unsaid if node.hosts is None else node.hosts)
        elif near := neighbours[key]:
            host = Host(
                0,
                shown_label(node.label),
                ip=ips.get(key),
                mac=macs.get(key),
                default_gateway=gateways.get(key),
            )
            if len(near) > 1 or neighbours.get(near[0]) == [key] or len(neighbours) == len(order):
                hosts.append((key, host))  # it forwards, so it is a switch as well
                continue
            cable = bundles[_pair(key, near[0])]
            link = replace(cable.link, link_class=HOST_CLASS)
            port, own = _switch_port(draft, cable, near[0]), cable.ports.get(key)
            hosts.append((near[0], replace(host, link=link, port=port, own_port=own)))
    if not hosts:
        raise draft.error("no node is an endpoint: mark those that have a host, or link a host")
    return hosts


def _switch_port(draft: Draft, cable: Cable, key: str) -> int | None:
    """The port at this end of the cable, unless it is a host's, or 0, which OpenFlow lacks."""
    if draft.nodes[key].is_host:
        return None
    if cable.ports.get(key) == 0:
        draft.notes.append("a switch's port 0 gets another number, as OpenFlow's begin at 1")
    return cable.ports.get(key) or None


def _switch_label(draft: Draft, key: str) -> str:
    """A host that forwards keeps its name, so its switch needs another."""
    node = draft.nodes[key]
    return shown_label(node.label) + ("_sw" if node.is_host and not node.label.isdecimal() else "")


def _report(draft: Draft, graph: ImportedGraph) -> None:
    alone = [node for node in range(graph.nodes) if graph.nodes > 1 and not graph.neighbors(node)]
    counts = [
        (graph.changes.parallel_links_merged, "parallel link", "merged, with capacities added"),
        (graph.changes.self_loops_dropped, "self-loop", "dropped"),
        (len(alone), "isolated node", f"kept ({some([*map(graph.address, alone[:4])])})"),
    ]
    notes = [f"{count_of(number, noun)} {fate}" for number, noun, fate in counts if number]
    notes += dict.fromkeys(draft.notes)
    if draft.ignored:
        notes.append(f"link attributes ignored: {some(draft.ignored, 30)}")
    if notes:
        warn(shown_label(f"{draft.origin}: {'; '.join(notes)}"))
