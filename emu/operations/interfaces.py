"""The operation that reads an interface's state from the kernel, for Mininet's prompt."""

import json
from typing import NamedTuple

from hoplab.common.errors import MachineError
from hoplab.emu.live import Job


class InterfaceState(NamedTuple):
    """`status` is OK, DOWN (at either end), SILENT or MISSING. `up` is this end's own setting."""

    status: str
    up: bool = False
    mac: str | None = None
    ip: str | None = None


def interface_state(job: Job, node: str, interface: str) -> InterfaceState:
    """The state of an interface of the host or the switch that is called `node`."""
    lab = job.lab
    if (host := lab.topology.find_host(node)) is not None:
        namespace = lab.wiring.hosts[host]
    else:
        namespace = lab.switches.namespace(lab.topology.find_switch(node) or 0)
    try:
        (found,) = json.loads(namespace.run(["ip", "-json", "address", "show", "dev", interface]))
    except MachineError:
        return InterfaceState("MISSING")
    ends = (end for link in lab.silenced.copy() for end in (link, link[::-1]))
    silent = interface in (lab.addressing.link_interface(*end) for end in ends)
    status = "DOWN" if "LOWER_UP" not in found["flags"] else "SILENT" if silent else "OK"
    ip = next((each["local"] for each in found["addr_info"] if each["family"] == "inet"), None)
    return InterfaceState(status, "UP" in found["flags"], found["address"], ip)
