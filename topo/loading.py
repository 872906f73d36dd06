"""From what users call a network to its topology."""

import os
import re
from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from hoplab.common.errors import InputError, spell, unknown, warn
from hoplab.common.usercode import names_function
from hoplab.topo.families import FAMILIES
from hoplab.topo.families.arguments import require
from hoplab.topo.families.product import Product
from hoplab.topo.faults import LinkName, find_host_link, parse_link
from hoplab.topo.links import HOST_CLASS, Changes
from hoplab.topo.topology import HOSTS_A_SWITCH, Link, Overrides, Topology

if TYPE_CHECKING:
    import networkx as nx
    from mininet.topo import Topo

Net: TypeAlias = Union[str, os.PathLike[str], Topology, "nx.Graph[Any]", "Topo", "type[Topo]"]

BUILT_IN = (*FAMILIES, "product")
_HOSTS = re.compile(r"[:,] *hosts *=([^,+]*)", re.IGNORECASE)


def network(net: Net) -> Topology:
    """The network `net`: a family such as `"mh:4,16"`, a file, a NetworkX graph or a `Topo`."""
    if isinstance(net, Topology):
        return net
    if isinstance(net, str):
        return _named(net)
    if isinstance(net, os.PathLike):
        path = os.fspath(net)
        return _named(os.path.join(".", path) if path in BUILT_IN else path)
    from hoplab.topo.files.python import from_object

    return from_object(net)


def link_overrides(
    topology: Topology, every: Changes, named: Iterable[tuple[LinkName, Changes]]
) -> Overrides:
    """The settings for `every` link between switches, and for `named` links, classes and hosts."""
    if every and topology.nodes == 1:
        hint = spell("links", ["host:rate=10mbit"], flag="--link")
        warn(f"{topology.name} has no link between switches to set: for its hosts' give {hint}")
    overrides: dict[str | Link | int | None, Changes] = {None: every} if every else {}
    for name, changes in named:
        key = _links_called(topology, name)
        overrides[key] = {**overrides.get(key, {}), **changes}
    return overrides


def _links_called(topology: Topology, name: LinkName) -> str | Link | int:
    """A class, a link between switches, or the host whose link it is."""
    text = name.strip() if isinstance(name, str) else ""
    if text.lower() == HOST_CLASS:
        return HOST_CLASS
    for host in topology.find_host(text), find_host_link(topology, name):
        if host is not None:
            return host
    try:
        return parse_link(topology, name)
    except InputError:
        classes = {each.lower(): each for each in (*topology.link_classes, HOST_CLASS)}
        if text.lower() in classes:
            return classes[text.lower()]
        if text and "-" not in text:
            raise unknown("class of link", text, [*classes.values(), "A-B"]) from None
        raise


def _named(name: str) -> Topology:
    """A user's function may have a parameter called `hosts`, so its name is passed on whole."""
    found = _HOSTS.search(name)
    if not found or names_function(name) or os.path.exists(name):
        return _without_hosts(name)
    each = HOSTS_A_SWITCH.read(f"{name}: hosts", found[1])
    before, after = name[: found.start()], name[found.end() :]
    rest = f"{before}{name[found.start()]}{after[1:]}" if after else before
    if _HOSTS.search(rest) or after.startswith("+"):
        raise InputError(f"{name}: give hosts once, for the whole network")
    topology = _without_hosts(rest)
    if each == 1 and topology.one_host_each:
        return topology
    separator = "," if ":" in topology.name else ":"
    return topology.with_hosts(each, f"{topology.name}{separator}hosts={each}")


def _without_hosts(name: str) -> Topology:
    family, _, arguments = name.partition(":")
    if family == "product":
        return _product(arguments)
    if family in FAMILIES:
        build: Callable[[str], Topology] = resolve_name(f"hoplab.topo.families.{FAMILIES[family]}")
        return build(arguments)
    if not name.strip():
        raise InputError("the network's name is empty: give one such as mh:4,16, or a file")
    if names_function(name):
        from hoplab.topo.files.user_file import build_network

        return build_network(name)
    if "." in family or "/" in family or os.path.exists(family) or os.path.exists(name):
        from hoplab.topo.files import read_network

        return read_network(name)
    raise unknown("network family or file", family, BUILT_IN)


def _product(arguments: str) -> Product:
    name, names = f"product:{arguments}", factor_names(arguments)
    usage = "give 2 to 40 factors, as in product:petersen+heawood"
    require(2 <= len(names) <= 40 and all(names), name, usage)
    loaded = {factor: _without_hosts(factor) for factor in dict.fromkeys(names)}
    factors = [loaded[factor] for factor in names]
    return Product(f"product:{'+'.join(factor.name for factor in factors)}", factors)


def factor_names(text: str, folder: str | os.PathLike[str] = "") -> list[str]:
    """The text split at each plus sign that is not part of an existing file's path."""
    parts, names = text.split("+", 100), []
    while parts:
        joins = ("+".join(parts[:count]) for count in range(len(parts), 1, -1))
        files = (join for join in joins if _is_file(os.path.join(folder, join)))
        names.append(next(files, parts[0]))
        del parts[: names[-1].count("+") + 1]
    return names


def _is_file(name: str) -> bool:
    path, _, options = name.rpartition(":")
    return os.path.isfile(name) or ("+" not in options and os.path.isfile(path))
