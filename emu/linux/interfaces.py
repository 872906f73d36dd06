"""Makes and configures interfaces as `ip` would, by netlink and without a process."""

import socket
import struct
from ipaddress import IPv4Interface, IPv4Network, IPv6Interface
from typing import NamedTuple

from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.linux.netlink import CREATE, REPLACE, Channel, attribute

LINK = struct.Struct("BxHiII")  # family, type, index, flags, changed flags
NEW_LINK, UP = 16, 0x1

_NUMBER = struct.Struct("I")
_NO_ARP = 0x80
_MAC, _NAME, _MTU, _LINK_INFO, _NAMESPACE, _TX_QUEUES, _RX_QUEUES = 1, 3, 4, 18, 28, 31, 32
_KIND, _KIND_DATA, _PEER = 1, 2, 1
_ONE_QUEUE = attribute(_TX_QUEUES, _NUMBER.pack(1)) + attribute(_RX_QUEUES, _NUMBER.pack(1))

_ADDRESS = struct.Struct("BBBxI")  # family, prefix, flags, index
_NEW_ADDRESS, _LOCAL, _BROADCAST, _NO_DUPLICATE_CHECK = 20, 2, 4, 0x2
_NEIGHBOUR = struct.Struct("B3xiH2x")  # family, index, state
_NEW_NEIGHBOUR, _NEIGHBOUR_IP, _NEIGHBOUR_MAC, _PERMANENT = 28, 1, 2, 0x80
_ROUTE = struct.Struct("BB2xBBxBI")  # family, prefix, table, origin, type, flags
_NEW_ROUTE, _TO, _DEVICE, _VIA = 24, 1, 4, 5
_MAIN_TABLE, _BY_HAND, _UNICAST, _ON_LINK = 254, 3, 1, 0x4


class Plug(NamedTuple):
    """One end of a veth pair that is to be made.

    Give the ends distinct indexes: with equal ones the kernel takes up to a second to report that
    the far end went down.
    """

    namespace: Namespace
    name: str
    number: int  # the interface's index
    mtu: int
    mac: str | None = None


def add_veth(channel: Channel, first: Plug, second: Plug) -> None:
    """Make a veth pair, with each end in its namespace and down."""
    with first.namespace.opened() as near, second.namespace.opened() as far:
        peer = attribute(_KIND_DATA, attribute(_PEER, _described(second, far)))
        info = attribute(_LINK_INFO, attribute(_KIND, b"veth") + peer)
        channel.do(NEW_LINK, _described(first, near) + info, CREATE)


def _described(plug: Plug, namespace: int) -> bytes:
    parts = (
        LINK.pack(0, 0, plug.number, 0, 0),
        attribute(_NAME, plug.name.encode() + b"\0"),
        attribute(_MTU, _NUMBER.pack(plug.mtu)),
        attribute(_NAMESPACE, _NUMBER.pack(namespace)),
        attribute(_MAC, _mac_bytes(plug.mac)) if plug.mac else b"",
        _ONE_QUEUE,
    )
    return b"".join(parts)


def _mac_bytes(mac: str) -> bytes:
    return bytes(int(part, 16) for part in mac.split(":"))


class Interface:
    """An interface of this thread's namespace, to which `channel` belongs too.

    Adding what is there already does no harm.
    """

    def __init__(self, channel: Channel, name: str) -> None:
        self._do, self._index = channel.do, socket.if_nametoindex(name)

    def bring_up(self, arp: bool = True) -> None:
        flags = UP if arp else UP | _NO_ARP
        self._do(NEW_LINK, LINK.pack(0, 0, self._index, flags, flags))

    def add_address(self, address: IPv4Interface | IPv6Interface, broadcast: bool = False) -> None:
        """An IPv6 address can be used at once."""
        family, flags = socket.AF_INET, 0
        if address.version == 6:
            family, flags = socket.AF_INET6, _NO_DUPLICATE_CHECK
        body = _ADDRESS.pack(family, address.network.prefixlen, flags, self._index)
        body += attribute(_LOCAL, address.packed)
        if broadcast:
            body += attribute(_BROADCAST, address.network.broadcast_address.packed)
        self._do(_NEW_ADDRESS, body, REPLACE)

    def add_neighbour(self, ip: str, mac: str) -> None:
        """A permanent entry in place of ARP's."""
        body = _NEIGHBOUR.pack(socket.AF_INET, self._index, _PERMANENT)
        body += attribute(_NEIGHBOUR_IP, socket.inet_aton(ip))
        self._do(_NEW_NEIGHBOUR, body + attribute(_NEIGHBOUR_MAC, _mac_bytes(mac)), REPLACE)

    def add_route(self, to: IPv4Network, gateway: str) -> None:
        """A route by a gateway, which is taken to be on the link."""
        body = _ROUTE.pack(socket.AF_INET, to.prefixlen, _MAIN_TABLE, _BY_HAND, _UNICAST, _ON_LINK)
        body += attribute(_TO, to.network_address.packed)
        body += attribute(_VIA, socket.inet_aton(gateway))
        self._do(_NEW_ROUTE, body + attribute(_DEVICE, _NUMBER.pack(self._index)), REPLACE)
