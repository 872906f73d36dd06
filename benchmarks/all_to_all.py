"""The completion time of an all-to-all exchange on levi, under three routers."""

from statistics import median

import hoplab

NET, RATE = "levi", "500kbit"  # slow enough that the links set the pace, on two cores too
PACKETS, RUNS = 5, 3
ROUTINGS = ("floyd-warshall", "balanced", "balanced-links")


def main() -> None:
    print(f"{NET} at {RATE}, {PACKETS} packets of 1,500 bytes a pair, median of {RUNS} runs")
    first = None
    for routing in ROUTINGS:
        with hoplab.Lab(NET, routing=routing, rate=RATE) as lab:
            reports = [lab.traffic("all-to-all", packets=PACKETS) for _ in range(RUNS)]
        seconds = median(report.completion_s for report in reports)
        first = first or seconds
        report, exact = reports[0], all(report.loads_as_predicted for report in reports)
        nodes = [node.packets // PACKETS for node in report.nodes]
        print(
            f"{routing:<15} {seconds:6.2f} s ({seconds / first:.2f} of the first; the busiest link "
            f"needs {report.completion_bound_s:.2f} s); node loads {min(nodes)} to {max(nodes)}, "
            f"busiest link {max(link.packets for link in report.links) // PACKETS}; "
            f"target, loads as predicted: {'met' if exact else 'MISSED'}"
        )
        for reason in {reason for report in reports for reason in report.reasons}:
            print(f"  not valid: {reason}")


if __name__ == "__main__":
    main()
