"""Randomised and adaptive routings, against every packet's path written out."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import hoplab
from hoplab.topo.analysis.verdict import verify
from hoplab.topo.scenario import Scenario
from tests.routing.reference import as_networkx, is_safe, matrix_of, networks, ways


def legs(table, source, goal, classes, arrived, choices):
    """Each path from `source` until it has `arrived`, as ([(from, to, class), ...], chance)."""
    tags = [tag for tag in table.offered_tags[source, goal].tolist() if tag >= 0]
    growing = [([], source, tag, 1 / len(tags)) for tag in tags]
    while growing:
        channels, node, tag, chance = growing.pop()
        if arrived(node):
            yield channels, node, chance
            continue
        hops = table.hops(node, goal, tag)[:choices]
        assert hops and len(channels) < 30
        for there, new in hops:
            growing.append(
                ([*channels, (node, there, classes[new])], there, new, chance / len(hops))
            )


def direct(table, source, goal, choices):
    found = legs(table, source, goal, table.vc_class, lambda node: node == goal, choices)
    return [(channels, chance) for channels, _, chance in found]


def by_way_of(table, source, middle, goal, choices):
    _, _, region, classes, _ = table.two_phase
    first = legs(table, source, middle, classes, lambda n: region[n] == region[middle], choices)
    return [
        (out + back, chance * onward)
        for out, turn, chance in first
        for back, onward in direct(table, turn, goal, choices)
    ]


def middles(table, source):
    return table.two_phase.intermediates[slice(*table.two_phase.span[source])].tolist()


def packets(table, source, goal, *, every):
    """A pair's paths with their chances in an idle network, or else `every` possible one."""
    choices, two_phase = None if every else table.live_choices, table.two_phase
    minimal = direct(table, source, goal, choices)
    if source == goal or not two_phase:
        return minimal
    if table.adaptive and (not every or two_phase.region[source] == two_phase.region[goal]):
        return minimal
    drawn = middles(table, source)
    paths = (path for m in drawn for path in by_way_of(table, source, m, goal, choices))
    return [
        (channels, chance / len(drawn)) for channels, chance in paths
    ] + minimal * table.adaptive


def switch_pairs(table):
    return Counter(map(tuple, table.topology.switch_of[table.pairs()].tolist()))


def link_loads(paths, amount=1):
    loads = Counter()
    for channels, chance in paths:
        for a, b, _ in channels:
            loads[a, b] += chance * amount
    return loads


def extended_dependencies(table):
    """Duato's graph, or None if a packet can be without an escape hop."""
    graph = nx.DiGraph()
    for source, goal in switch_pairs(table):
        for tag in set(table.offered_tags[source, goal].tolist()) - {-1}:
            first_tag = np.full_like(table.first_tag, tag)
            for states, _ in ways(replace(table, first_tag=first_tag), source, goal):
                for node, tag in states[:-1]:
                    offered = {table.vc_class[new] for _, new in table.hops(node, goal, tag)}
                    if not offered & table.escape_classes:
                        return None
                channels = [(a, b, table.vc_class[new]) for (a, _), (b, new) in pairwise(states)]
                graph.add_edges_from(pairwise(c for c in channels if c[2] in table.escape_classes))
    return graph


