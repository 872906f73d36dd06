"""Runs beside switch s0. For each round on its input it loads the rules and sends the frames.

It prints what each host received, and the rules and groups with their counters.
"""

import json
import os
import re
import select
import subprocess
import sys
from pathlib import Path

from hoplab.emu.linux import frames, syscalls

FOLDER = Path(os.environ["OVS_RUNDIR"])
MARK = bytes(12) + b"\x88\xb5" + bytes(46)
MARK_RULE = "add priority=65535,dl_type=0x88b5,actions=all,in_port"


def ofctl(*arguments, text=None):
    command = ["ovs-ofctl", "-O", "OpenFlow13", *arguments]
    return subprocess.check_output(command, input=text, text=True)


def flush_cache():
    if (FOLDER / "ovs-vswitchd.pid").exists():
        for command in "revalidator/wait", "revalidator/purge", "dpctl/del-flows":
            subprocess.run(["ovs-appctl", command], check=True, capture_output=True)


def host_socket(host):
    with open(FOLDER.parent / "nodes" / f"h{host}" / "net") as namespace:
        syscalls.setns(namespace.fileno())
    tap = frames.packet_socket()
    frames.prepare_receiver(tap)
    tap.bind((f"h{host}-eth0", frames.ETH_P_ALL))
    return tap


def received_until_marks(hosts):
    """Every host sends a mark to all. What the switch had read before leaves it before long."""
    found = []
    for host in hosts:
        host.send(MARK)
    for number, host in enumerate(hosts):
        marks = 0
        while marks < len(hosts):
            assert select.select([host], [], [], 60)[0], "a mark was lost"
            frame, ancillary, *_ = host.recvmsg(2048, frames.ANCILLARY_BYTES)
            marks += frame == MARK
            if frame != MARK:
                found.append((number, frames.as_on_the_wire(frame, ancillary).hex()))
    return found


def dump(what):
    """After a select group, Open vSwitch's later tables count a frame's new length."""
    text = re.sub(r"duration=[\d.]+s,", "", ofctl(what, "s0"))
    lines = re.sub(r"(table=[1-9], n_packets=\d+,) n_bytes=\d+,", r"\1", text).splitlines()
    return sorted(line for line in lines if line.startswith(" "))


def main():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # one CPU keeps the frames in order
    hosts = [host_socket(host) for host in range(int(sys.argv[1]))]
    for (rules, of_rules, of_groups), sent in json.load(sys.stdin):
        ofctl("bundle", "s0", "-", text=f"flow delete\ngroup delete group_id=all\n{rules}")
        ofctl("add-flows", "s0", "-", text=of_rules + MARK_RULE)
        ofctl("add-groups", "s0", "-", text=of_groups)
        flush_cache()
        for host, frame in sent:
            hosts[host].send(bytes.fromhex(frame))
        arrived = sorted(received_until_marks(hosts) + received_until_marks(hosts))
        flush_cache()
        held = {what: dump(f"dump-{what}") for what in ("flows", "groups")}
        print(json.dumps({"frames": arrived, **held}))


main()
