"""Graphviz is the judge of DOT: of what a text means, and of what we write."""

import json
import subprocess
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.topo.files import dot
from hoplab.topo.files.source import GraphFile
from tests.files.samples import DOT, TRUNK
from tests.lab.mpi import require

LISTING = r'N {printf("N\t%s\t%s\n", name, aget($, "x"))}' + (
    r'E {printf("E\t%s\t%s\t%s\n", tail.name, head.name, aget($, "w"))}'
)


def graphviz(*command, text):
    require(command[0])
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


names = st.sampled_from(["a", "b", '"c"', "c", "7", "-1.5", '"x y"', '"q\\"r"', '"d" + "e"', "<f>"])
nodes = st.builds("{}{}".format, names, st.sampled_from(["", "", ":p", ":p:n"]))
weights = st.sampled_from(["", "", " [w=1]", " [w=2][v=3]", " [key=k]"])
settings_ = st.sampled_from(["edge [w=9]", "rankdir=LR", "graph [w=4]", "/* a -- b */ a", "a, b"])


def statements(inner):
    body = st.lists(inner, max_size=3).map("; ".join)
    heads = st.sampled_from(["", "subgraph ", "subgraph s ", "subgraph t "])
    subgraphs = st.builds("{}{{ {} }}".format, heads, body)
    chains = st.lists(nodes | subgraphs, min_size=1, max_size=3).map(" -- ".join)
    return st.builds("{}{}".format, chains, weights)


@settings(max_examples=60, suppress_health_check=[HealthCheck.too_slow])
@given(
    strict=st.booleans(),
    body=st.lists(st.recursive(nodes | settings_, statements, max_leaves=6), max_size=5),
)
def test_nodes_links_and_their_attributes_are_graphvizs(strict, body):
    text = f"{'strict ' * strict}graph G {{ {'; '.join(body)} }}"
    if strict:
        text = text.replace("key=k", "")  # Graphviz's versions differ on these
    listed = [line.split("\t") for line in graphviz("gvpr", LISTING, text=text).splitlines()]
    draft = dot.read(GraphFile("a.dot", "a.dot", text))
    assert sorted(draft.nodes) == sorted(row[1] for row in listed if row[0] == "N")
    ours = Counter((*sorted(link[:2]), link.attributes.get("w", "")) for link in draft.links)
    assert ours == Counter((*sorted(row[1:3]), row[3]) for row in listed if row[0] == "E")


LABELS = r"""graph G {
  node [label="sw\N"]; 1 -- 2; node [label="\G/\N"]; 2 -- 3
  a [label=<<b>Oslo &amp; Co</b>>]; b [label="two\nlines"]; "c\\d" [label="\N"]
  3 -- a -- b -- "c\\d"; subgraph s {a b} [label=x]
}"""


def test_labels_are_those_that_graphviz_draws(load):
    drawn = json.loads(graphviz("dot", "-Tjson", text=LABELS))["objects"]
    texts = [[op["text"] for op in node.get("_ldraw_", ()) if "text" in op] for node in drawn]
    assert load(LABELS).labels == tuple(" ".join(lines) for lines in texts if lines)


@pytest.mark.parametrize("form", ["canon", "dot", "xdot"])
def test_reads_what_graphviz_writes(load, form):
    network = load(graphviz("dot", f"-T{form}", "-Grankdir=LR", text=DOT), "net")
    assert (network.endpoints, network.links, network.link(0, 1)) == (3, ((0, 1),), TRUNK)


def test_graphviz_reads_what_we_write(tmp_path):
    hoplab.export("dumbbell:3", tmp_path / "a.dot", rate="1.5gbit", delay="10ns")
    counts = graphviz("gc", "-ne", text=(tmp_path / "a.dot").read_text())
    assert counts.split()[:2] == ["8", "7"]
