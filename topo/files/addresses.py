"""Checks the IP and MAC addresses and the datapath ids that a file gives its nodes."""

import re
from collections.abc import Callable, Iterable
from ipaddress import IPv4Interface
from typing import TypeVar

from hoplab.topo.files.draft import Draft

Address = TypeVar("Address", str, int)


def ip_addresses(draft: Draft, hosts: Iterable[str]) -> dict[str, str]:
    """The IPv4 address, with its prefix if it has one, of each of these keys that has one."""
    return _read(draft, hosts, "ip", _ip, "IP address", "10.0.0.1 or 10.0.0.1/24")


def mac_addresses(draft: Draft, hosts: Iterable[str]) -> dict[str, str]:
    """The MAC address, in lower case, of each of these keys that has one."""
    return _read(draft, hosts, "mac", _mac, "MAC address", "00:00:00:00:00:01")


def default_gateways(draft: Draft, hosts: Iterable[str]) -> dict[str, str]:
    """The default gateway of each of these keys that has one. Hosts may share theirs."""
    return {
        host: gateway.partition("/")[0]
        for key in hosts
        for host, gateway in _read(
            draft, [key], "default_gateway", _ip, "gateway", "10.0.0.254"
        ).items()
    }


def datapath_ids(draft: Draft, switches: Iterable[str]) -> dict[str, int]:
    """The datapath id of each of these keys that has one. As text it is hexadecimal."""
    return _read(draft, switches, "dpid", _datapath_id, "datapath id", "00000000000000a1")


def _read(
    draft: Draft,
    keys: Iterable[str],
    name: str,
    parse: Callable[[object], Address | None],
    noun: str,
    example: str,
) -> dict[str, Address]:
    """`parse` gives None for an address that Linux would not take, as Mininet carries on then."""
    found: dict[str, Address] = {}
    owners: dict[str, str] = {}
    for key in keys:
        node = draft.nodes[key]
        if (given := node.addresses.get(name)) is None:
            continue
        try:
            address = parse(given)
        except ValueError:
            problem = f"'{given!s:.60}' is no {noun} for {node.label}: write one such as {example}"
            raise draft.error(problem, node.line) from None
        if address is None:
            draft.notes.append(f"{node.label} cannot have the {noun} {given}, and gets another")
            continue
        bare = f"{address:#x}" if isinstance(address, int) else address.partition("/")[0]
        if (owner := owners.setdefault(bare, key)) != key:
            raise draft.error(
                f"{draft.nodes[owner].label} and {node.label} both have the {noun} {bare}: "
                f"give each its own `{name}`",
                node.line,
            )
        found[key] = address
    return found


def _ip(given: object) -> str | None:
    text = str(given).strip()
    interface = IPv4Interface(text)
    ip = interface.ip
    if ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_reserved:
        return None
    return interface.with_prefixlen if "/" in text else str(ip)


def _mac(given: object) -> str | None:
    text = str(given).strip()
    parts = re.findall("..", text) if len(text) == 12 and text.isalnum() else re.split("[:-]", text)
    octets = bytes(int(part, 16) for part in parts)
    if len(octets) != 6:
        raise ValueError(text)
    return octets.hex(":") if any(octets) and not octets[0] & 1 else None  # 1 marks a group


def _datapath_id(given: object) -> int | None:
    if not isinstance(given, int):
        given = int(re.sub("^of:|:", "", str(given)), 16)
    if not 0 <= given < 2**64:
        raise ValueError(given)
    return given or None
