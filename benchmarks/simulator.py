"""The simulator's speed beside BookSim2's and CNSim's, its start-up, its size, and its agreement.

python benchmarks/simulator.py [BOOKSIM] [--cnsim CNSIM] [--only PART]
"""

import argparse
import configparser
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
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
# Our network, CNSim's, the packets' flits, the load and the cycles. CNSim's time grows with a
# link's delay, so its dragonfly gets the shortest; that needs three virtual channels.
CNSIM_MESH = {"topology": "SingleChipMesh", "scale": 8, "routing_algorithm": "XY", "vc_number": 2}
CNSIM_DRAGONFLY = {"topology": "DragonflySW", "sw_radix": 16, "channel_latency": 1, "vc_number": 3}
CNSIM_CASES = (
    ("mesh:8x8", CNSIM_MESH, 8, 0.2, 200_000),
    ("mesh:8x8", CNSIM_MESH, 1, 0.2, 40_000),
    ("mesh:8x8", CNSIM_MESH, 32, 0.2, 200_000),
    ("dragonfly:8,4,hosts=4", CNSIM_DRAGONFLY, 8, 0.3, 4000),
)
LARGE = "dragonfly:26,13,hosts=13"


def report(name, figure, target, met):
    print(f"{name:<44} {figure:<52} target {target:<14} {'met' if met else 'MISSED'}", flush=True)
    return met


def run(command, last_line=None, **options):
    """The output, the wall seconds and the resource usage of a program.

    It is ended once it has printed a line that begins with `last_line`.
    """
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        output = ""
        for line in process.stdout:
            output += line
            if last_line and line.startswith(last_line):
                os.kill(process.pid, signal.SIGKILL)
                break
        _, _, usage = os.wait4(process.pid, 0)
    return output, time.perf_counter() - began, usage


def cpu_seconds(usage):
    return usage.ru_utime + usage.ru_stime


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
    return accepted * 8**dimensions * cycles * (routers - 1) / cpu_seconds(usage)


def hoplab_speed(net, load=LOAD, cycles=None):
    (point,) = hoplab.simulate(net, load, self_traffic=True, cycles=cycles).points
    return point.flit_hops / point.cpu_seconds


def cnsim_speed(binary, network, flits, load, cycles):
    """Flit-hops per CPU second, with the warm-up of half the cycles that CNSim adds.

    It would go on to higher loads, so it is ended once it has reported the first.
    """
    router = {"router_stages": "TwoStage", "buffer_size": 4 * flits}
    settings = configparser.ConfigParser()
    settings["Network"], settings["Workload"] = network | router, {"packet_length": flits}
    settings["Simulation"] = {"injection_increment": load, "simulation_time": cycles, "threads": 1}
    settings["Simulation"]["timeout_threshold"] = str(cycles)
    settings["Files"] = {"output_file": os.devnull, "log_file": os.devnull}
    with tempfile.NamedTemporaryFile("w") as file:
        settings.write(file)
        file.flush()
        output, _, usage = run([binary, file.name], last_line="Internal Hops")
    arrived, hops = re.findall(r"Arrived: +(\d+)", output), re.findall(r"Hops: (\S+)", output)
    if not (arrived and hops):
        sys.exit(f"{binary} did not answer as CNSim does:\n{output[-500:]}")
    return 1.5 * int(arrived[0]) * flits * sum(map(float, hops)) / cpu_seconds(usage)


