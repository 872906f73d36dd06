"""Start-up time, memory and delivery of labs from 16 to 1,000 switches. Needs root.

Memory is the fall in the machine's available memory, so the kernel's share is in it: run this
on an idle machine. With petersen:3 it takes several minutes.
"""

import argparse
import threading
import time

import psutil

import hoplab
from hoplab.emu.switches.ovs import sizing

NETS = ["hypercube:4", "hypercube:6", "hypercube:8", "petersen:3"]
MAX_PAIRS = 100_000
SETTLE_SECONDS = 5  # the kernel frees an ended lab's namespaces in the background

TARGETS = {
    "hypercube:8": "all pairs within 120 s and 5 GB",
    "petersen:3": "up within 360 s and 16 GB",
}


def measure(net: str) -> None:
    time.sleep(SETTLE_SECONDS)
    available = [psutil.virtual_memory().available]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            available.append(psutil.virtual_memory().available)

    threading.Thread(target=watch, daemon=True).start()
    report = hoplab.run(net, pairs=MAX_PAIRS)
    done.set()
    topology, seconds = hoplab.network(net), report.seconds
    parts = topology.nodes + len(topology.links)
    up, whole = seconds.up or 0, sum(vars(seconds).values())
    used = available[0] - min(available)
    sharing = sizing.switches_per_daemon(topology)
    print(
        f"{net}: {topology.nodes:,} switches, {sharing} a daemon, {len(topology.links):,} links\n"
        f"  up {up:.1f} s ({1000 * up / parts:.1f} ms a switch or link), whole run {whole:.1f} s\n"
        f"  memory {used / 1e9:.2f} GB ({used / 1e6 / parts:.1f} MB a switch or link), "
        f"estimated {sizing.estimate_bytes(topology, sharing) / 1e9:.2f} GB\n"
        f"  {report.delivered:,} of {report.pairs:,} delivered, {report.paths_as_planned:,} as "
        f"planned, median {report.latency_us.median} us, {report.hop_cost_us} us a hop",
        flush=True,
    )
    if net in TARGETS:
        print(f"  target: {TARGETS[net]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="*", default=NETS, metavar="NET")
    for net in parser.parse_args().nets:
        measure(net)


if __name__ == "__main__":
    main()
