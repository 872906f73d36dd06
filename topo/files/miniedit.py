"""The `.mn` file of MiniEdit, Mininet's editor, with the addresses and ports that it gives."""

from collections import Counter
from typing import Any

from mininet.util import natural

from hoplab.common.usercode import failing
from hoplab.topo.files import mininet_topo
from hoplab.topo.files.draft import Draft, name_of
from hoplab.topo.files.host_lists import entries, links_of
from hoplab.topo.files.json_values import link_parts
from hoplab.topo.files.source import GraphFile

_NODE_KEYS = ("hostname", "number", "nodeNum", "x", "y", "ip", "dpid", "controllers")
_DEFAULTS = [("sched", "host"), ("netflow", "0"), ("sflow", "0")]
_DEFAULTS += [("switchType", "default"), ("switchType", "ovs")]


def draft_of(source: GraphFile, graph: dict[str, Any]) -> Draft:
    draft, omissions = Draft(source.path), mininet_topo.Omissions()
    taken: dict[object, str] = {}
    for section, address in ("hosts", "ip"), ("switches", "dpid"):
        for name, options in sorted(entries(source, graph, section), key=lambda e: natural(e[0])):
            changed = {
                key: value for key, value in options.items() if (key, value) not in _DEFAULTS
            }
            if kind := changed.pop("switchType", None):
                changed[f"the type {kind}"] = True
            kept = omissions.keep(name, changed, _NODE_KEYS)
            if address == "ip":
                with failing(f"{source.path}: cannot give {name} an address"):
                    value = mininet_topo.with_prefix(kept.get("ip") or _default_ip(graph, kept))
            else:
                value = kept.get("dpid") or mininet_topo.default_datapath_id(name)
            # The editor repeats numbers by itself, as in R1 and S1, and saves such drawings.
            if value and (owner := taken.setdefault(str(value).partition("/")[0], name)) != name:
                draft.notes.append(f"{name} has the {address} of {owner}, and gets another")
                value = None
            kind = "host" if section == "hosts" else "switch"
            draft.declare(name, {"type": kind, address: value, **_place(kept)})
    ports: Counter[str] = Counter({key: not node.is_host for key, node in draft.nodes.items()})
    for index, link in enumerate(links_of(source, graph), 1):
        ends, options = link_parts(source, link, index)
        a, b = map(name_of, ends)
        options |= {"node1": a, "port1": int(ports[a]), "port2": int(ports[b])}
        draft.link(a, b, mininet_topo.link_units(options), declared=True)
        ports.update([a, b])
    for name, _ in entries(source, graph, "controllers"):
        omissions.keep(name, {"the controller": name}, ())
    omissions.report(draft)
    return draft


def _default_ip(graph: dict[str, Any], options: dict[str, Any]) -> str:
    base = graph.get("application", {}).get("ipBase", mininet_topo.IP_BASE)
    number = int(options.get("nodeNum") or options["number"])
    return mininet_topo.default_ip(number, base).partition("/")[0]


def _place(options: dict[str, Any]) -> dict[str, object]:
    """The editor's y grows downwards."""
    return {"x": options.get("x"), "y": f"-{options.get('y')}"}
