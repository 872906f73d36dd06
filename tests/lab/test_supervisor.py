"""What crosses between a lab and its callers: logs, errors and the version."""

import logging
import warnings

import pytest

import hoplab
from hoplab.emu.supervisor import protocol
from tests.lab.helpers import hoplab_process

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab("ring:3") as lab:
        yield lab


def test_verbose_shows_what_every_process_logs():
    done = hoplab_process("-v", "run", "ring:3", "--delay", "1ms", "--json", check=True)
    sources = "emu.linux.sandbox", "emu.wiring", "controller.reconciler", "emu.supervisor.startup"
    assert all(done.stderr.count(f" hoplab.{source}: ") for source in sources)
    assert done.stderr.count("made the lab's namespaces") == 1
    assert done.stdout.startswith("{")


def test_a_python_caller_hears_a_running_lab_only_if_it_asks(lab, caplog):
    lab.fail("link", 0, 1)
    assert not caplog.records
    with caplog.at_level(logging.INFO, "hoplab"):
        lab.repair()
    assert "hoplab.emu.operations.faults" in {record.name for record in caplog.records}
    assert {record.levelname for record in caplog.records} == {"INFO"}


def test_the_supervisor_spells_options_as_its_caller_does(lab, cli):
    assert "leave --silent out" in cli("fail", lab.name, "node", 1, "--silent").err
    with pytest.raises(hoplab.InputError, match="leave `silent` out"):
        lab.fail("node", 1, silent=True)


def test_a_lab_of_another_version_can_only_be_ended(cli, monkeypatch):
    hoplab.Lab("path:2", name="older").up()
    monkeypatch.setattr(protocol, "GREETING", b"hoplab supervisor protocol 999")
    outcome = cli("status", "older")
    assert (outcome.code, "another version of Hoplab" in outcome.err) == (3, True)
    assert "hoplab down older" in cli("ls").err
    assert cli("down", "older").code == 0
    with warnings.catch_warnings(action="ignore"):
        assert "older" not in [lab.name for lab in hoplab.labs().labs]