def cut_through_speed(net, vcs, flits, load, cycles):
    """The same, with making the traffic and the statistics. A dragonfly's hosts' links count."""
    options = {"vcs": vcs, "packet_flits": flits, "cycles": cycles, "warmup": cycles // 2}
    (point,) = hoplab.simulate(net, load, switching="cut-through", **options).points
    hosts_links = 2 * point.flits.delivered if "hosts" in net else 0
    return (point.flit_hops + hosts_links) / point.cpu_seconds


def side_by_side(name, times, ours, theirs):
    """Compares the medians of two functions that measure a speed, called in turns."""
    mine, other = map(median, zip(*[(ours(), theirs()) for _ in range(ROUNDS)], strict=True))
    figure = f"{mine / other:.1f}x: {mine / 1e6:.1f} M against {other / 1e6:.2f} M a second"
    return report(name, figure, f"{times}x", mine >= times * other)


def cnsim(arguments):
    if arguments.cnsim is None:
        print("cnsim: skipped; give --cnsim the path of a CNSim binary")
        return
    for net, network, *work in CNSIM_CASES:
        ours = partial(cut_through_speed, net, network["vc_number"], *work)
        theirs = partial(cnsim_speed, arguments.cnsim, network, *work)
        yield side_by_side(f"{net}, {work[0]} flits, over CNSim", 2, ours, theirs)


def speed(arguments):
    if arguments.booksim is None:
        print("speed: skipped; give the path of a BookSim2 binary")
        return
    for net, dimensions, period in (("mesh:8x8", 2, 2500), ("mesh:8x8x8", 3, 400)):
        ours = partial(hoplab_speed, net)
        theirs = partial(booksim_speed, arguments.booksim, dimensions, period)
        yield side_by_side(f"flit-hops on {net}, over BookSim2's", 30, ours, theirs)


def start(arguments):
    """In the second install, a file called `__pycache__` leaves no place to write, even to root."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "hoplab")
        shutil.copytree(Path(hoplab.__file__).parent, copy)
        for package in list((copy / "sim").rglob("__init__.py")):
            shutil.rmtree(package.with_name("__pycache__"), ignore_errors=True)
            package.with_name("__pycache__").touch()
        elsewhere = {"cwd": folder, "env": os.environ | {"XDG_CACHE_HOME": f"{folder}/cache"}}
        for name, options in (("", {}), (", read-only install", elsewhere)):
            short = "mesh:8x8", "--load", LOAD, "--cycles", 1000
            first, *later = (run_hoplab(*short, **options) for _ in range(1 + ROUNDS))
            wall = median(seconds for _, seconds, _ in later)
            cpu = median(cpu_seconds(usage) for _, _, usage in later)
            memory = f"{later[0][2].ru_maxrss / 1024:.0f} MB"
            figure = f"{wall:.2f} s, {cpu:.2f} s of CPU, {memory} (the first took {first[1]:.1f} s)"
            yield report(f"a short second run{name}", figure, "1 s", wall <= 1)


def size(arguments):
    small = median(hoplab_speed("mesh:8x8") for _ in range(ROUNDS))
    (point,), _, usage = run_hoplab("mesh:16x16x16", "--load", 0.1)
    ratio = small * point["cpu_seconds"] / point["flit_hops"]
    yield report("time per flit-hop, 16x16x16 over 8x8", f"{ratio:.2f}x", "3x", ratio <= 3)
    _, _, overloaded = run_hoplab("mesh:16x16x16", "--load", "0.9,1")
    stable, saturated = usage.ru_maxrss / 1024, overloaded.ru_maxrss / 1024
    figure = f"{stable:.0f} MB; two saturated runs at once {saturated:.0f} MB"
    yield report("memory of mesh:16x16x16", figure, "1 GB", max(stable, saturated) < 1000)


def large(arguments):
    """114,582 hosts for 1,000 cycles, from the program's start to its end."""
    for switching in "cut-through", "wormhole":
        work = "--switching", switching, "--load", 0.3, "--warmup", 200, "--cycles", 800
        (point,), seconds, usage = run_hoplab(LARGE, *work)
        gigabytes = usage.ru_maxrss / 1024**2
        figure = f"{seconds:.0f} s, {cpu_seconds(usage):.0f} s of CPU, {gigabytes:.1f} GB"
        figure += f"; accepted {point['accepted']:.3f}"
        met = seconds <= 180 and gigabytes <= 8
        yield report(f"{LARGE}, {switching}", figure, "180 s, 8 GB", met)


def agreement(arguments):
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
    parts = {part.__name__: part for part in (speed, cnsim, start, size, large, agreement)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("booksim", nargs="?", help="the path of a BookSim2 binary")
    parser.add_argument("--cnsim", help="the path of a CNSim binary, ChipletNetworkSim")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for binary in arguments.booksim, arguments.cnsim:
        if binary and not shutil.which(binary):
            parser.error(f"{binary} is not a program")
    chosen = [parts[arguments.only]] if arguments.only else parts.values()
    verdicts = [met for part in chosen for met in part(arguments)]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
