"""Fairness: Reno flows share a bottleneck equally, unless one has a longer round trip.

A flow's window grows by a segment a round trip, so its share falls as its round trip grows.
Run it with sudo.
"""

import hoplab

PAIRS = ["h0-h3", "h1-h4", "h2-h5"]


def main(seconds=30):
    print("h0's extra delay   Mbit/s from h0, h1, h2   Jain's index")
    with hoplab.Lab("dumbbell:3", rate="5mbit", delay="5ms", queue=15) as lab:
        for delay in "0ms", "50ms":
            lab.shape("h0", delay=delay)
            report = lab.traffic(pairs=PAIRS, tcp=True, congestion="reno", seconds=seconds)
            rates = "".join(f"{flow.mbit_per_s:8.2f}" for flow in report.tcp_flows)
            print(f"{delay:>16} {rates} {report.fairness:14.3f}")


if __name__ == "__main__":
    main()
