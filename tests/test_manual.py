"""The commands of the README and the tutorial work, and print what those pages show."""

import re
import shutil
import subprocess

import pytest
from typer.main import get_command

import hoplab
from hoplab.cli.program import app
from tests.checkout import CHECKOUT
from tests.experiments.conftest import in_process, own_runtime_folder  # noqa: F401
from tests.lab.helpers import HOPLAB
from tests.manual import PAGES, Command, commands, plain


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    for lab in hoplab.labs().labs:  # the runtime folder is this file's own
        hoplab.Lab.attach(lab.name).down()


def parse(arguments):
    program = get_command(app)
    name, command, rest = program.resolve_command(program.make_context("", [*arguments]), arguments)
    command.make_context(name, rest)


def interact(arguments):
    """Run a command that takes the terminal over, and end it as its user would."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*HOPLAB, *arguments], text=True, **pipes) as process:
        if arguments[0] == "view":
            process.stderr.readline()
            process.terminate()
        streams = process.communicate(timeout=120)
    return process.returncode, *streams


@pytest.mark.lab
@pytest.mark.usefixtures("folder", "in_process")
@pytest.mark.parametrize("page", PAGES)
def test_the_page_is_true(page, cli):
    listed = [*commands(page)]
    assert len(listed) > 5
    for command in listed:
        if not command.runs:
            parse(command.arguments)
            continue
        if command.arguments[0] in ("view", "shell", "exec", "mpirun"):
            code, out, err = interact(command.arguments)
        else:
            code, out, err = vars(cli(*command.arguments)).values()
        told = f"hoplab {' '.join(command.arguments)}\n{out}{err}"
        assert code == command.code, told
        assert not command.shown or re.fullmatch(command.pattern(), plain(out)), told


@pytest.mark.parametrize(
    ("shown", "printed", "same_in_a_lab"),
    [
        ("took 1,737 us", "took 95.5 us", True),
        ("hop   us\n───\n1   311", "hop us\n1 1,024", True),
        ("hop   us\n───\n1   311", "hop us\n2 311", False),
        ("h0 (10.1.0.0)", "h0 (10.1.0.7)", False),
        ("31 rules", "32 rules", False),
        ("a\n...\nb", "a\nb\nc", False),
    ],
)
def test_only_a_labs_measurements_may_differ(shown, printed, same_in_a_lab):
    for in_lab in True, False:
        pattern = Command([], in_lab, 0, shown.splitlines()).pattern()
        assert bool(re.fullmatch(pattern, plain(printed))) == (in_lab and same_in_a_lab)
