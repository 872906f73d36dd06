import numpy as np
import pytest

import hoplab
from hoplab.topo.analysis.patterns import PATTERNS, traffic_pattern
from hoplab.topo.faults import Faults
from tests.routing.reference import matrix_of

MESH = hoplab.network("mesh:4x4")
RING = hoplab.network("ring:4")
FROM_FILE = [[0, 0.375, 0, 0.625], [0, 0, 0, 0], [0, 0.25, 0, 0], [0, 0, 0, 0]]


def traffic_matrix(name, topology, **options):
    return matrix_of(traffic_pattern(name, topology, **options))


def destinations(pattern, topology=MESH, **options):
    return traffic_matrix(pattern, topology, self_traffic=True, **options).argmax(axis=1).tolist()


def from_text(tmp_path, text, topology=RING, encoding="utf-8"):
    path = tmp_path / "traffic.csv"
    path.write_bytes(text.encode(encoding))
    return traffic_matrix(str(path), topology)


@pytest.mark.parametrize("pattern", sorted({*PATTERNS} - {"next-group", "worst-case"}))
def test_rows_sum_to_one_and_only_fixed_points_are_silent(pattern):
    with_self = traffic_matrix(pattern, MESH, self_traffic=True)
    without = traffic_matrix(pattern, MESH)
    assert with_self.sum(axis=1) == pytest.approx(1)
    assert not without.diagonal().any()
    assert without.sum(axis=1) == pytest.approx(1.0 * (with_self.diagonal() < 1))


def test_permutations_follow_their_definitions():
    bits = [f"{node:04b}" for node in range(16)]
    assert destinations("transpose") == [int(b[2:] + b[:2], 2) for b in bits]
    assert destinations("bit-reverse") == [int(b[::-1], 2) for b in bits]
    assert destinations("bit-complement") == [node ^ 15 for node in range(16)]
    assert destinations("shuffle") == [int(b[1:] + b[0], 2) for b in bits]
    assert destinations("neighbor") == [(x + 1) % 4 * 4 + (y + 1) % 4 for x, y in np.ndindex(4, 4)]
    assert destinations("tornado", hoplab.network("torus:8x5")) == [
        (x + 3) % 8 * 5 + (y + 2) % 5 for x in range(8) for y in range(5)
    ]


def test_tornado_counts_a_switchs_hosts_in_the_last_dimension():
    assert destinations("tornado", hoplab.network("ring:8,hosts=2")) == [
        (host + 7) % 16 for host in range(16)
    ]
    assert destinations("tornado", hoplab.network("torus:3x2,hosts=3")) == [
        (x + 1) % 3 * 6 + (y + 2) % 6 for x in range(3) for y in range(6)
    ]


@pytest.mark.parametrize("pattern", ["uniform", "hotspot", "tornado", "permutation"])
def test_no_pattern_grows_with_the_square_of_the_hosts(pattern):
    network = hoplab.network("ring:100,hosts=2000")  # a matrix of hosts would take 320 GB
    traffic = traffic_pattern(pattern, network).surviving(Faults(nodes=frozenset({7})))
    drawn = traffic.destinations(np.arange(200_000), np.random.default_rng(0).random(200_000))
    assert traffic.demand().sum() == pytest.approx((drawn >= 0).sum())
    assert 7 not in network.switch_of[drawn[drawn >= 0]] and (drawn >= 0).mean() > 0.97


@pytest.mark.parametrize("net", ["dragonfly:2,1,hosts=3", "dragonfly-plus:2,1,hosts=3"])
def test_next_group_is_even_over_the_next_groups_live_hosts(net):
    pattern = traffic_pattern("next-group", hoplab.network(net))
    pattern = pattern.surviving(Faults(hosts=frozenset({7, *range(12, 18)})))
    expected = np.zeros((18, 18))
    expected[:6, [6, 8, 9, 10, 11]] = 1 / 5
    assert matrix_of(pattern) == pytest.approx(expected)
    assert pattern.received == pytest.approx(expected.sum(axis=0))
    assert pattern.demand() == pytest.approx(expected.reshape(6, 3, 6, 3).sum(axis=(1, 3)))
    drawn = pattern.destinations(np.array([0, 0, 5, 6, 12]), np.array([0.1, 0.3, 0.9, 0.5, 0.5]))
    assert drawn.tolist() == [6, 8, 11, -1, -1]


