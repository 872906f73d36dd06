"""A Hoplab lab against stock Mininet: same network and routes, in one run. Needs root.

Stock Mininet takes Open vSwitch's kernel datapath if there is one, and its userspace datapath
otherwise. The targets are for the `bpf` datapath against the latter. The stock half takes
about three minutes on the 6-cube.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hoplab
from hoplab.emu.switches.choice import BACK_ENDS, choose_datapath

PRIVATE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]

# figure: (label, whether more is better, the least ratio)
TARGETS = {
    "whole_s": ("up, all pairs, down (s)", False, 40),
    "up_s": ("up, with rules (s)", False, 4),
    "rtt_ms": ("round trip, far corners (ms)", False, 100),
    "mbit_per_s": ("TCP, far corners (Mbit/s)", True, 100),
}


def stock(net: str, datapath: str) -> dict[str, float]:
    script = Path(__file__).with_name("stock_mininet.py")
    with tempfile.TemporaryDirectory() as folder:
        command = [*PRIVATE, sys.executable, str(script), net, datapath, folder]
        figures: dict[str, float] = json.loads(subprocess.check_output(command))
    if figures["loss_percent"]:
        sys.exit(f"stock Mininet lost {figures['loss_percent']:.1f}% of its pings")
    return figures


def ours(net: str, datapath: str) -> dict[str, float]:
    """`run` is timed from outside, with Python's start and all imports."""
    command = [sys.executable, "-m", "hoplab", "run", net, "--datapath", datapath, "--json"]
    start = time.monotonic()
    spans = json.loads(subprocess.check_output(command))["seconds"]
    whole = time.monotonic() - start
    last = hoplab.network(net).endpoints - 1
    with hoplab.Lab(net, datapath=datapath) as lab:
        lab.probe()  # as the baseline, whose caches pingAll has warmed
        return {
            "whole_s": whole,
            "up_s": whole - spans["probe"] - spans["down"],
            "rtt_ms": lab.ping(0, last, count=100, interval=0.2).rtt_ms or float("nan"),
            "mbit_per_s": lab.iperf(0, last, seconds=5).mbit_per_s,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "net", nargs="?", default="hypercube:6", help="one whose router has no tags"
    )
    parser.add_argument("--datapath", choices=BACK_ENDS, default="bpf", help="Hoplab's")
    arguments = parser.parse_args()
    if not shutil.which("ethtool"):
        parser.error("stock Mininet's hosts need ethtool for TCP: sudo apt-get install ethtool")
    net, baseline = arguments.net, choose_datapath("auto")
    new, old = ours(net, arguments.datapath), stock(net, baseline)
    print(f"{net}: stock Mininet on the {baseline} datapath, Hoplab on {arguments.datapath}")
    print(f"{'':<32}{'stock':>10}{'Hoplab':>10}{'ratio':>8}  target")
    for figure, (label, more_is_better, target) in TARGETS.items():
        ratio = new[figure] / old[figure] if more_is_better else old[figure] / new[figure]
        verdict = "met" if ratio >= target else "MISSED"
        figures = f"{old[figure]:>10.5g}{new[figure]:>10.5g}{ratio:>8.1f}"
        print(f"{label:<32}{figures}  {target}: {verdict}")


if __name__ == "__main__":
    main()
