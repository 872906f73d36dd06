"""The eBPF switch as OpenFlow clients and the machine see it."""

import ctypes
import os
import random
import re
import signal
import socket
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import hoplab
from hoplab.controller.changes import Phase
from hoplab.controller.compiler import Compiler
from hoplab.controller.openflow import bundle
from hoplab.emu.supervisor.runtime import private_folder
from hoplab.emu.switches.bpf import libbpf, maps
from hoplab.topo.scenario import Scenario
from tests.lab.helpers import eventually, processes

pytestmark = [pytest.mark.lab, pytest.mark.bpf]

NET = "complete:4"
USERS = "cookie=7,priority=2000"
FLOWS = """
import socket
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for port in range(2000, 2600):
    sender.sendto(b"", ("192.0.2.1", port))
"""


@pytest.fixture(scope="module")
def running():
    with hoplab.Lab(NET) as lab:
        yield lab


@pytest.fixture
def lab(running):
    """Whatever a test did, the switches are well when its own rules and groups have gone."""
    yield running
    ofctl(running, "bundle", "-", text="flow delete cookie=7/-1\ngroup delete group_id=900\n")
    assert running.probe().paths_as_planned == 12


def door(lab, switch):
    return f"/proc/{lab._client.pid()}/root{private_folder()}/s0/{switch}.mgmt"


def agent(lab):
    return next(each for each in processes(lab, "bpf.agent") if each.children())


def ofctl(lab, command, *arguments, text=None, check=True):
    words = ["ovs-ofctl", "-O", "OpenFlow13", command, f"unix:{door(lab, 's0')}", *arguments]
    done = subprocess.run(words, input=text, capture_output=True, text=True)
    assert (done.returncode == 0) == check, done.stderr
    return done.stdout if check else done.stderr


def numbers(name, text):
    return [int(number) for number in re.findall(rf"{name}=(\d+)", text)]


def held(lab):
    return ofctl(lab, "dump-flows", "--no-stats") + ofctl(lab, "dump-groups")


def test_what_it_cannot_run_is_an_error_and_spoils_its_bundle(lab):
    before = held(lab)
    chain = [f"group add group_id={n},type=all,bucket=group:{n + 1}" for n in range(900, 905)]
    for line, error in {
        "flow add actions=controller": "BAD_OUT_PORT",
        "flow add actions=normal": "BAD_OUT_PORT",
        "flow add ip,actions=dec_ttl": "OFPBAC_BAD_TYPE",
        "flow add tcp,actions=set_field:1->tcp_dst": "BAD_SET_TYPE",
        "flow add arp,arp_op=1,actions=drop": "BAD_FIELD",
        "flow add tcp6,actions=drop": "BAD_PREREQ",
        "flow add actions=write_actions(output:1)": "UNSUP_INST",
        "flow add hard_timeout=5,actions=drop": "BAD_TIMEOUT",
        "flow add table=32,actions=drop": "BAD_TABLE_ID",
        "flow add actions=group:901": "BAD_OUT_GROUP",
        "flow add check_overlap,priority=700,ip,actions=drop": "OVERLAP",
        "group add group_id=2,type=all": "GROUP_EXISTS",
        "group add group_id=900,type=all,bucket=group:900": "OFPGMFC_LOOP",
        "\n".join(chain): "CHAINING_UNSUPPORTED",
    }.items():
        text = f"flow delete table=2\n{line}\n"
        assert error in ofctl(lab, "bundle", "-", text=text, check=False), line
    assert held(lab) == before
    assert "refused a message of type 4: group loop" in "".join(lab.logs(switch=0).lines)
    assert "refused" not in "".join(lab.logs(switch=1).lines)
    assert "only ovs-ofctl" in lab.exec("s0", "ovs-vsctl show").stderr


def test_a_select_group_shares_flows_by_weight_and_everything_counts_them(lab):
    def counts():
        sent = numbers("tx pkts", ofctl(lab, "dump-ports"))
        return [*sent[1:], *numbers("(?:lookup|matched)", ofctl(lab, "dump-tables"))[:2]]

    before = counts()
    buckets = "bucket=weight:1,output:2,bucket=weight:2,output:3,bucket=weight:0,output:4"
    ofctl(lab, "add-group", f"group_id=900,type=select,{buckets}")
    ofctl(lab, "add-flow", f"{USERS},ip,nw_dst=192.0.2.1,actions=group:900")
    lab.exec("h0", "ip route replace 192.0.2.1 via 10.0.0.1 dev h0-eth0 onlink", check=True)
    lab.exec("h0", [sys.executable, "-c", FLOWS], check=True)
    total, *shares = numbers("packet_count", ofctl(lab, "dump-group-stats", "group_id=900"))
    assert total == 600 and shares == pytest.approx([200, 400, 0], rel=0.2)
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [*shares, 600, 600]
    aggregate = ofctl(lab, "dump-aggregate", "cookie=7/-1")
    assert "packet_count=600 byte_count=25200 flow_count=1" in aggregate


