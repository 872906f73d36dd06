"""How slow and how fast a lab's links can be, and the slowdown that suits faster ones."""

import math
from collections.abc import Sequence

from hoplab.common.errors import spell
from hoplab.common.values import rate_text, time_text
from hoplab.emu.links.settings import LinkSettings

MIN_RATE = 10e3
MAX_DELAY = 10.0
HOP_SECONDS = 100e-6  # about what a userspace switch takes for a packet
RELAY_RATE = 240e6  # over all its links together, with TCP's acknowledgements; it has one core


def spell_slowdown(factor: float) -> str:
    return spell("slowdown", int(factor) if factor == int(factor) else factor)


class Speed:
    """Words the warnings about the `links` of a network, which are slowed down already.

    A `relayed_rate` is the sum of the rates along a long path, of its links with a delay or a loss.
    """

    def __init__(self, network: str, links: Sequence[LinkSettings], slowdown: float) -> None:
        self._network, self._slowdown = network, slowdown
        self._rates = [link.rate for link in links if link.rate]
        self._longest = max(link.delay for link in links)

    def too_fast(self, top_rate: float, relayed_rate: float) -> str | None:
        """The warning if the switches' own speed would hide the rates, or all the delays."""
        for_relay = relayed_rate / RELAY_RATE
        if (fastest := max(self._rates, default=0)) > top_rate:
            return self._warning(
                f"rates of up to {rate_text(fastest)}, and this lab carries about "
                f"{rate_text(top_rate)} at most, so the CPU will limit its throughput",
                max(fastest / top_rate, for_relay),
            )
        if 0 < self._longest < HOP_SECONDS:
            return self._warning(
                f"delays of {time_text(self._longest)} at most, and a lab's switch takes up to "
                f"{time_text(HOP_SECONDS)}, so the CPU will set its latency",
                max(10 * HOP_SECONDS / self._longest, for_relay),
            )
        return None

    def too_fast_for_relay(self, relayed_rate: float) -> str | None:
        """The warning for a kernel without netem, if the relay could not keep up with one flow."""
        if relayed_rate <= RELAY_RATE:
            return None
        return self._warning(
            f"delays or losses, which this kernel leaves to a relay that carries about "
            f"{rate_text(RELAY_RATE)} in all, so long paths will not reach their rates",
            relayed_rate / RELAY_RATE,
        )

    def _warning(self, problem: str, excess: float) -> str:
        factor = 10 ** math.ceil(round(math.log10(excess), 9))
        slowdown = spell_slowdown(self._slowdown * factor)
        hint = f"{slowdown} divides the rates and multiplies the delays to fit"
        slowest = min(self._rates, default=math.inf)
        if self._longest * factor > MAX_DELAY or slowest / factor < MIN_RATE:
            hint += (
                f", once you have changed the links that it would take below {rate_text(MIN_RATE)} "
                f"or beyond {time_text(MAX_DELAY)}"
            )
        return f"the links of {self._network} have {problem}: {hint}"
