"""Whether prediction, simulator and lab agree: with equal rates, and with mixed ones.

Run as root on an idle machine: `python benchmarks/agreement.py [--only PART] [FOLDER]`.
The folder keeps the reports; without one they are discarded.
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import hoplab

TARGET_PERCENT = 10  # between all three
TARGET_TO_SIMULATOR_PERCENT = 5
DATAPATH = "bpf"
# The rate of each network's links. In a larger network the same CPU serves more of them.
SMALL = dict.fromkeys(("mh:3,8", "petersen:1", "supercube:13"), "7mbit")
LARGE = {"mh:4,16": "3mbit", "petersen:2": "1mbit"}
PACKETS_A_PAIR = 5

# Each case has its bottleneck in another place.
MIXED = {
    "dumbbell, middle": (
        "dumbbell:3",
        ["host:rate=2mbit", "h0:rate=1500kbit", "bottleneck:rate=1500kbit"],
    ),
    "dumbbell, a host": (
        "dumbbell:3",
        ["host:rate=2mbit", "h0:rate=800kbit", "bottleneck:rate=4mbit"],
    ),
    "fat tree, core": (
        "fat-tree:4,3",
        ["host:rate=2mbit", "tier1:rate=1500kbit", "tier2:rate=600kbit"],
    ),
    "fat tree, a host": (
        "fat-tree:4,3",
        ["host:rate=2mbit", "h5:rate=700kbit", "tier1:rate=1500kbit", "tier2:rate=1mbit"],
    ),
}
EXPERIMENT = """
networks = {net}
{links}
simulator = {{ switching = "store-and-forward" }}
lab = {{ datapath = "{datapath}", saturation = true, seconds = {seconds} }}
"""


def link_loads(net: str, rate: str) -> bool:
    """Whether each link carries exactly what `check` predicts of an all-to-all exchange."""
    predicted = hoplab.check(net, loads=True).link_load.by_link
    with hoplab.Lab(net, rate=rate, datapath=DATAPATH) as lab:
        run = lab.traffic("all-to-all", packets=PACKETS_A_PAIR)
    counted = {(link.a, link.b): link.packets for link in run.links}
    equal = sum(counted[a, b] == PACKETS_A_PAIR * load for a, b, load in predicted)
    print(f"{net:<24} {equal} of {len(predicted)} directed links equal (target: all)")
    return equal == len(predicted)


def throughput(name: str, rows: list[dict]) -> bool:
    """Whether the prediction, the store-and-forward simulator and the lab saturate together."""
    found = {row["backend"]: row for row in rows if row["saturation_throughput"] is not None}
    if len(found) < 3:
        print(f"{name:<24} failed: {next(row['error'] for row in rows if row['error'])}")
        return False
    predicted, simulated, measured = loads = [
        found[backend]["saturation_throughput"] for backend in ("analysis", "simulator", "lab")
    ]
    spread = 100 * (max(loads) - min(loads)) / predicted
    excess = 100 * (measured / simulated - 1)
    print(
        f"{name:<24} predicted {predicted:.3f}, simulated {simulated:.3f}, measured "
        f"{measured:.3f}: {spread:.1f}% apart (target: within {TARGET_PERCENT}%); lab over "
        f"simulator {excess:+.1f}% (target: within {TARGET_TO_SIMULATOR_PERCENT}%)",
        flush=True,
    )
    if not found["lab"]["valid"]:
        print(f"{'':<24} invalid: {found['lab']['reasons']}")
    return spread <= TARGET_PERCENT and abs(excess) <= TARGET_TO_SIMULATOR_PERCENT


def saturate(folder: Path, net: str, links: str, seconds: float) -> list[dict]:
    """The rows of a search by each back end. `links` is a line of the experiment's file."""
    file = Path(tempfile.mkdtemp(prefix=f"{net.partition(':')[0]}-", dir=folder), "search.toml")
    fields = {"net": json.dumps(net), "links": links, "seconds": seconds}
    file.write_text(EXPERIMENT.format(datapath=DATAPATH, **fields))
    return hoplab.sweep(file, file.parent / "results").rows


def equal_rates(rates: dict[str, str], seconds: float, folder: Path) -> list[bool]:
    print("Saturation throughput under uniform traffic")
    met = [
        throughput(f"{net} at {rate}", saturate(folder, net, f'rate = "{rate}"', seconds))
        for net, rate in rates.items()
    ]
    print("Link loads, measured against predicted")
    return met + [link_loads(net, rate) for net, rate in rates.items()]


def mixed_rates(folder: Path) -> list[bool]:
    print("Saturation throughput under uniform traffic with mixed rates, by the bottleneck")
    return [
        throughput(name, saturate(folder, net, f"links = {json.dumps(links)}", 15))
        for name, (net, links) in MIXED.items()
    ]


def main() -> None:
    parts = {
        "equal": partial(equal_rates, SMALL, 4),
        "large": partial(equal_rates, LARGE, 8),
        "mixed": mixed_rates,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.folder or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        chosen = [arguments.only] if arguments.only else parts
        met = [each for name in chosen for each in parts[name](folder)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
