"""The numbers after the colon of a network's name."""

import re

from hoplab.common.errors import InputError
from hoplab.topo.topology import MAX_STORED_LINKS

MAX_NODES = 1 << 40


def integers(text: str, usage: str, fewest: int = 1, most: int | None = None) -> list[int]:
    """Between `fewest` and `most` whole numbers, separated as in `usage` by commas or by x."""
    parts = re.split("[,x]", text.lower()) if text else []
    if not fewest <= len(parts) <= (most or fewest) or not all(
        re.fullmatch(r"\s*[0-9]{1,15}\s*", part) for part in parts
    ):
        family = usage.partition(":")[0]
        raise InputError(f"cannot read '{family}:{text}': write {usage}")
    return [int(part) for part in parts]


def require(condition: bool, name: str, need: str) -> None:
    """Refuse the network `name` unless `condition` holds."""
    if not condition:
        raise InputError(f"{name}: {need}")


def require_storable(links: int, name: str) -> None:
    """Refuse a network that is kept as a list of its links, if that list is too long."""
    need = f"it has {links:,} links and the limit is {MAX_STORED_LINKS:,}; choose a smaller one"
    require(links <= MAX_STORED_LINKS, name, need)
