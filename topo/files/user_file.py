"""The network of a user's Python file, named as `my.py:NAME,3,fanout=2`."""

import inspect
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import networkx as nx
from mininet.util import splitArgs

from hoplab.common.errors import InputError, unknown
from hoplab.common.text import file_error
from hoplab.common.usercode import defined_in, failing, loading, running, split_name
from hoplab.topo.files.draft import Draft
from hoplab.topo.files.mininet_guard import Guard
from hoplab.topo.files.mininet_topo import draft_of_topo, is_topo, is_topo_class
from hoplab.topo.files.python import draft_of, from_draft
from hoplab.topo.topology import HOSTS_A_SWITCH, Topology

# What a `--custom` file may define for `mn` beside `topos`.
_MN_TABLES = ("switches", "hosts", "controllers", "links", "tests")


def build_network(name: str) -> Topology:
    """The network that a function, a Mininet `Topo` class or a key of `topos` builds.

    The arguments are read as `mn --topo` reads them, except `plain` and an unclaimed `hosts=P`.
    """
    file, rest = split_name(name) or (name, "")
    with loading(file) as (module, run):
        guard = Guard(str(module.__file__))
        with guard.watching():
            run()
    words = [word for word in map(str.strip, rest.split(",")) if word]
    first = words[0] if words else ""
    is_name = first in _topos(module) or (first.isidentifier() and first != "plain")
    wanted = words.pop(0) if is_name or first in vars(module) else None
    _, arguments, keywords = splitArgs(",".join(["", *(w for w in words if w != "plain")]))
    build = _chosen(file, module, wanted, guard)
    hosts = None if _takes_hosts(build, module) else keywords.pop("hosts", None)
    each = None if hosts is None else HOSTS_A_SWITCH.read(f"{name}: hosts", hosts)
    made = None
    if callable(build):
        with failing(f"{name} failed", file), running(file), guard.watching():
            made = build(*arguments, **keywords)
    elif arguments or keywords:
        raise InputError(f"{name} takes no arguments, since it is built already: name its class")
    else:
        made = build
    if not isinstance(made, Topology):
        made = from_draft(_draft(name, module, made, guard), name, "plain" in words)
    elif "plain" in words:
        raise InputError(f"{name} returns a finished network: leave out 'plain'")
    return made if each is None else made.with_hosts(each, name)


def _topos(module: ModuleType) -> Mapping[str, Any]:
    topos = vars(module).get("topos")
    return {str(key): value for key, value in topos.items()} if isinstance(topos, dict) else {}


def _chosen(file: str, module: ModuleType, wanted: str | None, guard: Guard) -> Any:
    """What `wanted` names; without a name, the only network of the most telling kind."""
    names = vars(module)
    own = {name: value for name, value in names.items() if defined_in(module, value)}
    classes = {name: value for name, value in own.items() if is_topo_class(value)}
    functions = {
        name: value
        for name, value in own.items()
        if inspect.isfunction(value) and not name.startswith("_")
    }
    graphs = {name: value for name, value in names.items() if _is_network(value)}
    topos = _topos(module)
    if wanted is None and not topos and is_topo(started := guard.settings.get("topo")):
        return started
    if wanted is None and len(only := topos or classes or functions or graphs) > 1:
        raise InputError(
            f"{file} could give {', '.join(only)}: name one, as in {file}:{next(iter(only))}"
        )
    choices = {**graphs, **functions, **classes, **topos}
    if wanted is None and choices:
        return next(iter(only.values()))
    if wanted and (wanted in topos or wanted in names):
        found = {**names, **topos}[wanted]
        if not callable(found) and not _is_network(found):
            raise InputError(f"{file}:{wanted} is of type {type(found).__name__}: name a function")
        return found
    if guard.stopped:
        raise _no_topo(file, guard)
    if not choices:
        raise InputError(f"{file} defines no network: add a function or a Mininet Topo class")
    raise InputError(f"{file}: {unknown('network', wanted, choices)}")


def _is_network(value: object) -> bool:
    return is_topo(value) or isinstance(value, nx.Graph | Topology)


def _takes_hosts(build: Any, module: ModuleType) -> bool:
    """Whether it has a parameter `hosts`, or passes its keywords on to a `Topo` that has."""
    if not callable(build):
        return False
    if is_topo_class(build):
        methods = [vars(kind).get(name) for kind in build.__mro__ for name in ("__init__", "build")]
        return any("hosts" in _parameters(method) for method in methods)
    parameters = _parameters(build)
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        used = map(vars(module).get, build.__code__.co_names if inspect.isfunction(build) else ())
        return "hosts" in parameters or any(
            _takes_hosts(k, module) for k in used if is_topo_class(k)
        )
    return "hosts" in parameters


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


def _draft(name: str, module: ModuleType, made: Any, guard: Guard) -> Draft:
    file, _ = split_name(name) or (name, "")
    started = guard.settings.get("topo")
    if is_topo(started) and (made is None or made is started):
        draft: Draft | None = draft_of_topo(started, file, guard.settings)
    else:
        draft = draft_of(made, file)
    if draft is None and guard.stopped:
        raise _no_topo(file, guard)
    if draft is None:
        kind = type(made).__name__
        raise InputError(f"{name} returned {kind}: return a NetworkX graph or a Mininet Topo")
    if guard.stopped:
        draft.notes.append(
            f"the script was stopped at line {guard.line}, where it would start Mininet, and only "
            "its Topo is used"
        )
    tables = [table for table in _MN_TABLES if _is_mn_table(vars(module).get(table))]
    if tables:
        draft.notes.append(f"what it defines for mn in {' and '.join(tables)} is not used")
    return draft


def _is_mn_table(value: object) -> bool:
    return isinstance(value, dict) and any(map(callable, value.values()))


def _no_topo(file: str, guard: Guard) -> InputError:
    return file_error(
        file,
        "it would start Mininet, or clean up after it, before it has given a Topo: add the hosts, "
        "switches and links in a Topo class, and the rest under `if __name__ == '__main__':`",
        guard.line,
    )
