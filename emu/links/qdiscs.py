"""A link's settings as the kernel's queueing disciplines."""

import json

from hoplab.common.errors import MachineError
from hoplab.emu.links.settings import LinkSettings
from hoplab.emu.links.sizes import LARGEST_FRAME
from hoplab.emu.linux.namespaces import Namespace

# The bucket holds a frame and this much time's tokens, so that a late timer costs no throughput.
TIMER_SLACK_SECONDS = 0.001
MAX_RATE = 100 * 10**9  # no lab comes near it, and tc's figures overflow far above
NETEM_LIMIT = 1_000_000  # packets in flight; the queue that fills is the one behind the rate

_EVERY_FRAME, _SEND_BY = "protocol all u32 match u32 0 0", "action mirred egress redirect dev"


def run(namespace: Namespace, lines: list[str]) -> None:
    """Carry out `tc` commands in one process."""
    if lines:
        namespace.run(["tc", "-batch", "-"], "\n".join(lines) + "\n")


def has_netem(scratch: Namespace) -> bool:
    """Whether the kernel has netem. Trying it loads the module if there is one."""
    try:
        run(scratch, ["qdisc add dev lo root netem", "qdisc del dev lo root"])
    except MachineError:
        return False
    return True


def commands(device: str, settings: LinkSettings, netem: bool) -> list[str]:
    """Lines for `tc -batch`, which chain netem, TBF and FIFO.

    The device has no root of its own, or the same chain, which then keeps its packets and counts.
    """
    lines, place = [], "root"
    if netem and settings:
        # Only a delay frees a packet from its socket. Else the kernel datapath's queues would
        # block the sending host instead of overflowing.
        delay_us = max(1, round(settings.delay_ms * 1000))
        impairment = f"delay {delay_us}us loss {100 * settings.loss:.7f}%"
        lines.append(f"root handle 1: netem limit {NETEM_LIMIT} {impairment}")
        place = "parent 1:1"
    if settings.mbit_per_s:
        rate = min(round(settings.rate), MAX_RATE)
        burst = LARGEST_FRAME + 8 + round(rate / 8 * TIMER_SLACK_SECONDS)  # tc rounds it down
        lines.append(f"{place} handle 2: tbf rate {rate}bit burst {burst} limit {burst}")
        lines.append(f"parent 2:1 handle 3: pfifo limit {settings.queue}")
    return [f"qdisc replace dev {device} {line}" for line in lines]


def silence(device: str) -> list[str]:
    """Drop every packet, while the carrier stays up."""
    return [f"qdisc replace dev {device} root handle 9: pfifo limit 0"]


def clear(device: str) -> list[str]:
    """Remove the device's root, whether or not it has one."""
    return [*silence(device), f"qdisc del dev {device} root"]


def way_back(device: str, loop: str) -> list[str]:
    """Have what arrives on `loop` leave by `device`, without being diverted again."""
    return [
        f"qdisc add dev {loop} clsact",
        f"filter add dev {loop} ingress {_EVERY_FRAME} {_SEND_BY} {device}",
        f"qdisc replace dev {device} clsact",
        f"filter add dev {device} egress prio 1 {_EVERY_FRAME} indev {loop} classid 1:1",
    ]


def divert(device: str, loop: str | None) -> str:
    """Send what is about to leave by `device` into its loop; with None, no longer."""
    place = f"dev {device} egress prio 2"
    return f"filter add {place} {_EVERY_FRAME} {_SEND_BY} {loop}" if loop else f"filter del {place}"


def drops(namespace: Namespace) -> tuple[int, int]:
    """The drops so far of the full queues in a namespace, and those of netem's random loss."""
    full: dict[str, int] = {}
    netem: dict[str, int] = {}
    for qdisc in json.loads(namespace.run(["tc", "-s", "-j", "qdisc", "show"])):
        if qdisc["kind"] == "tbf":
            full[qdisc["dev"]] = qdisc["drops"]
        elif qdisc["kind"] == "netem":
            netem[qdisc["dev"]] = qdisc["drops"]  # those of the queue below it included
    return sum(full.values()), sum(max(0, n - full.get(device, 0)) for device, n in netem.items())
