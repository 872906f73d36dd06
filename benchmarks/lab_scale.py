"""Start-up time, memory and the cost of a hop in labs of 16 to 10,000 switches. Needs root.

Memory is the fall in the machine's available memory, so the kernel's share is in it: run this
on an idle machine. petersen:4 takes minutes and half of 24 GB, so it runs only when it is named.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

import hoplab
from hoplab.emu.sizing import probe_bytes
from hoplab.emu.switches.choice import BACK_ENDS

DEGREE_3, DEGREE_16 = "ccc:6", "hyperx:5x5x5x5"
NETS = ["hypercube:4", "hypercube:6", "hypercube:8", DEGREE_3, DEGREE_16, "petersen:3"]
MAX_PAIRS = 100_000

# network: (the span that is timed, its most seconds, the most GB)
TARGETS = {
    "hypercube:8": ("whole", 20, 1),
    "petersen:3": ("up", 20, 2),
    "petersen:4": ("up", 600, 16),
}
TARGET_HOP_US, TARGET_BY_DEGREE = 5, 1.5


def settled_memory() -> int:
    """The available memory, once the kernel has freed the last lab's namespaces."""
    before, now = 0, psutil.virtual_memory().available
    while now > before + 2e6:
        time.sleep(3)
        before, now = now, psutil.virtual_memory().available
    return now


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def measure(net: str, datapath: str) -> dict[str, Any]:
    """`run` is timed from outside, with Python's start and all imports."""
    flags = "--datapath", datapath, "--pairs", str(MAX_PAIRS), "--json"
    least = before = settled_memory()
    start = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", "hoplab", "run", net, *flags], stdout=subprocess.PIPE
    ) as process:
        while process.returncode is None:
            least = min(least, psutil.virtual_memory().available)
            with suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=0.2)[0]
    whole = time.monotonic() - start
    if process.returncode:
        sys.exit(f"the run on {net} ended with code {process.returncode}")
    report: dict[str, Any] = json.loads(output)
    topology, spans, used = hoplab.network(net), report["seconds"], (before - least) / 1e9
    seconds = {"up": whole - spans["probe"] - spans["down"], "whole": whole}
    of_lab = BACK_ENDS[report["datapath"]].estimate_bytes(topology)
    estimate = (of_lab + probe_bytes(topology, report["pairs"])) / 1e9
    print(
        f"{net}: {topology.nodes:,} switches of degree {report['mean_degree']:g}, "
        f"{report['datapath']} datapath\n"
        f"  up {seconds['up']:.1f} s, probes {spans['probe']:.1f} s, whole run {whole:.1f} s\n"
        f"  memory {used:.2f} GB, estimated {estimate:.2f} GB\n"
        f"  {report['delivered']:,} of {report['pairs']:,} delivered, "
        f"{report['paths_as_planned']:,} as planned, median {report['latency_us']['median']} us, "
        f"{report['hop_cost_us']} us a hop",
        flush=True,
    )
    if net in TARGETS:
        span, longest, most = TARGETS[net]
        met = verdict(seconds[span] <= longest and used <= most)
        print(f"  target: {span} in {longest} s and {most} GB: {met}")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="*", default=NETS, metavar="NET")
    parser.add_argument("--datapath", choices=BACK_ENDS, default="bpf")
    arguments = parser.parse_args()
    costs = {net: measure(net, arguments.datapath)["hop_cost_us"] for net in arguments.nets}
    if DEGREE_3 in costs and DEGREE_16 in costs:
        low, high = costs[DEGREE_3], costs[DEGREE_16]
        met = verdict(max(low, high) <= TARGET_HOP_US and high <= TARGET_BY_DEGREE * low)
        print(
            f"A hop costs {low} us at degree 3 and {high} us at degree 16: {high / low:.2f} times\n"
            f"  target: {TARGET_HOP_US} us, and {TARGET_BY_DEGREE} times: {met}"
        )


if __name__ == "__main__":
    main()
