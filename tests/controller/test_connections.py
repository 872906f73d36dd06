"""The controller's real process, with fake switches on its socket."""

import select
import socket
import struct
from contextlib import ExitStack
from multiprocessing.connection import Pipe
from pathlib import Path

import numpy as np
import psutil
import pytest
from os_ken.ofproto import ofproto_v1_3 as ofp

from hoplab.controller.addressing import addressing_of
from hoplab.controller.compiler import Compiler
from hoplab.controller.mapped import MAPPED_BYTES, receive_mapped, send_descriptor, send_mapped
from hoplab.controller.messages import Activity, Converged, Drain, FlowDump, Read, Start
from hoplab.controller.rules import Priority
from hoplab.controller.watcher import ASKED_AT_ONCE
from hoplab.emu.control.launch import launch
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.scenario import Scenario
from tests.controller.fake_network import Switch


def message(kind, body=b"", xid=0):
    return struct.pack("!BBHI", ofp.OFP_VERSION, kind, 8 + len(body), xid) + body


def port(number, live=True):
    return struct.pack("!I32xI24x", number, ofp.OFPPS_LIVE if live else ofp.OFPPS_LINK_DOWN)


class Peer(Switch):
    """A switch's end of a connection. It says that it holds no rule, and counts the questions."""

    def __init__(self, path, datapath_id, ports):
        super().__init__()
        self.datapath_id, self.ports = datapath_id, ports
        self.data = self.bundle = b""
        self.times_read = 0
        self.priorities = set()  # of all rules that it ever held
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.socket.sendall(message(ofp.OFPT_HELLO)[:3])  # the rest follows the other's
        self.owed = message(ofp.OFPT_HELLO)[3:]

    def attend(self):
        self.data += self.socket.recv(1 << 20)
        start = 0
        while len(self.data) >= start + 8:
            _, kind, length, xid = struct.unpack_from("!BBHI", self.data, start)
            if start + length > len(self.data):
                break
            self.socket.sendall(self.answer(kind, xid, self.data[start : start + length]))
            start += length
        self.data = self.data[start:]

    def answer(self, kind, xid, whole):
        if kind == ofp.OFPT_HELLO:
            return self.owed
        if kind == ofp.OFPT_FEATURES_REQUEST:
            return message(kind + 1, struct.pack("!Q16x", self.datapath_id), xid)
        if kind == ofp.OFPT_MULTIPART_REQUEST:
            self.times_read += whole[9] == ofp.OFPMP_FLOW
            ports = self.ports if whole[9] == ofp.OFPMP_PORT_DESC else ()
            return message(kind + 1, whole[8:16] + b"".join(map(port, ports)), xid)
        if kind == ofp.OFPT_EXPERIMENTER:
            self.bundle += whole
            if len(whole) == 24 and whole[21] == ofp.ONF_BCT_COMMIT_REQUEST:
                self.receive(self.bundle)
                self.priorities |= {flow.priority for flow in self.flows.values()}
                self.bundle = b""
                return whole[:21] + bytes([ofp.ONF_BCT_COMMIT_REPLY]) + whole[22:]
        return b""

    def set_port(self, number, live):
        status = struct.pack("!B7x", ofp.OFPPR_MODIFY) + port(number, live)
        self.socket.sendall(message(ofp.OFPT_PORT_STATUS, status))


class Controller:
    def __init__(self, scenario, path, stack):
        self.plan, self.path, self.activities = scenario.plan, path, []
        topology = self.plan.routed.topology
        self.process, self.channel = map(stack.enter_context, launch(Path(path).parent))
        stack.callback(self.process.kill)
        with socket.create_server(path, family=socket.AF_UNIX, backlog=999) as listener:
            send_descriptor(self.channel, listener.fileno())
        send_mapped(self.channel, Start(topology, None, self.plan, (), 0))
        addressing = addressing_of(topology)
        self.peers = [
            Peer(path, switch.datapath_id, list(addressing.interfaces(node)))
            for node, switch in enumerate(addressing.switches)
        ]
        for peer in self.peers:
            stack.enter_context(peer.socket)

    def converge(self, faults):
        """Play the switches until the controller reports these faults."""
        peers = {peer.socket.fileno(): peer for peer in self.peers if peer.socket.fileno() >= 0}
        poller = select.poll()
        for descriptor in *peers, self.channel.fileno():
            poller.register(descriptor, select.POLLIN)
        while ready := poller.poll(60_000):
            for descriptor, _ in ready:
                if descriptor in peers:
                    peers[descriptor].attend()
                elif isinstance(report := self.channel.recv(), Activity):
                    self.activities.append(report.text)
                elif isinstance(report, Converged) and report.faults == faults:
                    assert not report.error
                    return
        raise AssertionError("the controller is silent")

    def wanted(self, faults):
        return Compiler(self.plan.healthy).compile(self.plan.table(faults))


