"""The search for the highest load that a network carries, in the simulator or in a lab."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

TOLERATED_LOSS = 0.02  # a finite queue drops a little before its link is full


def rounded_load(load: float) -> float:
    """The load to three digits."""
    return float(f"{load:.3g}")


@dataclass(frozen=True)
class SaturationSearch:
    """Steps from a guess until one load passes and a higher one fails, and then bisects.

    A step multiplies the load by `rise` or divides it by `fall`, and then both are raised to the
    power `acceleration`. The search ends when the two loads differ by the share `precision`.
    """

    precision: float
    rise: float
    fall: float
    acceleration: float = 1

    def bracket(
        self,
        passes: Callable[[float], bool],
        guess: float,
        least: float,
        most: float,
        known: Mapping[float, bool] | None = None,
    ) -> tuple[float, float]:
        """The highest load that passes below the lowest that fails, and that one; 0 for none.

        No load above `most` is tried, and none after a load below `least` has failed. `known`
        has the verdicts of earlier runs.
        """
        verdicts, power = dict(known or {}), 1.0
        if not verdicts:
            load = min(rounded_load(guess), most)
            verdicts[load] = passes(load)
        while True:
            high = min((load for load, passed in verdicts.items() if not passed), default=0)
            low = max((load for load in verdicts if load < high or not high), default=0)
            if low >= most or (high and (high - low <= self.precision * high or high < least)):
                return low, high
            if low and high:
                load = (low + high) / 2
            else:
                load = high / self.fall**power if high else low * self.rise**power
                power *= self.acceleration
            load = min(rounded_load(load), most)
            verdicts[load] = passes(load)
