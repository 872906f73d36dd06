"""Mininet's `Topo`, with the names, addresses, datapath ids and ports that Mininet would give."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

from mininet.topo import Topo
from mininet.util import ipAdd, macColonHex, natural, netParse

from hoplab.common.rows import NUMBER
from hoplab.common.usercode import failing
from hoplab.topo.files.draft import Draft, some

LINE = "_line"  # the option that holds the line on which a node or a link was added
IP_BASE = "10.0.0.0/8"

_VIA = re.compile(r"\bvia\s+([0-9]+(\.[0-9]+){3})\b")
_USUAL_CLASSES = {"Host", "Node", "OVSSwitch", "Link", "TCLink", "TCULink", "Intf", "TCIntf"}
_CLASS_OPTIONS = ("cls", "cls1", "cls2", "intf")
_HOST_OPTIONS = {"ip", "mac"}
_SWITCH_OPTIONS = {"dpid"}
_END_OPTIONS = {"node1", "node2", "port1", "port2"}
_LINK_OPTIONS = ("bw", "delay", "loss", "max_queue_size", *sorted(_END_OPTIONS))
# These change nothing in Mininet either, or only how it starts.
_NO_EFFECT = {LINE, "isSwitch", "batch", "use_htb", "fast"}

Options = Mapping[str, Any]


def is_topo(value: object) -> TypeGuard[Topo]:
    return isinstance(value, Topo)


def is_topo_class(value: object) -> TypeGuard[type[Topo]]:
    return isinstance(value, type) and issubclass(value, Topo)


def instance_of(kind: type[Topo]) -> Topo:
    """The `Topo` that the class builds without arguments."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    with failing(f"{kind.__name__}() failed", file):
        return kind()


def is_converted(graph: Any) -> bool:
    """Whether a NetworkX graph is the result of `Topo.convertTo`."""
    return any(options.keys() >= _END_OPTIONS for _, _, options in graph.edges(data=True))


def draft_of_topo(topo: Topo, origin: str, settings: Options | None = None) -> Draft:
    """`settings` are the keywords that a script gives `Mininet` beside the `Topo`."""
    if not hasattr(topo, "g"):
        raise Draft(origin).error(f"{type(topo).__name__}.__init__ must call Topo.__init__(self)")
    return draft_of(topo.g.nodes(data=True), topo.g.edges(data=True), origin, settings or {})


def draft_of(
    nodes: Iterable[tuple[Any, Options]],
    links: Iterable[tuple[Any, Any, Options]],
    origin: str,
    settings: Options | None = None,
) -> Draft:
    """The draft of a `Topo`'s nodes and links, in the order in which Mininet adds them."""
    reader = _TopoReader(origin, settings or {})
    for name, options in sorted(nodes, key=lambda node: natural(node[0])):
        (reader.add_switch if options.get("isSwitch") else reader.add_host)(str(name), options)
    for a, b, options in sorted(links, key=lambda link: link[2].get(LINE) or 0):
        first, second = (b, a) if options.get("node1") == b else (a, b)
        reader.add_link(str(first), str(second), options)
    return reader.finish()


def default_datapath_id(name: str) -> int | None:
    """Mininet takes the first number in a switch's name."""
    number = re.search("[0-9]+", name)
    return int(number[0]) if number else None


def default_ip(number: int, base: str = IP_BASE) -> str:
    """The address of Mininet's host `number`, counted from 1, in the network `base`."""
    network, prefix = netParse(base)
    first = network & (0xFFFFFFFF >> prefix) or 1
    return f"{ipAdd(first + number - 1, prefix, network)}/{prefix}"


def with_prefix(ip: object) -> object:
    return ip if not ip or "/" in str(ip) else f"{ip}/8"


def link_units(options: Options) -> dict[str, Any]:
    """A link's options, with the units that Mininet and tc give numbers that have none."""
    units = {"delay": "us", "loss": "%"}
    return {
        name: f"{value}{units[name]}" if name in units and NUMBER.fullmatch(str(value)) else value
        for name, value in options.items()
    }


