"""TCP's congestion control: which one a host uses, and how fairly flows share a link."""

import re
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hoplab.common.errors import InputError
from hoplab.common.options import option
from hoplab.common.values import Kind

if TYPE_CHECKING:
    from hoplab.emu.linux.namespaces import Namespace

_AVAILABLE = Path("/proc/sys/net/ipv4/tcp_available_congestion_control")
_NAME_BYTES = 16


class _Name(Kind[str]):
    wanted = "the name of one congestion control, such as cubic, reno or bbr"

    def convert(self, value: object) -> str | None:
        name = value.strip().lower() if isinstance(value, str) else ""
        return name if re.fullmatch(r"[a-z0-9_]{1,15}", name) else None


def congestion_option() -> str | None:
    """Declare the option `congestion`."""
    return option(None, _Name(), "TCP's congestion control. Default: the hosts' own.", "NAME")


def congestion_in(host: "Namespace", chosen: str | None) -> str:
    """The `chosen` congestion control if the kernel has it; without one, the host's default."""
    with host.entered(), socket.socket() as trial:
        try:
            if chosen:
                trial.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, chosen.encode())
        except OSError:
            loaded = ", ".join(_AVAILABLE.read_text().split())
            raise InputError(
                f"this kernel has no congestion control '{chosen}': choose from {loaded}, "
                f"or try `sudo modprobe tcp_{chosen}`"
            ) from None
        name = trial.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, _NAME_BYTES)
    return name.rstrip(b"\0").decode()


def jain_index(rates: Sequence[float]) -> float | None:
    """Jain's fairness index: 1 if all rates are equal, 1/n if one has all, None if all are 0."""
    squares = sum(rate**2 for rate in rates)
    return round(sum(rates) ** 2 / (len(rates) * squares), 4) if squares else None