def test_no_packet_or_count_is_lost_while_large_tables_replace_each_other(lab):
    """They fill several segments, so that memory is used again, and many messages of a reply."""
    many = [f"{USERS},ip,nw_dst=192.0.{n // 250}.{n % 250},actions=drop" for n in range(3000)]
    counting = f"{USERS},in_port=1,ip,nw_dst=10.1.0.1,actions=goto_table:1"
    ofctl(lab, "add-flows", "--bundle", "-", text="\n".join([counting, *many]))
    changes = 5 * maps.SEGMENT_BYTES // (112 * len(many))
    command = lab.command("h0", "ping -q -c 1000 -i 0.002 10.1.0.1")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ping:
        eventually(lambda: numbers("packet_count", ofctl(lab, "dump-aggregate", "cookie=7/-1"))[0])
        ofctl(lab, "add-flows", "-", text=f"{counting}\n" * changes)
        assert "1000 received" in ping.stdout.read()
    counted = Counter(numbers("n_packets", ofctl(lab, "dump-flows", "cookie=7/-1")))
    assert counted == {1000: 1, 0: len(many)}
    assert Path(f"/proc/{agent(lab).pid}/maps").read_text().count("bpf-map") <= 2 + 2


def test_damaged_messages_are_answered_and_harm_no_other_switch(running):
    """They are the controller's, with a few bytes changed. Their switch is cut off."""
    table = Scenario(NET, routing="ecmp").table
    rules = Compiler(table).compile(table)[3]
    stream, good = bundle(Phase(add_groups=(*rules.groups,), add_rules=(*rules.rules,)), 1), []
    while stream:
        length = int.from_bytes(stream[2:4])
        good, stream = [*good, stream[:length], stream[24:length]], stream[length:]
    good = [each for each in good if each]
    good += [struct.pack("!BBHIH6x", 4, 18, 56, 0, kind) + bytes(40) for kind in range(14)]
    rng, barrier = random.Random(1), struct.pack("!BBHI", 4, 20, 8, 0xBA221E2)
    for neighbor in range(3):
        running.fail("link", neighbor, 3)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(door(running, "s3"))
        client.sendall(struct.pack("!BBHI", 4, 0, 8, 0))
        for _ in range(3000):
            message = bytearray(rng.choice(good))
            del message[rng.randrange(8, 2 * len(message)) :]
            for _ in range(rng.randrange(4)):
                message[rng.randrange(len(message))] = rng.choice([0, 1, 255, rng.randrange(256)])
            message[2:4] = len(message).to_bytes(2)
            client.sendall(message)
        client.sendall(barrier)
        received = b""
        while not received.endswith(b"\x04\x15" + barrier[2:]):
            more = client.recv(1 << 20)
            assert more, running.logs(switch=3, lines=9).lines
            received += more
    running.fail("node", 3)
    assert not running.repair().faults and running.probe().paths_as_planned == 12


def test_switches_die_with_their_agent_and_come_back_one_by_one(lab):
    agent(lab).kill()
    eventually(lambda: lab.status().faults.nodes == {0, 1, 2, 3})
    eventually(lambda: lab.exec("h0", "ping -c 1 -W 0.1 10.1.0.1").returncode)
    assert lab.repair("node", 0, 1).faults.nodes == {2, 3}
    assert lab.probe().delivered == 2
    assert not lab.repair().faults


def test_kill_9_leaves_no_program_or_map():
    def exists(kind, number):
        descriptor = getattr(libbpf.library(), f"bpf_{kind}_get_fd_by_id")(ctypes.c_uint32(number))
        return descriptor >= 0 and not os.close(descriptor)

    with hoplab.Lab("ring:3") as lab:
        shown = lab.exec("s0", "tc filter show block 1", check=True).stdout
        parts = {("prog", int(re.search(r" id (\d+)", shown)[1]))}
        for file in Path(f"/proc/{agent(lab).pid}/fdinfo").iterdir():
            parts |= {("map", int(n)) for n in re.findall(r"map_id:\s+(\d+)", file.read_text())}
        assert len(parts) == 5 and all(exists(*part) for part in parts)
        os.kill(lab._client.pid(), signal.SIGKILL)
        eventually(lambda: not any(exists(*part) for part in parts))
