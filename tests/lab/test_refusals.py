"""What is refused before any lab starts."""

import os

import pytest

import hoplab
from hoplab.emu import machine
from hoplab.emu.linux import programs
from hoplab.emu.switches.choice import BACK_ENDS
from hoplab.emu.switches.ovs import back_end, sizing


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["run", "mh:4,12"], 2, "power of two"),
        (["run", "petersen:0"], 2, "from 1 to 12"),
        (["run", "petersn:2"], 2, "did you mean 'petersen'"),
        (["run", "mh:3,8", "--fail-node", "24"], 2, "no node '24'"),
        (["run", "mh:3,8", "--datapath", "usr"], 2, "did you mean 'user'"),
        (["run", "mh:3,8", "--routing", "mh-tab"], 2, "did you mean 'mh-tag'"),
        (["up", "ring:3", "--name", "../up"], 2, "cannot name a lab"),
        (["up", "ring:3", "--name", "a;b $(c)"], 2, "cannot name a lab"),
        (["up", "ring:3", "--name", ""], 2, "cannot name a lab"),
        (["down", "nobody"], 2, "no lab is called 'nobody'"),
        (["rules", "nobody"], 2, "no lab is called 'nobody'"),
        (["run", "petersen:4", "--datapath", "user"], 3, "GB of memory"),
        (["run", "ring:3", "--datapath", "bpf", "--bfd"], 2, "--datapath bpf run no BFD"),
        (["up", "ring:3", "--datapath", "bpf", "--controller", "learning"], 2, "needs Open vS"),
        (["run", "petersen:6"], 3, "hoplab sim"),
        (["rules", "petersen:6"], 2, "smaller network"),
    ],
)
def test_refused_with_the_cause(cli, arguments, code, words):
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out) == (code, "")
    assert words in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert not hoplab.labs().labs


def test_a_small_machine_shares_daemons_and_then_refuses(monkeypatch):
    network = hoplab.network("hypercube:6")
    monkeypatch.setattr(sizing, "available_bytes", lambda: sizing.estimate_bytes(network, 2))
    assert sizing.switches_per_daemon(network) == 2
    monkeypatch.setattr(sizing, "available_bytes", lambda: sizing.estimate_bytes(network, 8) - 1)
    with pytest.raises(hoplab.MachineError, match="GB free"):
        sizing.switches_per_daemon(network)


def test_the_kernel_datapaths_handler_threads_count_towards_the_size(monkeypatch):
    network, ovs = hoplab.network("hypercube:8"), back_end.OpenVSwitch
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(sizing, "available_bytes", lambda: sizing.estimate_bytes(network, 1))
    for in_kernel, sharing in (False, 1), (True, 2):
        monkeypatch.setattr(back_end, "has_kernel_datapath", lambda has=in_kernel: has)
        assert ovs.switches_per_namespace(network) == sharing
    assert ovs.estimate_bytes(network) > 1.4 * sizing.estimate_bytes(network, 2)


def test_a_missing_program_names_its_package(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(programs, "search_path", lambda: str(tmp_path))
    monkeypatch.setattr(machine, "_check_namespaces", lambda: programs.Need("", True, False, ""))
    monkeypatch.setattr(back_end, "TUN", os.devnull)
    outcome = cli("run", "ring:3")
    assert outcome.code == 3
    assert "apt-get install openvswitch-switch" in outcome.err
    doctor = cli("doctor", "--json")
    assert (doctor.code, doctor.json["ok"]) == (3, False)


@pytest.mark.lab
def test_doctor_believes_only_a_lab_that_worked(monkeypatch):
    monkeypatch.setattr(hoplab.Lab, "__enter__", lambda lab: os.no_such_call)
    found = hoplab.doctor()
    assert (hoplab.doctor(quick=True).ok, found.ok) == (True, False)
    assert ["no_such_call" in trial.detail for trial in found.datapaths] == [True] * len(BACK_ENDS)


def test_a_runtime_folder_that_others_can_open(cli, monkeypatch):
    monkeypatch.setenv("HOPLAB_RUNTIME_DIR", "/tmp")
    outcome = cli("ls")
    assert (outcome.code, "only you can open" in outcome.err) == (3, True)


def test_a_misspelt_keyword():
    with pytest.raises(hoplab.InputError, match="did you mean 'fail_links'"):
        hoplab.run("ring:3", fail_link=["0-1"])
