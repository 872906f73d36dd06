"""The outage of a stream of 1,000 packets a second across mh:4,16, when a link or a switch dies."""

import argparse
from itertools import pairwise
from statistics import median

import hoplab
from hoplab.emu.switches.choice import BACK_ENDS

NET, SOURCE, DESTINATION = "mh:4,16", 0, 63
TARGET_MS = {"link": 5, "node": 137}  # no worse than Open vSwitch in userspace
SECONDS_DEAD = {"link": 1.0, "node": 1.5}
SECONDS_MENDED = {"link": 1.0, "node": 2.0}
ROUNDS = 2


def script(kind: str, parts: list[str]) -> list[str]:
    """Fails and repairs each part in turn."""
    lines, at = [], 0.5
    for part in parts * ROUNDS:
        lines.append(f"{at:.1f}s fail {kind} {part}")
        at += SECONDS_DEAD[kind]
        lines.append(f"{at:.1f}s repair {kind} {part}")
        at += SECONDS_MENDED[kind]
    return lines


def measure(lab: hoplab.Lab, kind: str, parts: list[str]) -> None:
    report = lab.traffic(
        pairs=[(SOURCE, DESTINATION)], host_rate="1000pps", steady=True, script=script(kind, parts)
    )
    for action, events in ("fail", report.events[::2]), ("repair", report.events[1::2]):
        outages = [event.outage_ms for event in events]
        reroutes = [event.reroute_ms for event in events if event.reroute_ms is not None]
        met = "met" if median(outages) <= TARGET_MS[kind] else "MISSED"
        print(
            f"{action:>6} {kind}, {len(events)} times: outage median {median(outages):.1f} ms, "
            f"most {max(outages):.1f}; {sum(event.lost for event in events)} packets lost; "
            f"rerouted after {median(reroutes):.0f} ms"
            + (f"; target {TARGET_MS[kind]} ms: {met}" if action == "fail" else "")
        )
    if not report.valid:
        print(f"  not valid: {'; '.join(report.reasons)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datapath", choices=BACK_ENDS, default="bpf")
    with hoplab.Lab(NET, datapath=parser.parse_args().datapath) as lab:
        path = lab.trace(SOURCE, DESTINATION).path
        measure(lab, "link", [f"{a} {b}" for a, b in pairwise(path)])
        measure(lab, "node", [str(node) for node in path[1:-1]])


if __name__ == "__main__":
    main()
