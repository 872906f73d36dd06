"""How nodes, ports and tags are numbered in switches and on the wire."""

from ipaddress import IPv4Address

HOST_PORT = 1
FIRST_HOST_ADDRESS = int(IPv4Address("10.1.0.0"))

# Hosts send everything to this one static neighbour, which does not exist, so they need no ARP.
GATEWAY_IP = "10.0.0.1"
GATEWAY_MAC = "02:00:0a:00:00:01"

FIRST_RESERVED_VLAN = 2048
PINNED_VLANS = range(FIRST_RESERVED_VLAN, 2080)
DETOUR_VLANS = range(PINNED_VLANS.stop, 4095)


def link_port(port: int) -> int:
    """The OpenFlow port of a topology's port."""
    return port + 2


def topology_port(openflow_port: int) -> int:
    """The inverse of `link_port`."""
    return openflow_port - 2


def datapath_id(node: int) -> int:
    """The OpenFlow datapath id of a node's switch."""
    return node + 1


def datapath_node(datapath: int) -> int:
    """The inverse of `datapath_id`."""
    return datapath - 1


def host_ip(host: int) -> str:
    """10.1.0.0 plus the host's id."""
    return str(IPv4Address(FIRST_HOST_ADDRESS + host))


def host_mac(host: int) -> str:
    """02:00, then the bytes of the host's IP address."""
    return "02:00:" + (FIRST_HOST_ADDRESS + host).to_bytes(4).hex(":")


def tag_vlan(tag: int) -> int:
    """The VLAN id that carries a routing's tag."""
    return tag + 1


def vlan_tag(vlan: int) -> int | None:
    """The routing's tag in a VLAN id; None for the ids of detours and pinned paths."""
    return vlan - 1 if 0 < vlan < FIRST_RESERVED_VLAN else None
