"""The package's face: what users can import, annotate with and read in `help`."""

import importlib
import inspect
import pkgutil
import subprocess
import sys
import typing

import pytest
import typer

import hoplab
from hoplab.cli.commands import COMMANDS
from hoplab.common.record import Record
from tests.checkout import CHECKOUT

PUBLIC = {name: getattr(hoplab, name) for name in hoplab.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
METHODS = {
    f"Lab.{name}": method
    for name, method in inspect.getmembers(hoplab.Lab, inspect.isfunction)
    if not name.startswith("_")
}


@pytest.mark.parametrize("name", FUNCTIONS | METHODS)
def test_every_result_class_is_exported(name):
    result = inspect.signature((FUNCTIONS | METHODS)[name]).return_annotation
    assert result is not inspect.Signature.empty
    for kind in (result, *typing.get_args(result)):
        if inspect.isclass(kind) and issubclass(kind, Record):
            assert PUBLIC.get(kind.__name__) is kind


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_show_real_parameters(name):
    kinds = {each.kind for each in inspect.signature(FUNCTIONS[name]).parameters.values()}
    assert inspect.Parameter.VAR_KEYWORD not in kinds


@pytest.mark.parametrize(
    "name", ["broadcast", "check", "info", "Lab", "rules", "run", "simulate", "sweep"]
)
def test_wrong_options_are_refused_alike(name):
    with pytest.raises(hoplab.InputError, match="unknown option 'sed'") as refusal:
        PUBLIC[name]("ring:4", sed=1)
    assert isinstance(refusal.value, TypeError)
    if name != "sweep":
        with pytest.raises(hoplab.InputError, match=r"^`seed` is -1") as refusal:
            PUBLIC[name]("ring:4", seed=-1)
        assert refusal.value.option == "seed"


def test_a_type_checker_sees_the_parameters_and_results(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        "import hoplab\n"
        "net: hoplab.Topology = hoplab.network('ring:4')\n"
        "good: hoplab.Simulation = hoplab.simulate(net, 0.1, vcs=2, rate='1gbit')\n"
        "hoplab.simulate(net, vc=2)\n"
        "hoplab.Lab(net, bfd=True).ping(0, 1, count='many')\n"
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", script]
    found = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True).stdout
    errors = [line.split(":")[1] for line in found.splitlines() if ": error:" in line]
    assert errors == ["4", "5"], found


def test_the_version(cli):
    assert cli("--version").out == f"hoplab {hoplab.__version__}\n"


def test_verbose_logs_to_standard_error(cli):
    loud, quiet = cli("-v", "check", "ring:4", "--json"), cli("check", "ring:4", "--json")
    assert "routing ring:4 by dimension-order" in loud.err
    assert (quiet.out, quiet.err) == (loud.out, "")


def test_the_list_of_commands_is_that_of_the_modules():
    defined = {}
    for module in pkgutil.iter_modules(hoplab.cli.__path__):
        app = getattr(importlib.import_module(f"hoplab.cli.{module.name}"), "app", None)
        if app and app.registered_commands:
            commands = typer.main.get_group(app).commands.items()
            defined[module.name] = {name: each.get_short_help_str(100) for name, each in commands}
    assert defined == COMMANDS


def test_a_misspelt_command_gets_a_hint(cli):
    outcome = cli("chek", "ring:4")
    assert (outcome.code, "Did you mean 'check'" in outcome.err) == (2, True)