class Omissions:
    """The options of nodes and links that Hoplab cannot honour, each with those that have it."""

    def __init__(self) -> None:
        self._owners: dict[str, list[str]] = defaultdict(list)

    def keep(self, owner: str, options: Options, wanted: Iterable[str]) -> dict[str, Any]:
        """The `wanted` options. The others that are set count as omitted."""
        kept = {name: options[name] for name in wanted if name in options}
        for name, value in options.items():
            if name in kept or name in _NO_EFFECT:
                continue
            if name in _CLASS_OPTIONS and value:
                kind = getattr(value, "__name__", type(value).__name__)
                is_mininets = str(getattr(value, "__module__", "")).startswith("mininet.")
                if not (is_mininets and kind in _USUAL_CLASSES):
                    self._owners[f"the class {kind}"].append(owner)
            elif value not in (None, "", 0, [], {}) or name == "inNamespace":
                self._owners[name].append(owner)
        return kept

    def report(self, draft: Draft) -> None:
        if self._owners:
            listed = (f"{what} ({some(owners)})" for what, owners in self._owners.items())
            draft.notes.append(f"built without what Hoplab cannot honour: {', '.join(listed)}")


class _TopoReader:
    def __init__(self, origin: str, settings: Options) -> None:
        self._draft, self._omissions = Draft(origin), Omissions()
        self._settings, self._hosts = settings, 0

    def add_switch(self, name: str, options: Options) -> None:
        dpid = self._omissions.keep(name, options, _SWITCH_OPTIONS).get("dpid")
        self._draft.declare(name, {"dpid": dpid or default_datapath_id(name)}, options.get(LINE))

    def add_host(self, name: str, options: Options) -> None:
        self._hosts += 1
        with failing(f"{self._draft.origin}: cannot give {name} an address in `ipBase`"):
            ip = default_ip(self._hosts, self._settings.get("ipBase", IP_BASE))
        mac = macColonHex(self._hosts) if self._settings.get("autoSetMacs") else None
        via = _VIA.search(str(options.get("defaultRoute")))
        options = {**options, "defaultRoute": None} if via else options
        given = {"ip": ip, "mac": mac} | self._omissions.keep(name, options, _HOST_OPTIONS)
        attributes = {"type": "host", "ip": with_prefix(given["ip"]), "mac": given["mac"]}
        attributes["default_gateway"] = via and via[1]
        self._draft.declare(name, attributes, options.get(LINE))

    def add_link(self, a: str, b: str, options: Options) -> None:
        """`params1` and `params2` hold the options of one end, and so of one direction."""
        shared, directions = dict(options), []
        ends = [
            (shared.pop(f"params{end}", None) or {}, shared.pop(f"addr{end}", None)) for end in "12"
        ]
        for name, (params, mac) in zip((a, b), ends, strict=True):
            own, node = {**params, "mac": mac, **shared}, self._draft.nodes[name]
            for address in _HOST_OPTIONS if node.is_host else ():
                if own.get(address) and address not in node.addresses:
                    node.addresses[address] = own.pop(address)
            directions.append(link_units(self._omissions.keep(f"{a}-{b}", own, _LINK_OPTIONS)))
        forth, back = directions
        self._draft.link(a, b, forth, one_way=forth != back, line=options.get(LINE))
        if forth != back:
            self._draft.link(b, a, back, one_way=True, line=options.get(LINE))

    def finish(self) -> Draft:
        draft = self._draft
        if draft.nodes and not self._hosts:
            draft.notes.append("it has no hosts, so each switch gets one")
        if bare := [
            k for k, node in draft.nodes.items() if node.is_host and "ip" not in node.addresses
        ]:
            draft.notes.append(f"hosts without an IP address get one ({some(bare)})")
        self._omissions.report(draft)
        return draft
