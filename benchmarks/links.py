"""How closely links keep their rate and their delay, with all 52 links of mh:3,8 shaped at once."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scapy.utils import rdpcap

import hoplab
from hoplab import Probe

NET = "mh:3,8"
RATES_MBIT = (1, 10, 50)
DELAYS_MS = (1, 5, 20)
RATE_TOLERANCE = 0.05
DELAY_TOLERANCE, DELAY_TOLERANCE_MS = 0.1, 0.3
# Times are from host to host. The fastest tenth waited least for the two switches to get a core.
QUANTILES = {"median": 0.5, "fastest tenth": 0.1}
OVERLOAD = 1.2
MAX_PACKETS_PER_SECOND = 6000  # limits the links that are loaded together to what two cores serve
TOPOLOGY = hoplab.network(NET)


def verdict(met: bool, reports: list) -> str:
    doubts = [reason for report in reports for reason in report.reasons]
    return ("met" if met else "MISSED") + (f" (not valid: {doubts[0]})" if doubts else "")


def measure_rate(mbit: float) -> None:
    together = max(1, int(MAX_PACKETS_PER_SECOND / (OVERLOAD * mbit * 1e6 / 8 / 1518)))
    links = list(TOPOLOGY.links[:: -(-len(TOPOLOGY.links) // together)])
    with hoplab.Lab(NET, rate=f"{mbit}mbit") as lab:
        most_flows = max(np.bincount([source for source, _ in links]))
        report = lab.traffic(pairs=links, load=OVERLOAD * most_flows, seconds=3, steady=True)
    error = np.array([link.utilisation - 1 for link in report.links if link.packets])
    print(
        f"rate {mbit:>3} Mbit/s, {len(links):>2} links overloaded: error {error.min():+.1%} to "
        f"{error.max():+.1%}; target {RATE_TOLERANCE:.0%}: "
        + verdict(np.abs(error).max() <= RATE_TOLERANCE, [report])
    )


def crossing_ms(lab: hoplab.Lab) -> tuple[np.ndarray, list]:
    """For each link direction, the `QUANTILES` of its one-way time, while all carry probes."""
    ways = [way for link in TOPOLOGY.links for way in (link, link[::-1])]
    with TemporaryDirectory() as folder:
        with lab.capture(path := Path(folder) / "hosts.pcap", hosts=range(TOPOLOGY.endpoints)):
            report = lab.traffic(pairs=ways, seconds=4, size=100)
        seen = defaultdict(list)
        for frame in rdpcap(str(path)):
            probe = frame[Probe]
            seen[probe.source, probe.destination, probe.sequence].append(frame.time)
    times = defaultdict(list)
    for (source, destination, _), (left, *arrived) in seen.items():
        times[source, destination] += [1000 * float(time - left) for time in arrived]
    return np.array([np.quantile(times[way], list(QUANTILES.values())) for way in ways]).T, [report]


def measure_delay(delay: float, plain: np.ndarray) -> None:
    with hoplab.Lab(NET, delay=f"{delay}ms") as lab:
        times, reports = crossing_ms(lab)
        by = lab.status().shaping.impaired_by
    allowed = max(DELAY_TOLERANCE * delay, DELAY_TOLERANCE_MS)
    for name, delayed, undelayed in zip(QUANTILES, times, plain, strict=True):
        error = delayed - np.median(undelayed) - delay
        print(
            f"delay {delay:>2} ms by {by}, {name}: error {np.median(error):+.3f} ms, from "
            f"{error.min():+.3f} to {error.max():+.3f} over {len(error)} directions; "
            f"target {allowed:g} ms: {verdict(np.abs(error).max() <= allowed, reports)}"
        )


def main() -> None:
    for mbit in RATES_MBIT:
        measure_rate(mbit)
    with hoplab.Lab(NET) as lab:
        plain, _ = crossing_ms(lab)
    print(f"without a delay, host to host over one link takes {np.median(plain[0]):.3f} ms")
    for delay in DELAYS_MS:
        measure_delay(delay, plain)


if __name__ == "__main__":
    main()
