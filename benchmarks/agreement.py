"""Whether prediction, simulator and lab agree: on examples/agreement.toml, and with mixed rates.

Run as root on an idle machine: `python benchmarks/agreement.py [--only mixed|equal] [FOLDER]`.
The folder keeps the reports; without one they are discarded.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import hoplab

EXPERIMENT = Path(__file__).parents[1] / "examples" / "agreement.toml"
TARGET_PERCENT = 10
RATE = "700kbit"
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
MIXED_EXPERIMENT = """
networks = {net}
links = {links}
simulator = {{ switching = "store-and-forward" }}
lab = {{ saturation = true, seconds = 15 }}
"""


def link_loads(net: str) -> bool:
    """Whether each link carries exactly what `check` predicts of an all-to-all exchange."""
    predicted = hoplab.check(net, loads=True).link_load.by_link
    with hoplab.Lab(net, rate=RATE) as lab:
        run = lab.traffic("all-to-all", packets=PACKETS_A_PAIR)
    counted = {(link.a, link.b): link.packets for link in run.links}
    equal = sum(counted[a, b] == PACKETS_A_PAIR * load for a, b, load in predicted)
    print(f"{net:<17} {equal} of {len(predicted)} directed links equal (target: all)")
    return equal == len(predicted)


def throughput(name: str, rows: list[dict]) -> bool:
    """Whether the prediction, the store-and-forward simulator and the lab saturate together."""
    found = {row["backend"]: row for row in rows if row["saturation_throughput"] is not None}
    if len(found) < 3:
        print(f"{name:<17} failed: {next(row['error'] for row in rows if row['error'])}")
        return False
    predicted, simulated, measured = loads = [
        found[backend]["saturation_throughput"] for backend in ("analysis", "simulator", "lab")
    ]
    spread = 100 * (max(loads) - min(loads)) / predicted
    print(
        f"{name:<17} predicted {predicted:.3f}, simulated {simulated:.3f}, measured "
        f"{measured:.3f}: {spread:.1f}% apart (target: within {TARGET_PERCENT}%)"
    )
    if not found["lab"]["valid"]:
        print(f"{'':<17} invalid: {found['lab']['reasons']}")
    return spread <= TARGET_PERCENT


def equal_rates(folder: Path) -> list[bool]:
    rows = hoplab.sweep(EXPERIMENT, folder / "equal").rows
    networks = list(dict.fromkeys(row["network"] for row in rows))
    print("Saturation throughput under uniform traffic")
    met = [throughput(net, [row for row in rows if row["network"] == net]) for net in networks]
    print("Link loads, measured against predicted")
    return met + [link_loads(net) for net in networks]


def mixed_rates(folder: Path) -> list[bool]:
    print("Saturation throughput under uniform traffic with mixed rates, by the bottleneck")
    met = []
    for number, (name, (net, links)) in enumerate(MIXED.items()):
        file = folder / f"mixed-{number}.toml"
        file.write_text(MIXED_EXPERIMENT.format(net=json.dumps(net), links=json.dumps(links)))
        met.append(throughput(name, hoplab.sweep(file, file.with_suffix("")).rows))
    return met


def main() -> None:
    parts = {"equal": equal_rates, "mixed": mixed_rates}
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
