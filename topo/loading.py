"""From what users call a network to its topology."""

import os
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from hoplab.common.errors import InputError, unknown
from hoplab.common.usercode import names_function
from hoplab.topo.families import FAMILIES
from hoplab.topo.families.arguments import require
from hoplab.topo.families.product import Product
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    import networkx as nx

Net: TypeAlias = Union[str, os.PathLike[str], Topology, "nx.Graph[Any]"]

BUILT_IN = (*FAMILIES, "product")


def network(net: Net) -> Topology:
    """The network `net`: a family such as `"mh:4,16"`, a file, or a NetworkX graph."""
    if isinstance(net, Topology):
        return net
    if isinstance(net, str):
        return _named(net)
    if isinstance(net, os.PathLike):
        path = os.fspath(net)
        return _named(os.path.join(".", path) if path in BUILT_IN else path)
    from hoplab.topo.files.python import from_networkx

    return from_networkx(net)


def _named(name: str) -> Topology:
    family, _, arguments = name.partition(":")
    if family == "product":
        return _product(arguments)
    if family in FAMILIES:
        build: Callable[[str], Topology] = resolve_name(f"hoplab.topo.families.{FAMILIES[family]}")
        return build(arguments)
    if not name.strip():
        raise InputError("the network's name is empty: give one such as mh:4,16, or a file")
    if names_function(name):
        from hoplab.topo.files.python import build_network

        return build_network(name)
    if "." in family or "/" in family or os.path.exists(family) or os.path.exists(name):
        from hoplab.topo.files import read_network

        return read_network(name)
    raise unknown("network family or file", family, BUILT_IN)


def _product(arguments: str) -> Product:
    name, names = f"product:{arguments}", _factor_names(arguments)
    usage = "give 2 to 40 factors, as in product:petersen+heawood"
    require(2 <= len(names) <= 40 and all(names), name, usage)
    loaded = {factor: _named(factor) for factor in dict.fromkeys(names)}
    factors = [loaded[factor] for factor in names]
    return Product(f"product:{'+'.join(factor.name for factor in factors)}", factors)


def _factor_names(text: str) -> list[str]:
    """The text split at each plus sign that is not part of an existing file's path."""
    parts, names = text.split("+", 100), []
    while parts:
        joins = ("+".join(parts[:count]) for count in range(len(parts), 1, -1))
        files = (join for join in joins if _is_file(join))
        names.append(next(files, parts[0]))
        del parts[: names[-1].count("+") + 1]
    return names


def _is_file(name: str) -> bool:
    path, _, options = name.rpartition(":")
    return os.path.isfile(name) or ("+" not in options and os.path.isfile(path))
