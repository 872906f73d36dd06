"""What a VLAN id stands for on a lab's links."""

FIRST_RESERVED_VLAN = 2048
PINNED_VLANS = range(FIRST_RESERVED_VLAN, 2080)
DETOUR_VLANS = range(PINNED_VLANS.stop, 4095)  # switches with two links take two each: 1,007


def tag_vlan(tag: int) -> int:
    """The VLAN id that carries a routing's tag."""
    return tag + 1


def vlan_tag(vlan: int) -> int | None:
    """The routing's tag in a VLAN id; None for the ids of detours and pinned paths."""
    return vlan - 1 if 0 < vlan < FIRST_RESERVED_VLAN else None
