"""The simulator's speed beside BookSim2's, its start-up time and memory, and their agreement.

python benchmarks/simulator.py [BOOKSIM] [--only speed|start|size|agreement]
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import hoplab

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.sim.booksim_figures import CASES, ROUTING_CASES

SETTINGS = {
    "topology": "mesh",
    "k": 8,
    "routing_function": "dim_order",
    "use_noc_latency": 0,
    "num_vcs": 2,
    "vc_buf_size": 8,
    "packet_size": 8,
    "routing_delay": 0,
    "speculative": 1,
    "vc_allocator": "separable_input_first",
    "sw_allocator": "separable_input_first",
    "traffic": "uniform",
    "injection_rate_uses_flits": 1,
    "warmup_periods": 1,
    "max_samples": 4,
    "seed": 1,
}
LOAD = 0.2
ROUNDS = 3


def report(name, figure, target, met):
    print(f"{name:<44} {figure:<52} target {target:<14} {'met' if met else 'MISSED'}", flush=True)
    return met


def run(command, **options):
    """The output, the wall seconds and the resource usage of a program."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return output, time.perf_counter() - began, usage


def run_hoplab(*arguments, **options):
    command = [sys.executable, "-m", "hoplab", "sim", *map(str, arguments), "--json"]
    output, seconds, usage = run(command, **options)
    return json.loads(output)["points"], seconds, usage


def booksim_speed(binary, dimensions, period):
    """Flit-hops per CPU second. BookSim's hops are routers, one more than the links."""
    settings = SETTINGS | {"n": dimensions, "injection_rate": LOAD, "sample_period": period}
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{key} = {value};\n" for key, value in settings.items())
        file.flush()
        output, _, usage = run([binary, file.name])
    patterns = (r"Accepted flit rate average = ", r"Hops average = ", r"Time taken is ")
    found = [re.findall(pattern + r"([\d.]+)", output) for pattern in patterns]
    if not all(found):
        sys.exit(f"{binary} did not answer as BookSim2 does:\n{output[-500:]}")
    accepted, routers, cycles = (float(values[-1]) for values in found)
    return accepted * 8**dimensions * cycles * (routers - 1) / (usage.ru_utime + usage.ru_stime)


def hoplab_speed(net, load=LOAD, cycles=None):
    (point,) = hoplab.simulate(net, load, self_traffic=True, cycles=cycles).points
    return point.flit_hops / point.cpu_seconds


def speed(binary):
    if binary is None:
        print("speed: skipped; give the path of a BookSim2 binary")
        return
    for net, dimensions, period in (("mesh:8x8", 2, 2500), ("mesh:8x8x8", 3, 400)):
        runs = [
            (hoplab_speed(net), booksim_speed(binary, dimensions, period)) for _ in range(ROUNDS)
        ]
        ours, theirs = map(median, zip(*runs, strict=True))
        figure = f"{ours / theirs:.0f}x: {ours / 1e6:.1f} M against {theirs / 1e6:.2f} M a second"
        yield report(f"flit-hops on {net}, over BookSim2's", figure, "20x", ours >= 20 * theirs)


def start(binary):
    """In the second install, a file called `__pycache__` leaves no place to write, even to root."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "hoplab")
        shutil.copytree(Path(hoplab.__file__).parent, copy, ignore=shutil.ignore_patterns("*.nb?"))
        for package in list((copy / "sim").rglob("__init__.py")):
            shutil.rmtree(package.with_name("__pycache__"), ignore_errors=True)
            package.with_name("__pycache__").touch()
        elsewhere = {"cwd": folder, "env": os.environ | {"XDG_CACHE_HOME": f"{folder}/cache"}}
        for name, options in (("", {}), (", read-only install", elsewhere)):
            arguments = "mesh:8x8", "--load", LOAD, "--cycles", 1000
            first, *later = (run_hoplab(*arguments, **options) for _ in range(1 + ROUNDS))
            wall = median(seconds for _, seconds, _ in later)
            cpu = median(usage.ru_utime + usage.ru_stime for _, _, usage in later)
            figure = f"{wall:.2f} s, {cpu:.2f} s of CPU (the first took {first[1]:.1f} s)"
            yield report(f"a short second run{name}", figure, "2 s", wall <= 2)


def size(binary):
    small = median(hoplab_speed("mesh:8x8") for _ in range(ROUNDS))
    (point,), _, usage = run_hoplab("mesh:16x16x16", "--load", 0.1)
    ratio = small * point["cpu_seconds"] / point["flit_hops"]
    yield report("time per flit-hop, 16x16x16 over 8x8", f"{ratio:.2f}x", "3x", ratio <= 3)
    _, _, overloaded = run_hoplab("mesh:16x16x16", "--load", "0.9,1")
    stable, saturated = usage.ru_maxrss / 1024, overloaded.ru_maxrss / 1024
    figure = f"{stable:.0f} MB; two saturated runs at once {saturated:.0f} MB"
    yield report("memory of mesh:16x16x16", figure, "1 GB", max(stable, saturated) < 1000)


def agreement(binary):
    for case in CASES:
        result = hoplab.simulate(
            case.net,
            list(case.latency),
            pattern=case.pattern,
            vcs=case.vcs,
            self_traffic=True,
            saturation=True,
        )
        latency = max((p.latency / case.latency[p.offered] - 1 for p in result.points), key=abs)
        saturation = result.saturation.load / case.saturation - 1
        figure = f"latency {latency:+.1%} at worst, saturation load {saturation:+.1%}"
        met = abs(latency) <= 0.05 and abs(saturation) <= 0.1
        yield report(f"{case.net}, {case.pattern}, {case.vcs} channels", figure, "5%, 10%", met)
    for case in ROUTING_CASES:
        points = hoplab.simulate(case.net, list(case.latency), **case.options).points
        latencies = [p.latency / case.latency[p.offered] - 1 for p in points]
        accepted = mean(
            hoplab.simulate(case.net, 1, seed=seed, **case.overload_periods, **case.options)
            .points[0]
            .accepted
            for seed in range(ROUNDS)
        )
        overload = accepted / (case.overload or accepted) - 1
        figure = f"latency {min(latencies):+.1%} to {max(latencies):+.1%}, accepted at load 1 "
        figure += f"{overload:+.1%}" if case.overload else f"{accepted:.3f}"
        target = "10% worse" if case.routing in ("ugal", "adaptive") else "5%, 10%"
        yield report(case.name, figure, target, case.agrees(latencies, overload))


def main():
    parts = {part.__name__: part for part in (speed, start, size, agreement)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("booksim", nargs="?", help="the path of a BookSim2 binary")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    if arguments.booksim and not shutil.which(arguments.booksim):
        parser.error(f"{arguments.booksim} is not a program")
    chosen = [parts[arguments.only]] if arguments.only else parts.values()
    verdicts = [met for part in chosen for met in part(arguments.booksim)]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
