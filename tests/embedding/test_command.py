"""`hoplab embed` as a user meets it."""

import pytest

from hoplab import InputError, embed
from hoplab.figures.embedding import embedding_figure

PAPER = ("embed", "supercube:13", "mesh:4x2", "--method", "mttos")


def test_json(cli):
    outcome = cli(*PAPER, "--fail-host", "0000", "--json")
    result = outcome.json
    assert outcome.code == 0
    assert result["mapping"] == [8, 1, 2, 3, 6, 7, 4, 5]
    assert result["replacements"] == [{"guest": 0, "old": 0, "new": 8}]
    assert [result[key] for key in ("load", "dilation", "congestion")] == [1, 2, 1]
    assert result["expansion"] == 1.625
    assert len(result["paths"]) == len(result["guest_links"]) == 10


def test_table_shows_moves_and_stretched_links(cli):
    out = cli(*PAPER, "--fail-node", 0).out
    assert "0 (faulty)" in out and "8 > 9 > 1" in out


def test_best_is_the_default(cli):
    result = cli("embed", "supercube:13", "mesh:4x2", "--fail-host", 3, "--fail-host", 7, "--json")
    assert [result.json[key] for key in ("method", "dilation", "optimal")] == ["best", 1, True]


def test_no_embedding_exits_1_and_says_why(cli):
    faults = "--fail-host", 3, "--fail-host", 7
    plain, as_json = cli(*PAPER, *faults), cli(*PAPER, *faults, "--json")
    assert plain.code == as_json.code == 1
    assert "11 already replaces 3" in plain.err and "'best'" in plain.err
    assert as_json.json["placed"] is False and as_json.json["reason"] in plain.err


def test_a_guest_larger_than_the_network_is_no_embedding(cli):
    outcome = cli("embed", "supercube:13", "mesh:100000x100000")
    assert outcome.code == 1 and "only 13 hosts" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("supercube:13 petersen", "no mesh or torus"),
        ("supercube:13 mesh:4x2 --method mtos", "did you mean 'mttos'"),
        ("supercube:13 mesh:3x3 --method mttos", "powers of two"),
        ("mh:4,16 mesh:4x2 --method mttos", "needs a supercube"),
        ("supercube:13 mesh:4x2 --fail-host 13", "no node '13'"),
        ("supercube:13 mesh:4x2 -o picture.bmp", ".png"),
        ("supercube:999999999 mesh:4x2 --fail-host 0", "the limit is"),
        ("supercube:999999999 mesh:4x2 --fail-host random:1", "the limit is"),
        ("supercube:9000 mesh:94x94", "too large a search"),
        ("supercube:999999999 mesh:4096x4096", "the limit is"),
    ],
)
def test_bad_input(cli, arguments, cause):
    outcome = cli("embed", *arguments.split())
    assert outcome.code == 2 and cause in outcome.err and not outcome.out


def test_the_api_checks_the_seed():
    with pytest.raises(InputError, match="seed"):
        embed("supercube:13", "mesh:4x2", seed=-1)


def test_picture_names_guest_nodes_faults_and_replacements(cli, tmp_path):
    assert cli(*PAPER, "--fail-host", 0, "-o", tmp_path / "e.svg").code == 0
    drawn = (tmp_path / "e.svg").read_text()
    assert all(word in drawn for word in ("(3,1)", "dead host", "replacement", "dilation 2"))


def test_picture_shows_hosts_apart(tmp_path):
    embed("tree:2,3", "mesh:3x2", fail_hosts=["h1"], picture=tmp_path / "e.svg")
    assert all(f">{word}<" in (tmp_path / "e.svg").read_text() for word in ("h9", "s4", "(2,1)"))


def test_picture_of_a_failure_gives_the_reason():
    figure = embedding_figure(embed("supercube:5", "mesh:2x2", method="mttos", fail_hosts=[3]))
    assert "cannot replace node 3" in figure.get_suptitle()
