"""The eBPF switch and Open vSwitch, given the same random tables and frames.

HOPLAB_TEST_REPEATS sets the number of tables, and HOPLAB_TEST_SEED chooses others.
"""

import json
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hoplab
from tests.lab.bpf import random_tables
from tests.lab.helpers import REPEATS

pytestmark = [pytest.mark.lab, pytest.mark.bpf]

SEED = int(os.environ.get("HOPLAB_TEST_SEED", 1))


def outcomes(datapath, rounds):
    """The rate has Open vSwitch treat checksums as a wire does, where it would leave them out."""
    hosts = random_tables.HOSTS
    with hoplab.Lab(f"path:2,hosts={hosts}", datapath=datapath, rate="10M") as lab:
        lab.fail("link", 0, 1)
        bench = [sys.executable, Path(__file__).with_name("bench.py"), hosts]
        done = lab.exec("s0", bench, input=json.dumps(rounds))
        assert done.returncode == 0, (datapath, done.stderr, lab.logs(switch=0, lines=9).lines)
    return list(map(json.loads, done.stdout.splitlines()))


def test_the_same_frames_leave_and_the_same_rules_count_them():
    rng, tables = random.Random(SEED), REPEATS or 8
    frames = [random_tables.frame(rng, number) for number in range(200)]
    rounds = [(random_tables.rules(rng), rng.sample(frames, 80)) for _ in range(tables)]
    with ThreadPoolExecutor() as pool:
        ours, theirs = pool.map(outcomes, ["bpf", "user"], [rounds] * 2)
    for (lines, _), own, other in zip(rounds, ours, theirs, strict=True):
        for part in "groups", "flows", "frames":
            assert own[part] == other[part], "\n".join(lines)
    assert sum(len(each["frames"]) for each in ours) > 50 * tables
    assert sum("n_packets=0," not in rule for each in ours for rule in each["flows"]) > 10 * tables
