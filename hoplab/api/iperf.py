"""The result of `Lab.iperf`, which can plot itself."""

import os
from dataclasses import dataclass

from hoplab.emu.operations.iperf import Transfer


@dataclass(frozen=True)
class Iperf(Transfer):
    """What `iperf3` measured: in all, and for each of its `flows` over time."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw each flow's throughput, window and round trip over time, as SVG, PNG or PDF."""
        from hoplab.figures.flows import save_flows

        save_flows(self, path)
