"""`sim --trace`."""

import random

import pytest

import hoplab

HEADER = "id,source,destination,flits,start,after\n"


@pytest.fixture
def replay(tmp_path):
    def run(text, net="path:4", **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return hoplab.simulate(net, trace=tmp_path / "t.csv", **options)

    return run


def times(result):
    return {message.id: (message.start, message.finish) for message in result.messages}


def idle(hops, flits):
    """The default router: 2 cycles to inject, 3 through each switch, and then a flit a cycle."""
    return 2 + 3 * (hops + 1) + flits - 1


@pytest.mark.parametrize("flits", [1, 8, 9, 1000])
def test_a_lone_message_streams_at_a_flit_a_cycle(replay, flits):
    result = replay(f"a,0,3,{flits},50")
    assert (times(result), result.completion) == (
        {"a": (50, 50 + idle(3, flits))},
        50 + idle(3, flits),
    )


def test_a_message_waits_for_its_start_and_for_all_that_it_follows(replay):
    rows = "c,1,0,4,,a b\na,0,1,20,,\nb,3,2,4,7,\nd,2,3,4,1000000000,a\ne,2,2,4,3,c\n"
    found = times(replay(HEADER + rows))
    a = idle(1, 20)
    assert (found["a"], found["b"]) == ((0, a), (7, 7 + idle(1, 4)))
    assert found["c"] == (a, a + idle(1, 4))
    assert found["d"][0] == 10**9
    assert found["e"] == (found["c"][1], found["c"][1] + idle(0, 4))


def test_a_host_sends_in_order_and_pays_one_start_up_a_message(replay):
    found = times(replay("1,0,1,100\n2,0,1,100", startup=40))
    assert [found[1][1], found[2][1]] == [40 + idle(1, 100), 180 + idle(1, 100)]


def test_messages_share_links_and_their_receivers_port(replay):
    for rows in "a,0,2,500\nb,1,3,500", "a,0,1,500\nb,2,1,500":
        assert replay(rows).completion == pytest.approx(1000, abs=20)


def test_random_dependencies_hold_on_a_network_with_hosts_and_faults(replay):
    rng, hosts = random.Random(1), [host for host in range(18) if host != 5]
    rows = [
        (
            n,
            *rng.sample(hosts, 2),
            rng.randint(1, 90),
            rng.randrange(300),
            rng.sample(range(n), min(n, 2)),
        )
        for n in range(400)
    ]
    lines = [",".join(map(str, row[:5])) + "," + " ".join(map(str, row[5])) for row in rows]
    rng.shuffle(lines)
    faults = {"fail_hosts": [5], "fail_links": ["0-1"], "deadlock_free": True}
    result = replay(HEADER + "\n".join(lines), "torus:3x3,hosts=2", **faults)
    found = times(result)
    for name, _, _, flits, start, after in rows:
        assert found[name][0] == max([start, *(found[other][1] for other in after)])
        assert found[name][1] - found[name][0] >= idle(0, flits)
    assert sum(each.messages for each in result.by_size) == 400
    assert [each.max_flits for each in result.by_size][-3:] == [32, 64, 90]
    assert result.by_size[-1].max == max(found[r[0]][1] - found[r[0]][0] for r in rows if r[3] > 64)


@pytest.mark.parametrize(
    "text",
    [
        "1,0,3,8\n2,3,0,8,,1\n3,1,2,8,5,1 2\n",
        "# a comment\n1 0 3 8\n2 3 0 8 0 1\n3 1 2 8 5 1 2\n",
        "After;Size;Src;Dst;ID;Start\r\n;8;h0;h3;1;\r\n1;8;h3;h0;2;\r\n1, 2;8;h1;h2;3;5\r\n",
        ("\ufeff" + HEADER + '1.0,0,3,8.0,,\n2.0,3,0,8,,1.0\n3.0,1,2,8,5,"1,2"\n').encode(
            "utf-16-le"
        ),
        "id\tsource\tdestination\tflits\tstart\tafter\n1\t0\t3\t8\t\t\n"
        "2\t3\t0\t8\t\t1\n3\t1\t2\t8\t5\t1 2",
    ],
)
def test_files_as_people_save_them(replay, text):
    assert times(replay(text)) == {1: (0, 21), 2: (21, 42), 3: (42, 57)}


def test_a_column_without_use_is_named(replay):
    with pytest.warns(hoplab.HoplabWarning, match="no use for the columns tag"):
        replay("id,source,destination,flits,tag\na,0,1,8,x")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,0,1,8,,c\nb,0,1,8,,a\nc,0,1,8,,b", "line 2: .* cycle: a after c after b after a"),
        ("a,0,1,8\nb,0,1,8,,b", "line 3: .* cycle: b after b"),
        ("a,0,1,8\nb,0,1,8,,z", "line 3: no message has the id 'z'"),
        ("a,0,1,8\na,1,0,8", "line 3: the id 'a' is that of line 2"),
        ("a,0,1,8\nb,0,9,8", "line 3: path:4 has no node '9'"),
        ("a,0,1,8\nb,0,3,8", "line 3: host 3 is dead"),
        ("a,0,1,8\nb,0,2,8", "line 3: no path joins hosts 0 and 2"),
        ("a,0,1,0", "line 2: flits is '0'"),
        ("a,0,1,8,-1", "line 2: start is '-1'"),
        ("a,0,1", "line 2: 'a 0 1' has no flits"),
        ("a,0,1,2000000000\nb,0,1,1", "line 3: .* limit of 2,000,000,000 flits"),
        ("", "holds no message"),
    ],
)
def test_bad_files(replay, rows, message):
    with pytest.raises(hoplab.InputError, match=message):
        replay(HEADER + rows, fail_hosts=[3], fail_links=["1-2"])


@pytest.mark.parametrize(
    "options", [{"load": 0.1}, {"cycles": 100}, {"switching": "store-and-forward"}]
)
def test_options_that_mean_nothing_are_refused(replay, options):
    with pytest.raises(hoplab.InputError, match="leave it out"):
        replay("a,0,1,8", **options)


def test_a_deadlock_is_reported(replay):
    rows = "\n".join(f"m{host},{host},{(host + 3) % 8},500" for host in range(8))
    options = {"routing": "floyd-warshall", "buffer": 1, "vcs": 1, "packet_flits": 64}
    with pytest.raises(hoplab.NetworkError, match=r"deadlock .* deadlock_free=True"):
        replay(rows, "ring:8", **options)
    assert replay(rows, "ring:8", **options | {"vcs": 2, "deadlock_free": True}).completion > 1500


def test_the_command(cli, tmp_path):
    (tmp_path / "t.csv").write_text(HEADER + "a,0,1,8\nb,1,0,16,,a\n")
    command = "sim", "path:2", "--trace", tmp_path / "t.csv"
    result = cli(*command, "--json").json
    assert (result["completion"], result["messages"][1]) == (
        38,
        {"id": "b", "start": 15, "finish": 38},
    )
    lines = [line.split() for line in cli(*command, "-o", tmp_path / "t.svg").out.splitlines()]
    assert ["16", "1", "23", "23", "23", "23"] in lines and [
        "completion",
        "(cycles)",
        "38",
    ] in lines
    assert "message size" in (tmp_path / "t.svg").read_text()