def assert_proved_rightly(table):
    verdict, topology = verify(table, rounds=0), table.topology
    loads, passing, graph = Counter(), Counter(), nx.DiGraph()
    for (source, goal), pairs in switch_pairs(table).items():
        idle, every = (packets(table, source, goal, every=every) for every in (False, True))
        loads.update(link_loads(idle, pairs))
        for channels, chance in idle:
            for node, _, _ in channels[1:]:
                passing[node] += chance * pairs
        assert verdict.hops[goal, source] == max(len(channels) for channels, _ in every)
        for channels, _ in every:
            assert not any(table.faults.cuts(a, b) for a, b, _ in channels)
            graph.add_edges_from(pairwise(channels))
    for a, b in (*topology.links, *(link[::-1] for link in topology.links)):
        assert verdict.loads.link[a, topology.port(a, b)] == pytest.approx(loads[a, b], abs=1e-6)
    assert verdict.loads.node == pytest.approx(
        [passing[n] for n in range(topology.nodes)], abs=1e-6
    )
    assert verdict.delivered == verdict.pairs == len(table.pairs())
    extended = extended_dependencies(table) if table.escape_classes else None
    safe = nx.is_directed_acyclic_graph(graph if extended is None else extended)
    assert (verdict.cycle is None) == safe
    if cycle := verdict.cycle:
        channels = [(*link, each) for link, each in zip(cycle.links, cycle.classes, strict=True)]
        assert all(graph.has_edge(*edge) for edge in pairwise([*channels, channels[0]]))
    return safe


@settings(max_examples=40)
@given(networks(), st.sampled_from(["valiant", "ugal", "adaptive"]), st.data())
def test_on_any_network_and_round_any_faults(topology, routing, data):
    faults = {
        "fail_links": data.draw(st.lists(st.sampled_from(topology.links or [None]), max_size=2)),
        "fail_hosts": data.draw(st.lists(st.integers(0, topology.endpoints - 1), max_size=1)),
        "reroute": data.draw(st.sampled_from(["broken", "all"])),
    }
    faults["fail_links"] = [link for link in faults["fail_links"] if link]
    scenario = Scenario(topology, routing=routing, **faults)
    assert assert_proved_rightly(scenario.packet_table)
    assert_drawn_from(scenario.packet_table, scenario.table)


def assert_drawn_from(offered, table):
    """Each pair's paths are among its packets', up to where they first meet the destination."""
    assert not table.randomised and table.routing == offered.routing
    assert switch_pairs(table) == switch_pairs(offered)
    for source, goal in switch_pairs(table):
        allowed = []
        for channels, _ in packets(offered, source, goal, every=True):
            nodes = [source, *(b for _, b, _ in channels)]
            allowed.append(channels[: nodes.index(goal)])
        for channels, _ in direct(table, source, goal, table.live_choices):
            assert channels in allowed


@pytest.mark.parametrize(
    ("net", "routing", "options", "classes"),
    [
        ("dragonfly:2,2,hosts=2", "valiant", {}, 3),
        ("dragonfly:3,1", "ugal", {}, 3),
        ("dragonfly:3,1", "valiant", {"fail_links": ["random:2"], "fail_hosts": [4]}, 4),
        ("kary-ntree:2,3", "valiant", {}, 2),
        ("kary-ntree:2,3", "adaptive", {}, 1),
        ("hyperx:3x3", "ugal", {}, 2),
        ("torus:2x5", "valiant", {}, 4),
        ("torus:3x4", "o1turn", {}, 4),
        ("mesh:3x4", "o1turn", {}, 2),
        ("mesh:3x4", "o1turn", {"fail_links": ["5-6"], "deadlock_free": True}, 2),
        ("mesh:5x3", "odd-even", {}, 1),
        ("mesh:3x3", "adaptive", {}, 2),
        ("torus:2x5", "adaptive", {"deadlock_free": True}, 3),
        ("petersen", "adaptive", {}, 2),
    ],
)
def test_the_families_are_safe_with_the_usual_classes(net, routing, options, classes):
    scenario = Scenario(net, routing=routing, **options)
    assert assert_proved_rightly(scenario.packet_table)
    assert max(scenario.packet_table.vc_class) + 1 == classes
    assert_drawn_from(scenario.packet_table, scenario.table)


def test_the_factors_of_a_product_share_their_classes():
    scenario = Scenario("petersen:2", routing="ugal")
    minimal = Scenario("petersen:2").table
    assert max(scenario.packet_table.vc_class) + 1 == 4
    assert verify(scenario.packet_table, rounds=0).cycle is None
    for pair in permutations(range(0, 100, 7), 2):
        assert scenario.table.path(*pair) == minimal.path(*pair)


