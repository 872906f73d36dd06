"""Balanced against Floyd-Warshall routing, under three MPI programs, in SimGrid and in a lab.

`python benchmarks/applications.py [NET ...]` takes other networks than the usual ones.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import hoplab

EXAMPLES = Path(__file__).parent.parent / "examples" / "mpi"
PROGRAMS = ("alltoall", "fft", "bfs")
BASELINE, BALANCED = "floyd-warshall", "balanced"
NETWORKS = ("product:wagner+path:2", "low-diameter:16,3", "product:petersen+ring:3")
RATE = "5mbit"  # slow enough that the links limit the programs, and not the machine's cores
MAX_LAB_HOSTS = 16
REPEATS = 3

Times = dict[str, list[float]]


def build(folder: Path) -> None:
    for program in PROGRAMS:
        for compiler in "mpicc", "smpicc":
            source, target = EXAMPLES / f"{program}.c", folder / f"{program}.{compiler}"
            subprocess.run([compiler, "-O2", source, "-o", target, "-lm"], check=True)


def seconds(done: subprocess.CompletedProcess[str]) -> float:
    """The program's own time, if it found its result right."""
    if done.returncode:
        sys.exit(f"a program failed:\n{done.stdout}{done.stderr}")
    return float(json.loads(done.stdout)["seconds"])


def simulated(net: str, routing: str, folder: Path) -> Times:
    """Computing takes no simulated time, so one run is enough."""
    platform = folder / "platform.xml"
    hoplab.export(net, platform, format="simgrid", routing=routing, rate=RATE)
    smpirun = ["smpirun", "-np", str(hoplab.network(net).endpoints), "-platform", str(platform)]
    smpirun.append("--cfg=smpi/simulate-computation:no")
    times = {}
    for program in PROGRAMS:
        command = [*smpirun, f"./{program}.smpicc"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        times[program] = [seconds(done)]
    return times


def measured(net: str, routing: str, folder: Path) -> Times:
    with hoplab.Lab(net, routing=routing, rate=RATE) as lab:
        return {
            program: [
                seconds(lab.mpirun([folder / f"{program}.mpicc"], timeout=300))
                for _ in range(REPEATS)
            ]
            for program in PROGRAMS
        }


def spread(times: list[float]) -> str:
    ends = f" ({min(times):.2f}-{max(times):.2f})" if len(times) > 1 else ""
    return f"{median(times):.3f} s{ends}"


def compare(net: str, folder: Path) -> None:
    old, new = (hoplab.check(net, routing=routing) for routing in (BASELINE, BALANCED))
    hosts = hoplab.network(net).endpoints
    print(f"{net}, {hosts} ranks, links of {RATE}: {BASELINE} / {BALANCED} = speed-up")
    for name, a, b in (
        ("busiest node", old.node_load.max, new.node_load.max),
        ("busiest link", old.link_load.max, new.link_load.max),
    ):
        print(f"  {name:16}  {a:g} / {b:g} paths = {a / b if b else 1:.2f}")
    back_ends = {"SimGrid": simulated} | ({"lab": measured} if hosts <= MAX_LAB_HOSTS else {})
    for where, run in back_ends.items():
        before, after = run(net, BASELINE, folder), run(net, BALANCED, folder)
        for program in PROGRAMS:
            a, b = before[program], after[program]
            figures = f"{spread(a)} / {spread(b)} = {median(a) / median(b):.2f}"
            print(f"  {where:7} {program:8}  {figures}", flush=True)


if __name__ == "__main__":
    print(f"No target: the paper gives no figures. A lab's times are medians of {REPEATS} runs.")
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch))
        for name in sys.argv[1:] or NETWORKS:
            compare(name, Path(scratch))
