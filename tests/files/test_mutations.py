"""A damaged file gives a network or an `InputError`, and nothing else."""

import random
import re
import warnings

import pytest

import hoplab
from hoplab.topo.files import FORMATS
from tests.files.samples import SNDLIB, WITH_HOSTS

PIECES = [*'{}[]()<>",;:=#\n\t -.0', "", "null", "{}", "[]", "-1", "1e999", "9" * 30, "nan", "é"]
SAMPLES = {**WITH_HOSTS, "a.sndlib": SNDLIB, "a.adjlist": "0 1 2\n1 2\n2 3\n"}
WRITTEN = [f"a.{form.suffixes.split()[0]}" for form in FORMATS.values() if form.writer]


def mutated(text, rng):
    """A few words or marks replaced, dropped, repeated or swapped, or the end cut off."""
    parts = re.findall(r'"[^"]*"|\w+|\W', text)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(parts)), rng.randrange(len(parts))
        parts[at] = rng.choice(
            [rng.choice(PIECES), rng.choice(PIECES), parts[other], parts[at] * 2]
        )
    return "".join(parts[: rng.randrange(len(parts))] if rng.random() < 0.1 else parts)


def sample(name, folder):
    if name in SAMPLES:
        return SAMPLES[name]
    with warnings.catch_warnings(action="ignore"):
        hoplab.export("linear:3,2", folder / name, rate="1mbit", links=["0-1:delay=9cy"])
    return (folder / name).read_text()


@pytest.mark.parametrize("name", [*SAMPLES, *WRITTEN])
def test_a_mutated_file_is_a_network_or_is_refused(load, tmp_path, name):
    text, rng, refused = sample(name, tmp_path), random.Random(name), 0
    for _ in range(60):
        try:
            network = load(mutated(text, rng), rng.choice([name, "net"]))
        except hoplab.InputError:
            refused += 1
        else:
            assert 0 < network.edge_switches <= min(network.nodes, network.endpoints)
            assert (network.capacities >= 0).all()
    assert refused