def test_odd_even_offers_exactly_the_shortest_paths_that_keep_its_rules():
    table = Scenario("mesh:5x4", routing="odd-even").table
    topology, graph = table.topology, as_networkx(table.topology)

    def legal(path):
        points = [np.array(topology.coordinates(node)) for node in path]
        for before, here, after in zip(points, points[1:], points[2:], strict=False):
            came, goes = (here - before)[0], (after - here)[0]
            if (came, goes, here[0] % 2) in ((1, 0, 0), (0, -1, 1)):
                return False
        return True

    for pair in permutations(range(topology.nodes), 2):
        offered = sorted([node for node, _ in states] for states, _ in ways(table, *pair))
        assert offered == sorted(filter(legal, nx.all_shortest_paths(graph, *pair)))


@settings(max_examples=30)
@given(st.sampled_from(["ring:4", "ring:5", "mesh:2x3"]), st.integers(0, 10**6), st.booleans())
def test_duatos_condition_on_routings_that_wander(net, seed, starts_anywhere):
    """Tags rise on each hop that is no nearer, so that paths end; their classes are random."""
    rng = np.random.default_rng(seed)
    classes = [0, 1, *rng.integers(3, size=2).tolist()]

    def route(topology, node, destination, tag):
        near = sorted(topology.neighbors(node), key=lambda n: topology.distance(n, destination))
        if tag < 2 and rng.random() < 0.2:
            return [(near[-1], 2), (near[0], 1)]
        tags = [2, 3] if tag >= 2 else [0, 1]
        return [(near[0], new) for new in tags]

    route.vc_class, route.escape_classes = classes.__getitem__, {1, 2}
    route.first_tags = [0, 2] if starts_anywhere else 0
    assert_proved_rightly(Scenario(net, routing=route).packet_table)
    safe = Scenario(net, routing=route, deadlock_free=True).packet_table
    assert assert_proved_rightly(safe)


def test_an_indirect_dependency_alone_closes_a_cycle():
    def dateline(topology, node, destination, tag):
        """The class after a hop of class 0 forgets that the dateline was crossed."""
        there = (node + 1) % topology.nodes
        return [(there, 0), (there, 2 if tag == 2 or there == 0 else 1)]

    dateline.vc_class, dateline.escape_classes = int, [1, 2]
    only_escape = hoplab.check("ring:5", routing=_with(dateline, lambda hops: hops[1:]))
    assert only_escape.deadlock_free
    verdict = hoplab.check("ring:5", routing=dateline)
    assert not verdict.deadlock_free and 0 in verdict.cycle_classes and not verdict.no_escape


def _with(route, change):
    def changed(*state):
        return change(route(*state))

    vars(changed).update(vars(route))
    return changed


@pytest.mark.parametrize(
    ("net", "routing", "pattern", "bound"),
    [
        ("mesh:8x8", "o1turn", "transpose", 2 / 7),
        ("mesh:8x8", "dimension-order", "worst-case", 1 / 7),
        ("mesh:8x8", "o1turn", "worst-case", 1 / 4),  # half the capacity, as Seo et al. prove
        ("mesh:8x8", "valiant", "worst-case", 1 / 4),
        ("mesh:8x8", "valiant", "worst-case:minimal", 1 / 4),
        ("dragonfly:4,2,hosts=2", "minimal", "next-group", 1 / 8),
        ("dragonfly:4,2,hosts=2", "valiant", "next-group", 9 / 16),  # 2 x 8/9 of a link a host
    ],
)
def test_known_throughputs(net, routing, pattern, bound):
    verdict = hoplab.check(net, routing=routing, pattern=pattern)
    assert verdict.throughput_bound == pytest.approx(bound, abs=1e-6)


