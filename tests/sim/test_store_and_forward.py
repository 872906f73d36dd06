import heapq
from collections import deque
from itertools import count

import numpy as np
import pytest

import hoplab
from hoplab.sim.options import SERVERS
from hoplab.sim.store_and_forward import QueuedLinks, StoreAndForward
from hoplab.sim.traffic import Traffic
from hoplab.topo.analysis.loads import loads
from hoplab.topo.analysis.patterns import traffic_pattern
from tests.scenarios import plan


def simulate(net, load=None, **options):
    return hoplab.simulate(net, load, switching="store-and-forward", **options)


def with_real_queues(table, server, offers):
    """Each packet's arrival, from a plain event loop whose servers keep lists of packets."""
    owner = {"link": lambda *ends: ends, "node": lambda a, b: a}.get(
        server, lambda *e: frozenset(e)
    )
    order, queues, arrivals = count(), {}, {}
    events = [
        (p["created"], next(order), None, p["salt"], table.path(p["source"], p["destination"]))
        for p in offers
    ]
    while events:
        now, _, left, name, path = heapq.heappop(events)
        if left is not None:
            queues[left].popleft()
            if queues[left]:
                heapq.heappush(events, (now + 1, next(order), left, *queues[left][0]))
        if len(path) == 1:
            arrivals[name] = now
            continue
        queue = queues.setdefault(owner(*path[:2]), deque())
        queue.append((name, path[1:]))
        if len(queue) == 1:
            heapq.heappush(events, (now + 1, next(order), owner(*path[:2]), name, path[1:]))
    return arrivals


@pytest.mark.parametrize("server", SERVERS)
def test_departures_match_a_model_with_real_queues(server):
    table = plan("path:2" if server == "link" else "path:3")
    traffic = Traffic(table, traffic_pattern("uniform", table.topology))
    offers = traffic.poisson(np.random.default_rng(0), 0.15, 0, 500)
    arrived = StoreAndForward(table, QueuedLinks(table.topology, server)).advance(offers, 10_000)
    found = dict(zip(arrived["salt"], arrived["time"], strict=True))
    assert found == pytest.approx(with_real_queues(table, server, offers))


@pytest.mark.parametrize(
    ("server", "load", "busy"),
    [("link", 0.3, 0.3), ("link", 0.8, 0.8), ("node", 0.5, 0.5), ("half-duplex", 0.35, 0.7)],
)
def test_one_link_is_an_m_d_1_queue(server, load, busy):
    (point,) = simulate("path:2", load, server=server, cycles=300_000).points
    assert point.waiting == pytest.approx(busy / (2 * (1 - busy)), rel=0.04)
    assert point.latency == pytest.approx(point.waiting + 1)


@pytest.mark.parametrize("server", SERVERS)
def test_littles_law(server):
    (point,) = simulate("mh:3,8", 0.2, server=server).points
    assert point.population == pytest.approx(24 * point.accepted * point.latency, rel=0.002)


def test_intervals_cover_the_true_mean_19_times_in_20():
    points = [simulate("path:2", 0.5, cycles=4000, seed=seed).points[0] for seed in range(200)]
    assert 180 <= sum(abs(point.latency - 1.5) <= point.latency_ci for point in points) <= 197


@pytest.mark.parametrize(
    ("net", "seen", "by_node", "by_link"),
    [("mh:4,16", 67.21, 233, 37), ("mh:8,8", 81.10, 295, 73), ("mh:1,64", 63.24, 193, 25)],
)
def test_the_mesh_hypercube_batches(net, seen, by_node, by_link):
    for server, waiting in (("node", by_node), ("link", by_link)):
        (point,) = simulate(net, packets=6000, server=server).points
        assert point.packets == point.flits.delivered == 6000
        assert point.network_load == pytest.approx(6 * seen, rel=0.02)
        assert point.waiting == pytest.approx(waiting, rel=0.05)
        assert point.latency == pytest.approx(point.waiting + point.hops)


def test_a_stream_of_packets_waits_less_than_a_batch():
    (batch,) = simulate("mh:4,16", packets=2000).points
    slow, fast = simulate("mh:4,16", [0.1, 2], packets=2000).points
    assert slow.packets == fast.packets == 2000
    assert slow.waiting < fast.waiting < batch.waiting
    assert slow.accepted == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("net", ["mh:3,8", "petersen:1", "supercube:13"])
def test_the_saturation_throughput_is_what_fills_the_busiest_link(net):
    table = plan(net)
    limit = 1 / loads(table, traffic_pattern("uniform", table.topology).demand()).link.max()
    found = simulate(net, [], saturation=True, cycles=3000).saturation
    assert found.load < found.throughput == pytest.approx(limit, rel=0.05)
