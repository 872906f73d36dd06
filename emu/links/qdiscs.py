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
    """Lines for `tc -batch`, for a device with no root of its own. They chain netem, TBF, FIFO."""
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
    return [f"qdisc add dev {device} {line}" for line in lines]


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