@pytest.mark.parametrize(
    ("net", "routing", "options"),
    [
        ("dragonfly:2,1", "valiant", {}),
        ("dragonfly:2,1", "valiant", {"fail_links": ["0-1"]}),
        ("path:3,hosts=2", "valiant", {"fail_hosts": [5]}),
        ("mesh:2x3", "o1turn", {}),
    ],
)
def test_no_permutation_is_worse_than_the_worst_case(net, routing, options):
    scenario = Scenario(net, routing=routing, **options)
    table, at = scenario.packet_table, scenario.topology.switch_of.tolist()
    of_pair = {pair: link_loads(packets(table, *pair, every=False)) for pair in switch_pairs(table)}
    live = np.flatnonzero(table.faults.live_hosts(table.topology)).tolist()

    def busiest(targets):
        pairs = zip(live, targets, strict=True)
        return max(
            sum((of_pair.get((at[a], at[b]), Counter()) for a, b in pairs), Counter()).values(),
            default=0,
        )

    verdict = hoplab.check(net, routing=routing, pattern="worst-case", **options)
    assert verdict.link_load.max == pytest.approx(max(map(busiest, permutations(live))), abs=1e-6)


@pytest.mark.parametrize(
    ("net", "routing", "pattern"),
    [
        ("ring:8", "ugal", "tornado"),
        ("dragonfly:2,1,hosts=2", "ugal", "next-group"),
        ("mesh:4x4", "odd-even", "transpose"),
        ("mesh:4x3", "west-first", "uniform"),
        ("wagner", "adaptive", "tornado"),
    ],
)
def test_the_best_selection_lies_within_the_bounds(net, routing, pattern):
    """A linear program splits each decision's traffic among the paths that it is offered."""
    scenario = Scenario(net, routing=routing)
    table, at = scenario.packet_table, scenario.topology.switch_of.tolist()
    matrix, decisions = matrix_of(scenario.pattern_called(pattern)), []
    for a, b in np.argwhere(matrix).tolist():
        options = [link_loads([(channels, 1)]) for channels, _ in direct(table, at[a], at[b], None)]
        if not table.two_phase or len({*table.two_phase.region[[at[a], at[b]]]}) == 1:
            decisions.append((matrix[a, b], options))
            continue
        for middle in (drawn := middles(table, at[a])):
            detour = link_loads(by_way_of(table, at[a], middle, at[b], None))
            decisions.append((matrix[a, b] / len(drawn), [*options, detour]))
    columns = [(i, option) for i, (_, options) in enumerate(decisions) for option in options]
    links = sorted({link for _, option in columns for link in option})
    best = linprog(
        [0] * len(columns) + [1],
        [[option[link] for _, option in columns] + [-1] for link in links],
        [0] * len(links),
        [[i == row for i, _ in columns] + [0] for row in range(len(decisions))],
        [amount for amount, _ in decisions],
    )
    verdict = hoplab.check(net, routing=routing, pattern=pattern)
    low, high, exact = verdict.throughput_attainable, verdict.throughput_bound, min(1, 1 / best.fun)
    assert 0.95 * exact <= low <= exact + 1e-6 and exact - 1e-6 <= high <= 1.05 * exact


def test_pairs_draw_evenly_by_the_seed_and_keep_their_draws_round_faults():
    def paths(**options):
        table = Scenario("complete:12", routing="valiant", **options).table
        return {pair: table.path(*pair) for pair in permutations(range(11), 2)}

    drawn = paths()
    assert drawn == paths(seed=0) != paths(seed=1)
    by_middle = Counter(path[1] for path in drawn.values() if len(path) == 3)
    assert len(by_middle) == 12 and max(by_middle.values()) < 18
    moved = paths(fail_nodes=[11])
    assert all((moved[pair] == path) == (11 not in path) for pair, path in drawn.items())
    assert hoplab.route("complete:12", 3, 4, routing="valiant").path == tuple(drawn[3, 4])