def test_a_random_permutation_depends_on_the_seed_alone():
    first = destinations("permutation", seed=1)
    assert sorted(first) == list(range(16))
    assert first == destinations("random-permutation", seed=1) != destinations("permutation")


def test_a_hotspot_takes_its_share_on_top_of_uniform_traffic():
    matrix = traffic_matrix("hotspot:1,1,0.4", MESH)
    assert matrix[0, 5] == pytest.approx(0.4 + 0.6 / 15)
    assert matrix[0, 6] == pytest.approx(0.6 / 15)
    assert matrix[5, 0] == pytest.approx(1 / 15)


@pytest.mark.parametrize(
    ("pattern", "net", "cause"),
    [
        ("transpose", "mesh:8x8x8", "square number"),
        ("bit-reverse", "petersen", "power of two"),
        ("bit-complement", "ring:6", "power of two"),
        ("shuffle", "ring:6", "power of two"),
        ("next-group", "ring:6", "as a dragonfly has"),
        ("tornado", "hypercube:3", "at least 3"),
        ("bit-reverse", "path:2", "sends nothing"),
        ("uniform", "path:1", "needs two"),
        ("hotspot:0,2", "ring:4", "no share"),
        ("hotspot:9,0.1", "ring:4", "no node '9'"),
        ("unifrom", "ring:4", "did you mean 'uniform'"),
        ("missing.csv", "ring:4", "cannot read"),
    ],
)
def test_undefined_patterns_are_refused(pattern, net, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        traffic_matrix(pattern, hoplab.network(net))


@pytest.mark.parametrize(
    "text",
    [
        "0,1,1.5\n0,3,2.5\n2,1,1",
        "\ufeffSource;Destination;Weight\r\n0;1;1,5\r\n\r\n0;3;2,5\r\n2;1;1\r\n",
        "Demands\nrate\tto\tfrom\n1.5\t1\t0\n2.5\t3\t0\n1\t1\t2\n",
        "# flows\n0 1 1\n0 1 0.5\n0  3 2.5 # the largest\n2 1 1\n",
        "% src dst pir\n0 1 0.015\n0 3 0.025\n2 1 0.01\n",
        "label src dest bw\nd0 0 1 150\nd1 0 3 250\nd2 2 1 100\n",
        "0,3,0,5\n0,0,0,0\n0,2,0,0\n0,0,0,0\n",
        "0,1,2,3\n0,3,0,5\n0,0,0,0\n0,2,0,0\n0,0,0,0\n",
        ",3,2,1,0\n0,5,,3,\n2,0,0,2,0\n1,0,0,0,0\n3,0,0,0,0\n",
    ],
)
def test_files_in_many_forms_keep_their_row_weights(tmp_path, text):
    assert from_text(tmp_path, text) == pytest.approx(np.array(FROM_FILE))


def test_a_file_may_be_utf16_and_name_nodes_by_address(tmp_path):
    matrix = from_text(tmp_path, 'src,dst\n"0,1","3,3"\n', MESH, "utf-16")
    assert np.argwhere(matrix).tolist() == [[1, 15]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,-1", "line 1: '-1' is no weight"),
        ("0,1,1\n0,7,1", "line 2: ring:4 has no node '7'"),
        ("0,1,1\n0,2", "line 2 has 2 values"),
        ("0;1;1,200", "may mean 1200"),
        ("0;1;0,5\n1;2;1.200", "line 2: '1.200' is ambiguous"),
        ("0,1,1,1\n1,0,1,1", "needs 4 rows of 4"),
        ("", "found 0 rows"),
    ],
)
def test_wrong_files_are_refused_with_the_line(tmp_path, text, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        from_text(tmp_path, text)
