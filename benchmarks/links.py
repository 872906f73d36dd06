"""How closely links keep their rate, their delay and their queue, and the highest rate of a lab.

Rates and delays are measured with all 52 links of mh:3,8 shaped at once.
"""

import warnings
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
    reasons = [reason for report in reports for reason in report.reasons]
    return ("met" if met else "MISSED") + (f" (not valid: {reasons[0]})" if reasons else "")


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
    directions = [pair for link in TOPOLOGY.links for pair in (link, link[::-1])]
    with TemporaryDirectory() as folder:
        with lab.capture(path := Path(folder) / "hosts.pcap", hosts=range(TOPOLOGY.endpoints)):
            report = lab.traffic(pairs=directions, seconds=4, size=100)
        seen = defaultdict(list)
        for frame in rdpcap(str(path)):
            probe = frame[Probe]
            seen[probe.source, probe.destination, probe.sequence].append(frame.time)
    times = defaultdict(list)
    for (source, destination, _), (left, *arrived) in seen.items():
        times[source, destination] += [1000 * float(time - left) for time in arrived]
    return np.array(
        [np.quantile(times[pair], list(QUANTILES.values())) for pair in directions]
    ).T, [report]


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


def measure_queue(packets: int = 1000, mbit: int = 10) -> None:
    """A flood fills the bottleneck's queue, while another pair uses the same switch."""
    with hoplab.Lab("dumbbell:3", rate=f"{mbit}mbit", queue=packets) as lab:
        report = lab.traffic(pairs=["0-3", "1-2"], load=2, seconds=4, steady=True)
        tcp = lab.iperf(0, 3, seconds=5).mbit_per_s
    theory_ms, full_ms = packets * 8 * 1518 / mbit / 1000, report.latency_us.p90 / 1000
    idle = next(k for k in report.host_links if (k.host, k.direction) == (2, "down"))
    met = abs(full_ms / theory_ms - 1) <= RATE_TOLERANCE and idle.packets == idle.predicted
    print(
        f"a full queue of {packets:,} at {mbit} Mbit/s takes {full_ms:,.1f} ms (theory "
        f"{theory_ms:,.1f}), and an idle port lost {idle.predicted - idle.packets:.0f}: "
        f"{verdict(met, [report])}; TCP gets {tcp:g} Mbit/s (theory {mbit * 1448 / 1518:.3f})"
    )


def measure_top_rate() -> None:
    """What the warning that names the slowdown goes by."""
    quiet = warnings.catch_warnings(action="ignore", category=hoplab.HoplabWarning)
    with quiet, hoplab.Lab("path:4", rate="100gbit") as lab:
        flow = lab.iperf(0, 3, seconds=3)
    print(f"the {flow.datapath} datapath carries {flow.mbit_per_s:,.0f} Mbit/s over 4 switches")


def main() -> None:
    measure_top_rate()
    measure_queue()
    for mbit in RATES_MBIT:
        measure_rate(mbit)
    with hoplab.Lab(NET) as lab:
        plain, _ = crossing_ms(lab)
    print(f"without a delay, host to host over one link takes {np.median(plain[0]):.3f} ms")
    for delay in DELAYS_MS:
        measure_delay(delay, plain)


if __name__ == "__main__":
    main()
