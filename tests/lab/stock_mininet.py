"""Starts a topology in stock Mininet, and prints what its nodes say of themselves, as JSON.

The test gives it namespaces of its own. Arguments: a folder, a custom file, a `--topo` argument.
"""

import json
import os
import re
import runpy
import sys
from pathlib import Path


def observe(hosts, switches, run):
    """From the kernel and the switches alone. `run(name, command)` gives a command's output."""
    seen, devices, macs = {}, {}, {}
    for name in [*hosts, *switches]:
        for device in json.loads(run(name, "ip -j address show type veth")):
            if device.get("ifname", "").startswith(f"{name}-eth"):
                devices[device["ifname"]] = device
    for name, device in devices.items():
        addresses = [a for a in device["addr_info"] if a["family"] == "inet"]
        seen[name] = [f"{a['local']}/{a['prefixlen']}" for a in addresses]
        macs[name] = device["address"] if device["address"].startswith("00:00:") else None
    for name in switches:
        shown = run(name, f"ovs-ofctl -O OpenFlow13 show {name}")
        seen[name] = [re.findall(r"dpid:(\w+)", shown), sorted(re.findall(r" (\d+\(.*\)):", shown))]
    return {"numbers": seen, "given MACs": macs}


def main():
    from mininet.net import Mininet
    from mininet.node import OVSSwitch
    from mininet.util import buildTopo, specialClass

    from benchmarks.stock_mininet import start_daemons

    folder, file, *wanted = sys.argv[1:]
    assert os.getpid() == 1
    Mininet.inited = True  # its own set-up would change the machine's sysctls
    start_daemons(Path(folder))
    switch = specialClass(OVSSwitch, defaults={"datapath": "user", "failMode": "secure"})
    found = {}
    for argument in wanted:
        topo = buildTopo(runpy.run_path(file)["topos"], argument)
        net = Mininet(topo, switch, controller=None, autoSetMacs=argument != "campus")
        net.start()
        hosts, switches = ([node.name for node in nodes] for nodes in (net.hosts, net.switches))
        found[argument] = observe(hosts, switches, lambda n, command, net=net: net[n].cmd(command))
        found[argument]["links"] = sorted(sorted([k.intf1.name, k.intf2.name]) for k in net.links)
        net.stop()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
