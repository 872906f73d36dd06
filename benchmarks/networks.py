"""Time and memory of `info`, of reading files and of refusals; the low-diameter search's gap.

Run as `python benchmarks/networks.py`. Each command is a fresh process, so start-up counts.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SECONDS, MEGABYTES = 2, 300


def run(*arguments: str, exit_code: int = 0) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one command."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(
        [sys.executable, "-m", "hoplab", *arguments], stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != exit_code:
        raise SystemExit(f"hoplab {' '.join(arguments)} exited with {child.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(*arguments: str, exit_code: int = 0, targeted: bool = True) -> None:
    wall, cpu, memory = run(*arguments, exit_code=exit_code)
    ratios = f"{wall / SECONDS:4.2f} of {SECONDS} s, {memory / MEGABYTES:4.2f} of {MEGABYTES} MB"
    command = " ".join(Path(argument).name for argument in arguments)
    print(f"{command:<44} {wall:5.2f} s {cpu:5.2f} CPU s {memory:4.0f} MB  {ratios * targeted}")


def search_gaps() -> None:
    import hoplab

    for size, target in [("16,3", "target 2.2"), ("32,4", ""), ("256,5", ""), ("1024,4", "")]:
        start = time.process_time()
        network = hoplab.network(f"low-diameter:{size},1")
        cpu = time.process_time() - start
        found, random = hoplab.info(network), hoplab.info(f"jellyfish:{size},1")
        print(
            f"{network.name:<22} mean {found.mean_distance:.4f}, Moore bound "
            f"{found.moore_mean_distance:.4f}, random {random.mean_distance:.4f}, "
            f"{cpu:.1f} CPU s  {target}"
        )


def main() -> None:
    print("A million nodes, by closed forms")
    for name in ("petersen:6", "hypercube:20", "folded-hypercube:20", "ccc:16"):
        report("info", name)
    report("info", "petersen:6,hosts=4", "--rate", "100gbit")
    with tempfile.TemporaryDirectory() as folder:
        print("Refusals")
        huge = Path(folder, "huge.edges")
        huge.touch()
        os.truncate(huge, 10**10)
        for name in ("mh:4,12", "petersen:0", "petersn:2", "fat-tree:9998", str(huge)):
            report("info", name, exit_code=2)
        print("Graphs without a formula (no target)")
        report("info", "jellyfish:4096,10", targeted=False)
        for suffix in ("edges", "gml", "graphml", "dot", "json"):
            file = f"{folder}/10000-nodes.{suffix}"
            run("export", "petersen:4", "-o", file)
            report("export", file, "-o", f"{folder}/copy.edges", targeted=False)
    print("Low-diameter search")
    search_gaps()


if __name__ == "__main__":
    main()
