import re

import pytest

import hoplab
from hoplab.figures.planes import jumps, plane_positions


def texts(path):
    return re.findall(r">([^<>]+)</text>", path.read_text())


def test_a_3d_mesh_shows_each_plane_in_each_step(cli, tmp_path):
    picture = tmp_path / "ab.svg"
    assert cli("broadcast", "mesh:2x3x3", "--algorithm", "ab", "-o", picture).code == 0
    assert [text for text in texts(picture) if text.startswith("Step")] == [
        "Step 1: 1 sent, 1 informed",
        "Step 2: 2 sent, 4 informed",
        "Step 3: 6 sent, 12 informed",
    ]
    assert texts(picture).count("z = 2") == 3


@pytest.mark.parametrize("net", ["petersen", "mesh:2x2x3"])
def test_faults_are_in_the_key_once(net, tmp_path):
    picture = tmp_path / "tree.svg"
    hoplab.broadcast(net, fail_links=["0-1"], fail_nodes=[7], fail_hosts=[2], picture=picture)
    assert [texts(picture).count(f"dead {part}") for part in ("link", "node", "host")] == [1] * 3


def test_hosts_are_drawn_under_their_names(tmp_path):
    hoplab.broadcast("tree:2,2", source="h3", picture=tmp_path / "tree.svg")
    found = texts(tmp_path / "tree.svg")
    assert "tree on tree:2,2 from host h3" in found and found.count("h4") == 2


def test_many_steps_share_panels(tmp_path):
    hoplab.broadcast("path:18", picture=tmp_path / "path.svg")
    titles = [text.split(":")[0] for text in texts(tmp_path / "path.svg") if "sent" in text]
    assert (len(titles), titles[0], titles[-1]) == (9, "Steps 1-2", "Step 17")


def test_no_node_hides_another_and_a_run_along_z_is_one_arc():
    deep = hoplab.network("mesh:4x4x108")
    assert len(set(map(tuple, plane_positions(deep)))) == deep.nodes
    assert jumps(deep, [0, 108, 109, 110, 111, 112], [110, 112]) == [0, 108, 110, 112]


@pytest.mark.parametrize(("net", "name"), [("petersen", "a.gif"), ("mesh:80x80", "a.png")])
def test_a_picture_that_cannot_be_drawn_is_refused(cli, tmp_path, net, name):
    assert cli("broadcast", net, "-o", tmp_path / name).code == 2
    assert not list(tmp_path.iterdir())