@pytest.mark.parametrize(
    ("routing", "said"),
    [
        ("valiant", "drawn for each pair by the seed"),
        ("o1turn", "drawn for each pair by the seed"),
        ("ugal:threshold=4", "minimal paths"),
        ("adaptive", "first choices"),
    ],
)
def test_results_say_how_paths_were_chosen(routing, said, cli, tmp_path):
    options = "mesh:3x3", "--routing", routing
    assert f"by {routing} ({said})" in cli("route", *options, "0", "8").out
    assert said in cli("rules", *options).err
    assert said in cli("collective", *options, "allgather", "--algorithm", "ring").err
    assert (
        said in cli("export", *options, "--format", "simgrid", "-o", tmp_path / "platform.xml").err
    )
    assert ("expected over" if "drawn" in said else f"of the {said}") in cli("check", *options).out


@pytest.mark.parametrize(
    ("net", "routing", "complaint"),
    [
        ("petersen", "o1turn", "needs a mesh or torus of two dimensions"),
        ("mesh:2x2x2", "o1turn", "needs a mesh or torus of two dimensions"),
        ("torus:4x4", "odd-even", "needs a mesh of two dimensions"),
        ("ring:4", "ugal:30", "write ugal, or ugal:threshold=30"),
        ("ring:4", "ugal:threshold=-1", "threshold is '-1'"),
        ("ring:4", "valiant:threshold=1", "valiant"),
    ],
)
def test_refusals(net, routing, complaint):
    with pytest.raises(hoplab.InputError, match=complaint):
        hoplab.check(net, routing=routing)


def both_ways(topology, node, destination, tag):
    """Every neighbour that is nearer."""
    far = topology.distance(node, destination)
    return [n for n in topology.neighbors(node) if topology.distance(n, destination) < far]


def users(**attributes):
    route = _with(both_ways, list)
    vars(route).update(attributes)
    return route


@pytest.mark.parametrize(
    ("selection", "loads_are"),
    [
        (None, "first choices"),
        ("first", "first choices"),
        ("hash", "exact"),
        ("random", "expected"),
    ],
)
def test_a_users_selection(selection, loads_are):
    route = users(selection=selection, first_tags=lambda topology, a, b: [a % 2])
    scenario = Scenario("mesh:3x3", routing=route, fail_links=["0-1"], deadlock_free=True)
    assert assert_proved_rightly(scenario.packet_table) and is_safe(scenario.table)
    assert_drawn_from(scenario.packet_table, scenario.table)
    verdict = hoplab.check("hypercube:3", routing=route)
    assert verdict.loads_are == loads_are
    assert (verdict.link_load.max == 4) == (loads_are != "first choices")


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"selection": "best"}, "selection policy"),
        ({"escape_classes": "1"}, "escape_classes of the routing 'changed' gives '1'"),
        ({"escape_classes": [0], "selection": "hash"}, "choose 'credits' or 'first'"),
        ({"first_tags": []}, "gives 0 tags"),
        ({"first_tags": [-1]}, "give a list of numbers from 0 to 2046"),
        ({"first_tags": lambda topology, a, b: 1 / 0}, "from 0 to 1, raises ZeroDivisionError"),
    ],
)
def test_a_users_wrong_attributes(attributes, complaint):
    with pytest.raises(hoplab.InputError, match=complaint):
        hoplab.check("ring:4", routing=users(**attributes))


def test_every_candidate_and_first_tag_must_deliver():
    def stops(topology, node, destination, tag):
        return [] if tag else both_ways(topology, node, destination, tag)

    stops.first_tags = [0, 1]
    assert "returns an empty list" in hoplab.check("ring:4", routing=stops).failure.message
    anywhere = hoplab.check("ring:4", routing=lambda net, node, *_: list(net.neighbors(node)))
    assert not anywhere.loop_free and not anywhere.passed
    counting = hoplab.check(
        "ring:4",
        routing=lambda net, node, to, tag: [*both_ways(net, node, to, tag), (node ^ 1, tag + 1)],
    )
    assert not counting.loop_free and counting.tags < 40
    trapped = hoplab.check("ring:6", routing=users(escape_classes=[1]))
    assert trapped.no_escape and not trapped.deadlock_free
