"""Imports run one way: down the layers, and round no circle of files or folders."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

from tests.checkout import CHECKOUT, SOURCE_FOLDERS

# What each part of the package may import, beside itself and what those parts may import.
STANDS_ON = {
    "__main__": ["cli"],
    "cli": ["__init__"],
    "__init__": ["reproduction", "view"],
    "view": ["api"],
    "reproduction": ["experiments"],
    "experiments": ["report"],
    "report": ["api"],
    "api": ["figures"],
    "figures": ["emu", "sim"],
    "emu": ["controller"],
    "sim": ["topo"],
    "controller": ["topo"],
    "topo": ["common"],
}
LAYERS = nx.transitive_closure(nx.DiGraph(STANDS_ON), reflexive=True)
HEAVY = {
    "dask",
    "highspy",
    "matplotlib",
    "mininet",
    "networkx",
    "numba",
    "os_ken",
    "scapy",
    "scipy",
    "starlette",
    "uvicorn",
}


def sources():
    """The text of each module, by its path in the package: `("topo", "files", "__init__")`."""
    found = {}
    for folder in SOURCE_FOLDERS:
        for file in (CHECKOUT / folder).rglob("*.py"):
            if file.resolve().is_relative_to(CHECKOUT / folder):
                parts = file.relative_to(CHECKOUT).with_suffix("").parts
                found[parts[1:] if folder == "hoplab" else parts] = file.read_text()
    return found


def imported_names(source):
    """The dotted names that a module imports anywhere, lazily and for types too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def module_of(name, modules):
    """The module that holds a dotted name of the package."""
    parts = tuple(name.split(".")[1:])
    while parts not in modules and (*parts, "__init__") not in modules:
        parts = parts[:-1]
    return parts if parts in modules else (*parts, "__init__")


def offences(modules):
    """Imports of a higher layer, relative ones, those by a folder's bare name, and circles."""
    siblings = nx.DiGraph()
    for module, source in modules.items():
        for name in imported_names(source):
            top = name.partition(".")[0]
            if top in ("", "tests", "benchmarks", *SOURCE_FOLDERS[1:]):
                yield f"{'/'.join(module)} imports {name}"
            elif top == "hoplab" and (target := module_of(name, modules)) != module:
                if not LAYERS.has_edge(module[0], target[0]):
                    yield f"{'/'.join(module)} imports {name}"
                elif module[0] == target[0]:
                    # The import joins the two files or folders at which their paths part.
                    depth = next(i for i, part in enumerate(module) if part != target[i]) + 1
                    siblings.add_edge("/".join(module[:depth]), "/".join(target[:depth]))
    for circle in nx.strongly_connected_components(siblings):
        if len(circle) > 1:
            yield f"a circle among {', '.join(sorted(circle))}"


def test_imports_run_one_way():
    modules = sources()
    assert {module[0] for module in modules} == set(LAYERS)
    assert list(offences(modules)) == []


@pytest.mark.parametrize(
    "changed",
    [
        {"topo/faults": "def f():\n    from hoplab.emu.spec import LabSpec"},
        {"emu/spec": "from hoplab import sim"},
        {"sim/curve": "import hoplab"},
        {"api/lab": "if TYPE_CHECKING:\n    from hoplab.report.page import Page"},
        {"common/errors": "from hoplab.topo.faults import Faults"},
        {"api/lab": "from topo.faults import Faults"},
        {"topo/faults": "from . import topology"},
        {"sim/curve": "import hoplab.sim.engine", "sim/engine": "import hoplab.sim.curve"},
        {
            "topo/analysis/loads": "import hoplab.topo.routing.ecmp",
            "topo/routing/trees": "import hoplab.topo.analysis.bounds",
        },
    ],
)
def test_a_wrong_import_is_caught(changed):
    modules = dict.fromkeys(sources(), "")
    modules |= {tuple(name.split("/")): source for name, source in changed.items()}
    assert len(list(offences(modules))) == 1


@pytest.mark.parametrize("folder", SOURCE_FOLDERS[1:])
def test_each_folder_is_linked_into_the_package(folder):
    assert (CHECKOUT / "hoplab" / folder).readlink() == Path("..", folder)


@pytest.mark.parametrize("command", ["--help", "route mh:4,16 0 63"])
def test_quick_commands_load_no_heavy_library(command):
    hoplab = [sys.executable, "-X", "importtime", "-m", "hoplab", *command.split()]
    log = subprocess.run(hoplab, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & HEAVY