@pytest.fixture
def start(tmp_path_factory):
    with ExitStack() as stack:
        path = str(tmp_path_factory.mktemp("c") / "s")
        yield lambda net, **options: Controller(Scenario(net, **options), path, stack)


def test_three_threads_serve_more_switches_than_are_asked_at_once(start, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    controller = start(f"path:{ASKED_AT_ONCE + 8}")
    controller.converge(NO_FAULTS)
    assert [peer.holds() for peer in controller.peers] == controller.wanted(NO_FAULTS)
    assert psutil.Process(controller.process.pid).num_threads() == 3
    assert "of 520 switches" in controller.activities[0]


def test_a_bundle_larger_than_a_sockets_buffer(start):
    controller = start("path:1,hosts=900")
    controller.converge(NO_FAULTS)
    assert [peer.holds() for peer in controller.peers] == controller.wanted(NO_FAULTS)


def test_broken_connections_and_a_fault_during_a_drain(start):
    controller = start("ring:5")
    controller.converge(NO_FAULTS)
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.connect(controller.path)
        stranger.sendall(b"\4\0\0\1" + bytes(4))  # shorter than its own header
        while stranger.recv(99):
            pass

    first, dead = controller.peers[0], Faults(nodes=frozenset({3, 4}))
    first.set_port(2, live=False)
    controller.converge(Faults(frozenset({(0, 1)})))
    controller.channel.send(Drain(999))
    controller.channel.send(Read(()))
    while not isinstance(controller.channel.recv(), FlowDump):  # it has the new drain by then
        pass
    first.set_port(2, live=True)
    controller.converge(NO_FAULTS)  # reported as the drain begins
    controller.channel.send(Drain(0))
    controller.peers[3].socket.close()
    controller.converge(Faults(nodes=frozenset({3})))
    controller.peers[4].socket.close()
    controller.converge(dead)
    wanted = controller.wanted(dead)
    assert all(controller.peers[node].holds() == wanted[node] for node in (0, 1, 2))
    # A switch that is read again loses the rules that a user gave it.
    assert {peer.times_read for peer in controller.peers} == {1}


def test_a_randomised_routings_new_table_is_staged(start):
    controller, dead = start("ring:5", routing="valiant"), Faults(frozenset({(0, 1)}))
    controller.converge(NO_FAULTS)
    controller.peers[0].set_port(2, live=False)
    controller.converge(dead)
    assert [peer.holds() for peer in controller.peers] == controller.wanted(dead)
    assert controller.peers[0].priorities & set(range(Priority.STAGED, Priority.NO_HOST))


def test_a_large_array_is_passed_on_without_a_copy():
    def passed(message):
        near, far = Pipe()
        with near, far:
            send_mapped(near, message)
            return receive_mapped(far)

    def file_under(array):
        lines = map(str.split, Path("/proc/self/maps").read_text().splitlines())
        return next(line[4] for line in lines if line[0].startswith(f"{array.ctypes.data:x}-"))

    large = np.arange(MAPPED_BYTES, dtype=np.int32).reshape(4, -1)
    first, other, small = passed((large, large[::-1].copy(), large[0, :9].copy()))
    second, part = passed((first, first[:2]))
    assert np.array_equal(second, large) and np.array_equal(other[::-1], large)
    assert np.array_equal(part, large[:2]) and small.tolist() == [*range(9)]
    assert file_under(first) == file_under(second) != file_under(other)
