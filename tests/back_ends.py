"""Which switches the labs of a test have. The tests in tests/lab and tests/experiments take eBPF
where the machine allows it, since such labs start far sooner.

A test marked `ovs` or `bpf` takes those switches, and one marked `both` runs on each.
`--back-end` runs all the others, and those marked `both`, on one. A lab that is shared by tests
with different marks must ask for the fixture `back_end`, and is then started once for each.
"""

import os
from functools import cache
from pathlib import Path

import pytest

NAMES = "bpf", "ovs"
FOLDERS = [Path(__file__).with_name(name) for name in ("lab", "experiments")]


def pytest_addoption(parser):
    parser.addoption("--back-end", choices=NAMES, help="Run the tests of labs on these switches.")


@cache
def lacking_for_bpf():
    from hoplab.emu.switches.bpf.program import needs

    return [need.detail for need in needs() if need.blocks_labs]


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "lab" not in marks or not any(map(metafunc.definition.path.is_relative_to, FOLDERS)):
        return
    if marks & {*NAMES}:
        names = sorted(marks & {*NAMES})
    elif chosen := metafunc.config.option.back_end:
        names = [chosen]
    elif lacking_for_bpf():
        names = ["ovs"]
    else:
        names = NAMES if "both" in marks else ["bpf"]
    metafunc.parametrize("back_end", names, indirect=True, scope="module")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Each file's tests on one back end go together, so that their lab starts once."""

    def place(item):
        chosen = item.callspec.params.get("back_end", "") if hasattr(item, "callspec") else ""
        return files.index(item.path), chosen

    files = list(dict.fromkeys(item.path for item in items))
    items.sort(key=place)


@pytest.fixture(scope="module", autouse=True)
def back_end(request):
    if not hasattr(request, "param"):
        yield None
        return
    from hoplab.emu.switches.choice import VARIABLE, choose_datapath

    if request.param == "bpf" and (lacking := lacking_for_bpf()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lacking[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(VARIABLE, raising=False)
        patch.setenv(VARIABLE, "bpf" if request.param == "bpf" else choose_datapath("auto"))
        yield request.param
