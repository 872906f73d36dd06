"""What large labs rest on: their refusals, packets read in bulk, and several senders."""

import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import hoplab
from hoplab.emu import sizing
from hoplab.emu.linux import receiving
from hoplab.emu.linux.frames import prepare_receiver
from hoplab.emu.switches.bpf.sizing import estimate_bytes


@pytest.mark.lab
def test_a_lab_or_its_probes_are_refused_with_the_estimate(monkeypatch):
    needed = estimate_bytes(hoplab.network("petersen:3"))
    monkeypatch.setattr(sizing, "available_bytes", lambda: needed - 1)
    with pytest.raises(hoplab.MachineError, match=f"needs about {needed / 1e9:.1f} GB"):
        hoplab.run("petersen:3", datapath="bpf", pairs=1)
    monkeypatch.setattr(sizing, "available_bytes", lambda: needed + 10**8)
    with pytest.raises(hoplab.MachineError, match=r"probing 999,000 pairs needs .* with `pairs`"):
        hoplab.run("petersen:3", datapath="bpf")
    monkeypatch.setattr(sizing.resource, "getrlimit", lambda _: (1024, 1024))
    with pytest.raises(hoplab.MachineError, match=r"opens 1,\d+ files, and the limit is 1,024"):
        hoplab.run("petersen:3", datapath="bpf", pairs=1)


@pytest.mark.lab
def test_a_host_takes_one_descriptor_and_only_while_it_is_probed():
    up = "-m", "hoplab", "up", "torus:3x3,hosts=32", "--datapath", "bpf", "--name", "wide"
    subprocess.run(["prlimit", "--nofile=560", sys.executable, *up], check=True)
    lab = hoplab.Lab.attach("wide")
    try:
        assert lab.probe(pairs=1500).paths_as_planned == 1500
        assert "/h287/" not in lab.exec("h287", "cat /proc/mounts", check=True).stdout
        with pytest.raises(hoplab.MachineError, match=r"traffic on .* the limit is 560"):
            lab.traffic()
    finally:
        lab.down()


@pytest.mark.lab
def test_several_senders_send_each_packet_once():
    with hoplab.Lab("ring:5", datapath="bpf") as lab:
        report = lab.traffic(host_rate="2kpps", size=64, seconds=0.05, steady=True)
    assert (report.sent, report.delivered, report.duplicates) == (500, 500, 0)
    assert {link.packets for link in report.host_links} == {100}


def test_packets_are_read_in_bulk_with_their_sockets_and_times(monkeypatch):
    monkeypatch.setattr(receiving, "CAPACITY", 8)
    receiver, start = receiving.Receiver(snap=3), time.time_ns()
    with socket.socket(type=socket.SOCK_DGRAM) as a, socket.socket(type=socket.SOCK_DGRAM) as b:
        sent = [(udp.fileno(), bytes([n + 1]) * (n % 5)) for udp in (a, b) for n in range(13)]
        for udp, packets in (a, sent[:13]), (b, sent[13:]):
            udp.bind(("127.0.0.1", 0))
            prepare_receiver(udp)
            for _, data in packets:
                udp.sendto(data, udp.getsockname())
        (first,) = receiver.read([a.fileno()], most=1)
        batches = first, *receiver.read([a.fileno(), b.fileno()], most=100)
    got = receiving.Received(*map(np.concatenate, zip(*batches, strict=True)))
    assert len(first.data) == 8
    assert got.descriptor.tolist() == [descriptor for descriptor, _ in sent]
    assert list(map(bytes, got.data)) == [data[:3].ljust(3, b"\0") for _, data in sent]
    assert got.length.tolist() == [min(3, len(data)) for _, data in sent]
    assert start <= got.time_ns.min() <= got.time_ns.max() <= time.time_ns()
