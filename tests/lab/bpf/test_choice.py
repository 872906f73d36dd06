"""Which datapath a lab takes, and why it is refused the one that it asks for."""

import errno
import os

import pytest

import hoplab
from hoplab.api.lab_options import LabOptions, RunOptions
from hoplab.api.lab_setup import prepare
from hoplab.emu.linux import programs
from hoplab.emu.switches.bpf import libbpf, links, program
from hoplab.emu.switches.choice import VARIABLE, choose_datapath
from hoplab.emu.switches.ovs import sizing

pytestmark = [pytest.mark.lab, pytest.mark.bpf]


@pytest.fixture(autouse=True)
def ovs(monkeypatch):
    monkeypatch.delenv(VARIABLE)
    return choose_datapath("auto")


def taken(kind, **options):
    return prepare("lab", kind("ring:4", **options))().datapath


def test_auto(ovs, monkeypatch):
    assert (taken(RunOptions), taken(LabOptions)) == ("bpf", ovs)
    assert taken(RunOptions, bfd=True) == taken(RunOptions, controller="learning") == ovs
    with monkeypatch.context() as patch:
        patch.setattr(sizing, "MAX_SWITCHES", 3)
        assert taken(LabOptions) == "bpf"
        with pytest.raises(hoplab.MachineError, match="3 switches"):
            taken(LabOptions, bfd=True)
    monkeypatch.setenv(VARIABLE, "bpf")
    assert (taken(LabOptions), taken(LabOptions, bfd=True)) == ("bpf", ovs)
    assert taken(LabOptions, datapath="user") == "user"
    monkeypatch.setenv(VARIABLE, "ebpf")
    with pytest.raises(hoplab.InputError, match=r"HOPLAB_DATAPATH.*did you mean 'bpf'"):
        taken(RunOptions)


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def without_clang(name, known):
    return programs.check_program("no clang", {"no clang": known[name]})


@pytest.mark.parametrize(
    ("owner", "name", "value", "cause"),
    [
        (program, "geteuid", lambda: 1000, "needs root: run it with sudo"),
        (program, "check_program", without_clang, "apt-get install clang"),
        (libbpf, "library", failing(errno.ENOENT), "apt-get install libbpf1"),
        (libbpf, "load", failing(errno.EPERM), "--privileged"),
        (libbpf, "load", failing(errno.EINVAL), "Linux 5.17"),
        (links, "attach", failing(errno.ENOENT), "cls_bpf"),
    ],
    ids=["user", "compiler", "library", "container", "kernel", "modules"],
)
def test_a_machine_that_cannot_run_it(ovs, monkeypatch, owner, name, value, cause):
    monkeypatch.setattr(owner, name, value)
    assert taken(RunOptions) == ovs
    with pytest.raises(hoplab.MachineError, match=cause):
        taken(RunOptions, datapath="bpf")
    monkeypatch.setattr(sizing, "MAX_SWITCHES", 3)
    with pytest.raises(hoplab.MachineError, match=f"3 switches.*{cause}"):
        taken(LabOptions)
