"""Plans against real bytes, closed forms and brute-force bounds; and the checker against flaws."""

import re
from dataclasses import replace
from itertools import combinations
from math import ceil, log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.api.workload_options import ALGORITHMS, OPERATIONS
from hoplab.topo.collectives.group import Group
from hoplab.topo.collectives.planning import Planner
from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.scenario import Scenario
from hoplab.topo.topology import Host
from hoplab.topo.workload.buffers import Buffers
from hoplab.topo.workload.check import flaws
from hoplab.topo.workload.model import run_model


@st.composite
def networks(draw):
    """Connected, with uneven rates and hosts, and switches without any."""
    nodes, rates = draw(st.integers(1, 6)), st.sampled_from([8e6, 16e6, 40e6])
    links = {(draw(st.integers(0, node - 1)), node) for node in range(1, nodes)}
    links |= {pair for pair in combinations(range(nodes), 2) if draw(st.booleans())}
    seats = draw(st.lists(st.integers(0, nodes - 1), min_size=2, max_size=6))
    order = [*dict.fromkeys(seats)]
    hosts = [Host(order.index(at), link=LinkProperties("host", draw(rates))) for at in seats]
    own = {link: LinkProperties(rate=draw(rates)) for link in sorted(links)}
    return Graph("drawn", nodes, links, hosts=hosts, properties=own)


def planner(net, operation, size=5000, **options):
    scenario = Scenario(net, **options)
    return Planner(
        Group(scenario.topology, scenario.dead), operation, size, 0, lambda: scenario.table
    )


def moves_the_right_bytes(planned, plan):
    """Each message is read when the model starts it, and written when it arrives."""
    buffers = Buffers(plan.transfers, planned.goal, planned.block_size, seed=1)
    began, arrived = run_model(plan.workload, planned.group.channels)
    carried, steps = {}, plan.transfers.step
    events = [(began[m], steps[m], 0, m) for m in range(len(began))]
    events += [(arrived[m], steps[m], 1, m) for m in range(len(began))]
    assert not buffers.correct()
    for _, _, arrives, message in sorted(events):
        if arrives:
            buffers.write(message, plan.workload.receivers.items[message], carried[message])
        else:
            carried[message] = buffers.read(message)
    return buffers.correct()


@settings(max_examples=120)
@given(networks(), st.sampled_from(OPERATIONS), st.sampled_from(ALGORITHMS))
def test_every_plan_gives_the_right_bytes_and_none_beats_the_bound(net, operation, algorithm):
    planned = planner(net, operation, routing="floyd-warshall")
    plan = planned.plan(algorithm)
    assert moves_the_right_bytes(planned, plan)
    assert plan.model_us >= planned.bound_us * (1 - 1e-9) > 0


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_round_faults(operation, algorithm):
    faults = {"fail_links": ["0-1"], "fail_nodes": [5], "fail_hosts": [2, 7]}
    planned = planner("torus:3x4", operation, **faults)
    plan = planned.plan(algorithm)
    assert moves_the_right_bytes(planned, plan)
    assert 5 not in plan.workload.paths.items and not {2, 7} & {*plan.workload.source}


@given(networks())
def test_the_allgather_bound_is_that_of_the_tightest_of_all_cuts(net):
    hosts = [("host", host) for host in range(net.endpoints)]
    rates = {link: net.link(*link).rate for link in net.links}
    rates |= {(host, net.host(host[1]).switch): net.host_link(host[1]).rate for host in hosts}
    parts, tightest = [*range(net.nodes), *hosts], 0
    for inside in ({*c} for size in range(1, len(parts)) for c in combinations(parts, size)):
        if 0 < (count := len(inside.intersection(hosts))) < len(hosts):
            out = sum(rate for (a, b), rate in rates.items() if (a in inside) != (b in inside))
            tightest = max(tightest, count / out)
    expected = 8e6 * 6000 / len(hosts) * tightest
    assert planner(net, "allgather", 6000).bound_us == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("net", "diameter", "degree"),
    [
        ("petersen:2", 4, 6),
        ("torus:8x8", 8, 4),
        ("hypercube:6", 6, 6),
        ("product:petersen+heawood", 5, 6),
    ],
)
@pytest.mark.parametrize(("operation", "phases"), [("allgather", 1), ("allreduce", 2)])
def test_best_meets_the_bound_in_the_diameters_steps(net, diameter, degree, operation, phases):
    result = hoplab.collective(net, operation, bytes="64MB", rate="100gbit")
    bound = phases * 64e6 * (1 - 1 / result.hosts) / (degree * 12_500)
    assert (result.steps, result.bound_us) == (phases * diameter, pytest.approx(bound))
    assert bound <= result.completion_us * (1 + 1e-9) <= 1.001 * bound


@pytest.mark.parametrize("hosts", [2, 5, 8])
def test_the_baselines_take_the_textbooks_times(hosts):
    """A byte takes 1 us, a message 10 us more, and no two messages of a step share a link."""
    size, rounds = 4000, ceil(log2(hosts))
    share = size / hosts * (hosts - 1)
    expected = {
        ("ring", "allreduce"): (2 * (hosts - 1), 2 * share),
        ("ring", "all-to-all"): (hosts - 1, share),
        ("halving-doubling", "reduce-scatter"): (rounds, share),
    }
    if hosts != 5:
        expected["tree", "allreduce"] = 2 * rounds, 2 * rounds * size
    for (algorithm, operation), (steps, sent) in expected.items():
        links = {"rate": "8mbit", "startup": 10}
        result = hoplab.collective(
            f"complete:{hosts}", operation, algorithm=algorithm, bytes=size, **links
        )
        assert (result.steps, result.completion_us) == (steps, pytest.approx(10 * steps + sent))


def test_best_takes_a_baseline_where_that_is_faster():
    case = {"net": "tree:3,2", "operation": "allgather", "rate": "1gbit"}
    times = [hoplab.collective(**case, algorithm=name).completion_us for name in ALGORITHMS]
    assert times[0] == min(times) and hoplab.collective(**case).schedule == "ring"


def damaged(transfers, **columns):
    changed = {name: getattr(transfers, name).copy() for name in columns}
    for name, (row, value) in columns.items():
        changed[name][row] = value
    return replace(transfers, **changed)


def test_the_checker_finds_each_kind_of_flaw():
    """On a ring of three, messages 0 to 5 add and 6 to 11 copy."""
    planned = planner("ring:3", "allreduce")
    good, goal, group = planned.plan("ring").transfers, planned.goal, planned.group
    first, last = np.flatnonzero(good.step == 0)[0], np.flatnonzero(good.step == 3)[0]

    def only(kept):
        return replace(good, pieces=good.pieces.take(kept), carrier=good.carrier[kept])

    piece = np.arange(len(good.carrier))
    cases = {
        "ends without": only(piece[good.carrier != last]),
        "sends chunk 0 of block . without holding": only(
            np.append(piece, piece[good.carrier == first])
        ),
        "second copy": only(np.append(piece, piece[good.carrier == last])),
        "in step 1, .* without holding": damaged(good, adds=(first, False)),
        "in step 3, .* without holding": damaged(good, step=(last, 2)),
        "passed on|without holding": damaged(good, step=(first, 2)),
    }
    assert not [*flaws(group.topology, group.faults, good, goal)]
    for flaw, wrong in cases.items():
        assert re.search(flaw, next(flaws(group.topology, group.faults, wrong, goal))), flaw
