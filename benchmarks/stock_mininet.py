"""The baseline of lab_speed.py: stock Mininet with one Open vSwitch daemon. Prints JSON.

lab_speed.py runs this in private namespaces, with the arguments NET DATAPATH FOLDER.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from mininet.log import setLogLevel
from mininet.net import Mininet
from mininet.node import OVSSwitch
from mininet.topo import Topo
from mininet.util import specialClass

from hoplab.controller.addressing import addressing_of
from hoplab.emu.switches.ovs.daemons import FOLDER_VARIABLES
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.scenario import Scenario


def start_daemons(folder: Path) -> None:
    os.environ.update(dict.fromkeys(FOLDER_VARIABLES, str(folder)))
    quiet = "--pidfile --detach -vconsole:off -vsyslog:off"
    for command in (
        "ovsdb-tool create",
        f"ovsdb-server --remote=punix:{folder}/db.sock {quiet}",
        "ovs-vsctl --no-wait init",
        f"ovs-vswitchd {quiet}",
    ):
        subprocess.run(command.split(), check=True)


def describe(table: ForwardingTable) -> Topo:
    topology, topo = table.topology, Topo()
    addressing = addressing_of(topology)
    for switch in addressing.switches:
        topo.addSwitch(switch.name, dpid=f"{switch.datapath_id:x}")
    for host in addressing.hosts:
        topo.addHost(host.name, ip=f"{host.ip}/{host.prefix}")
        topo.addLink(host.name, f"s{host.switch}", 0, host.port)
    for a, b in topology.links:
        ends = (a, b), (b, a)
        ports = (
            addressing.switches[near].link_ports[topology.port(near, far)] for near, far in ends
        )
        topo.addLink(f"s{a}", f"s{b}", *ports)
    return topo


def load_routes(table: ForwardingTable) -> None:
    addressing = addressing_of(table.topology)
    for node, ports in enumerate(table.port[0, :, :, 0].tolist()):
        flows = ""
        for host in addressing.hosts:
            onward = addressing.switches[node].link_ports[ports[host.switch]]
            flows += f"ip,nw_dst={host.ip},actions={host.port if host.switch == node else onward}\n"
        subprocess.run(
            ["ovs-ofctl", "add-flows", f"s{node}", "-"], input=flows.encode(), check=True
        )


def far_corners(net: Mininet) -> dict[str, float]:
    first, last = net.hosts[0], net.hosts[-1]
    for host in first, last:  # or TCP cannot connect through a userspace switch
        host.cmd(f"ethtool -K {host.defaultIntf()} tx off")
    pings = first.cmd(f"ping -q -c 100 -i 0.2 {last.IP()}")
    last.cmd("iperf3 -s -1 -D; sleep 0.5")
    iperf = json.loads(first.pexec(f"iperf3 -J -t 5 -c {last.IP()}")[0])
    return {
        "rtt_ms": float(re.findall(r"= [\d.]+/([\d.]+)/", pings)[0]),
        "mbit_per_s": iperf["end"]["sum_received"]["bits_per_second"] / 1e6,
    }


def main() -> None:
    net_name, datapath, folder = sys.argv[1:]
    if os.getpid() != 1:
        sys.exit("run benchmarks/lab_speed.py, which gives this its own namespaces")
    table = Scenario(net_name).table
    setLogLevel("error")
    Mininet.inited = True  # its own set-up would change the machine's sysctls
    start = time.monotonic()
    start_daemons(Path(folder))
    switch = specialClass(OVSSwitch, defaults={"datapath": datapath, "failMode": "secure"})
    net = Mininet(describe(table), switch, controller=None, autoSetMacs=True, autoStaticArp=True)
    net.start()
    load_routes(table)
    up = time.monotonic()
    loss = net.pingAll(timeout="2")
    pinged = time.monotonic()
    figures = far_corners(net)
    stopping = time.monotonic()
    net.stop()
    whole = pinged - start + time.monotonic() - stopping
    print(json.dumps({"up_s": up - start, "whole_s": whole, "loss_percent": loss, **figures}))


if __name__ == "__main__":
    main()
