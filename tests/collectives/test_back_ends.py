"""The model against a plain fluid simulation, the simulator against the model, and the command."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.scenario import Network
from hoplab.topo.workload import flows
from hoplab.topo.workload.channels import Channels
from hoplab.topo.workload.messages import Workload
from hoplab.topo.workload.model import run_model
from hoplab.topo.workload.ragged import Ragged


def fluid(paths, sizes, starts, rates):
    """When each flow ends, by water filling from scratch at every event."""
    left, ends, now = dict(enumerate(sizes)), {}, 0
    while left:
        unfixed, spare, speed = {f for f in left if starts[f] <= now}, dict(rates), {}
        while unfixed:
            users = {link: {f for f in unfixed if link in pairwise(paths[f])} for link in spare}
            share, link = min((spare[k] / len(users[k]), k) for k in spare if users[k])
            for flow in users[link]:
                speed[flow] = share
                for hop in pairwise(paths[flow]):
                    spare[hop] -= share
            unfixed -= users[link]
        step = min([left[f] / speed[f] for f in speed] + [s - now for s in starts if s > now])
        now += step
        for flow in speed:
            left[flow] -= step * speed[flow]
            if left[flow] < 1e-7:
                ends[flow] = now
                del left[flow]
    return [ends[flow] for flow in range(len(sizes))]


FLOWS = st.tuples(st.permutations(range(4)), st.integers(1, 100), st.integers(0, 50))


@given(st.lists(FLOWS, min_size=1, max_size=10))
def test_the_model_shares_links_with_max_min_fairness(drawn):
    net = Network("path:4", rate="8mbit", links=["1-2:rate=24mbit"]).topology
    ends, sizes, starts = zip(*drawn, strict=True)
    paths = [[*range(a, b, 1 if a < b else -1), b] for a, b, *_ in ends]
    count = len(paths)
    workload = Workload(
        source=np.array([path[0] for path in paths]),
        size=np.array(sizes),
        receivers=Ragged.of([path[-1:] for path in paths]),
        paths=Ragged.of(paths),
        routed=np.zeros(count, bool),
        batches=Ragged.of([[flow] for flow in range(count)]),
        start=np.array(starts, float),
        waiters=Ragged.of([[]] * 2 * count),
    )
    rates = {
        hop: 3 if {*hop} == {1, 2} else 1 for a in range(3) for hop in ((a, a + 1), (a + 1, a))
    }
    arrived = run_model(workload, Channels.of(net, 0)).arrived
    assert arrived == pytest.approx(fluid(paths, sizes, starts, rates))


def test_pausing_among_very_many_flows_costs_little(monkeypatch):
    case = {"net": "mesh:6x6,hosts=2", "operation": "all-to-all", "rate": "1gbit"}
    paused = hoplab.collective(**case).completion_us
    monkeypatch.setattr(flows, "EXACT_FLOWS", 10**9)
    assert paused == pytest.approx(hoplab.collective(**case).completion_us, rel=0.01)


@pytest.mark.parametrize(
    "case",
    [
        {"net": "petersen"},
        {"net": "torus:4x4", "fail_hosts": [3], "fail_links": ["0-1"], "delay": "20us"},
        {"net": "fat-tree:4,3", "links": ["host:rate=100gbit"], "startup": "50us"},
        {"net": "dumbbell:3"},
        {"net": "ring:8", "links": ["0-1:rate=25gbit", "3-4:rate=400gbit"]},
    ],
    ids=lambda case: case["net"],
)
@pytest.mark.parametrize("operation", ["allreduce", "all-to-all"])
@pytest.mark.parametrize("algorithm", ["best", "ring", "halving-doubling", "tree"])
def test_the_simulator_agrees_with_the_model(case, operation, algorithm):
    options = {"algorithm": algorithm, "bytes": "64MB", "rate": "100gbit", "on": "sim"}
    result = hoplab.collective(operation=operation, **case, **options)
    assert result.completion_us == pytest.approx(result.model_us, rel=0.15)
    assert result.completion_us >= result.bound_us


def test_the_command_and_the_function_agree(cli):
    flags = "--bytes 1MiB --algorithm ring --delay 2us --fail-host 3 --json"
    options = {"bytes": 2**20, "algorithm": "ring", "delay": "2us", "fail_hosts": [3]}
    result = hoplab.collective("petersen", "allgather", **options)
    assert cli("collective", "petersen", "allgather", *flags.split()).json == result.to_json()
    assert (result.hosts, result.steps, result.correct) == (9, 8, True)


def test_a_small_buffer_is_bound_by_latency(cli):
    out = cli("collective", "ring:8", "allgather", "--bytes", 8, "--delay", "1ms").out
    assert "4,000, by latency" in out


def test_hosts_that_are_cut_off_exit_1(cli):
    outcome = cli("collective", "path:4", "allreduce", "--fail-link", "1-2")
    assert outcome.code == 1 and "no path joins hosts 0 and 2" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ring:4 all-reduce", "did you mean 'allreduce'"),
        ("ring:4 allreduce --algorithm rings", "did you mean 'ring'"),
        ("ring:4 allreduce --bytes 0", "bytes from 1 to"),
        ("ring:4 allreduce --bytes 3mbit", "bytes from 1 to"),
        ("ring:4 allreduce --routing nope", "unknown routing"),
        ("ring:4 allreduce --delay 5cy", "--cycle-time"),
        ("ring:4 allreduce --loss 1%", "add --on emu"),
        ("ring:4 allreduce --flit-bytes 8", "add --on sim"),
        ("ring:4 allreduce --on sim --flit-bytes 1 --bytes 1GB", "too much to simulate"),
        ("ring:4 allreduce --on emu --bytes 1GB", "give fewer --bytes"),
        ("path:2 allreduce --fail-host 0", "needs two live hosts"),
        ("hypercube:30 allreduce", "at most 1,500"),
        ("ring:1000 all-to-all", "the limit is"),
    ],
)
def test_bad_input(cli, arguments, message):
    outcome = cli("collective", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
