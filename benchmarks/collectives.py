"""Collectives and traces against their targets. Name some parts, or none for all:

python benchmarks/collectives.py [bound] [scale] [sim] [simgrid] [lab] [trace]
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

from hoplab import Lab, collective, export, info

ALGORITHMS = "best", "ring", "halving-doubling", "tree"
LARGE: dict[str, Any] = {"bytes": "64MB", "rate": "100gbit"}
RING_PROGRAM = Path(__file__).parents[1] / "examples" / "mpi" / "allreduce.c"


def bound() -> None:
    print("best over the bandwidth bound (target 1.05), and its steps (the diameter a phase)")
    for net in "petersen:2", "torus:8x8", "hypercube:6", "product:petersen+heawood":
        results = (collective(net, operation, **LARGE) for operation in ("allgather", "allreduce"))
        found = (
            f"{r.operation} {over(r.completion_us, r.bound_us):.4f} in {r.steps}" for r in results
        )
        print(f"  {net:25} diameter {info(net).diameter}:", ", ".join(found))


def scale() -> None:
    print("an allreduce by best, planned, checked and timed (target 30 s)")
    for net in "petersen:3", "torus:32x32", "hypercube:10", "jellyfish:1000,8", "fat-tree:16,3":
        seconds, megabytes, result = measured("collective", net, "allreduce", "--bytes", "1GB")
        ratio = result["completion_us"] / result["bound_us"]
        print(f"  {net:18} {seconds:4.1f} s of CPU, {megabytes:5,.0f} MB, {ratio:.3f} of the bound")


def sim() -> None:
    print("the simulator over the model (target 0.85 to 1.15):", *ALGORITHMS)
    cases: list[tuple[str, dict[str, Any]]] = [
        ("petersen:2", {}),
        ("torus:8x8", {}),
        ("hypercube:6", {"delay": "1us"}),
        ("torus:4x4", {"fail_hosts": [3], "fail_links": ["0-1"]}),
        ("mesh:4x4,hosts=2", {}),
        ("fat-tree:4,3", {"links": ["host:rate=100gbit"]}),
        ("dumbbell:4", {}),
    ]
    for (net, options), operation in product(cases, ("allreduce", "all-to-all")):
        runs = (
            collective(net, operation, algorithm=a, on="sim", **LARGE, **options)
            for a in ALGORITHMS
        )
        print(
            f"  {net:17} {operation:10}",
            *(f"{over(r.completion_us, r.model_us):.2f}" for r in runs),
        )


def simgrid() -> None:
    print("a ring allreduce in SimGrid over the model")
    if not shutil.which("smpirun"):
        print("  SimGrid is not installed")
        return
    links: dict[str, Any] = {"rate": "100mbit", "delay": "10us"}
    plain = "network/model:CM02", "network/crosstraffic:0", "smpi/simulate-computation:no"
    with tempfile.TemporaryDirectory() as folder:
        program, platform = Path(folder, "ring"), Path(folder, "platform.xml")
        subprocess.run(["smpicc", "-O2", RING_PROGRAM, "-o", program], check=True)
        for net in "petersen", "torus:4x4", "heawood", "tree:2,3":
            export(net, platform, format="simgrid", **links)
            model = collective(net, "allreduce", algorithm="ring", bytes=1_008_000, **links)
            flags = "-np", str(model.hosts), "-platform", platform, *(f"--cfg={c}" for c in plain)
            command = ["smpirun", *flags, program, str(model.bytes)]
            done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
            print(
                f"  {net:10} {over(json.loads(done.stdout)['seconds'] * 1e6, model.model_us):.3f}"
            )


def lab() -> None:
    print(
        "a lab over the model (target 0.8 to 1.2), and whether its bytes were right:", *ALGORITHMS
    )
    cases: list[tuple[str, dict[str, Any]]] = [
        ("petersen", {"rate": "500kbit"}),
        ("dumbbell:3", {"rate": "2mbit", "delay": "2ms", "links": ["host:rate=2mbit"]}),
    ]
    for net, links in cases:
        with Lab(net, **links) as running:
            for operation in "allreduce", "all-to-all":
                options: dict[str, Any] = {"bytes": "300kB", "on": "emu", "lab": running}
                runs = [collective(net, operation, algorithm=a, **options) for a in ALGORITHMS]
                ratios = (f"{over(r.completion_us, r.model_us):.2f}" for r in runs)
                print(f"  {net:11} {operation:10}", *ratios, all(run.correct for run in runs))


def trace(messages: int = 1_000_000, hosts: int = 64) -> None:
    """Messages of 1 to 64 flits, half of which wait for two recent ones."""
    rng = random.Random(0)
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        print("id,source,destination,flits,start,after", file=file)
        for number in range(messages):
            waits = number > 1000 and number % 2
            after = " ".join(str(number - rng.randint(1, 1000)) for _ in range(2)) if waits else ""
            row = number, *rng.sample(range(hosts), 2), rng.randint(1, 64), 3 * number, after
            print(*row, sep=",", file=file)
        file.flush()
        seconds, megabytes, result = measured("sim", "mesh:8x8", "--trace", file.name)
    print(f"a trace of {len(result['messages']):,} messages on mesh:8x8 (target 60 s and 2,000 MB)")
    print(f"  {seconds:.0f} s of CPU, {megabytes:,.0f} MB")


def over(time_us: float | None, reference_us: float | None) -> float:
    assert time_us and reference_us
    return time_us / reference_us


def measured(*arguments: str) -> tuple[float, float, Any]:
    """The CPU seconds, peak megabytes and result of a command."""
    command = [sys.executable, "-m", "hoplab", *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, json.loads(output)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bound, scale, sim, simgrid, lab, trace)}
    for name in sys.argv[1:] or parts:
        parts[name]()
