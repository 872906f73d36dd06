"""Files as people have them give the clean file's graph, or a message that settles the doubt."""

import gzip

import networkx as nx
import pytest

import hoplab
from hoplab.topo.files.imported import ReadingChanges
from hoplab.topo.links import LinkProperties

LINKS = ((0, 1), (0, 2), (1, 2), (2, 3))
EDGES = "0 1\n0 2\n1 2\n2 3\n"
MATRIX = "0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n"
GML = """Creator "us"
graph [ # a comment
  node [ id 0 label "Zürich" Longitude 8.5 Latitude 47.4 ]
  node [ id 1 label "A &amp; B [old]" ] node [ id 2 label "None" ] node [ id 3 label "None" ]
  node [ id 4 label "Lost" ]
  edge [ source 0 target 1 ] edge [ source 1 target 0 id "e1" ] edge [ source 0 target 2 ]
  edge [ source 1 target 2 ] edge [ source 2 target 3 ] edge [ source 3 target 3 ]
]"""


def rows(pattern):
    return "".join(pattern.format(a, b) + "\n" for a, b in LINKS)


SAME_GRAPH = {
    **{f"separator {s!r}": EDGES.replace(" ", s) for s in [*",;\t|-", ", ", "   ", " -> ", " -- "]},
    **{code: EDGES.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "crlf": EDGES.replace("\n", "\r\n"),
    "cr": EDGES.replace("\n", "\r"),
    "gzip": gzip.compress(EDGES.encode(), mtime=0),
    "mixed white space": "0 1\n0\t2\n 1  2\n2\t3",
    "comments and blank rows": "# a, b\n% c\n\n0 1 # d\n0 2\n\n1 2\n// e\n2 3\n",
    "empty cells": ",,\n" + rows(",{},{},"),
    "header": "source,target\n" + rows("{},{}"),
    "unknown header": "von;nach\n" + rows("{};{}"),
    "letter header": "u v\n" + EDGES,
    "title and header": "Our network, 2024\n\nFrom,To\n" + rows("{},{}"),
    "title": "Links of network 2\n" + EDGES,
    "one-word title": "Backbone\n" + EDGES,
    "count of nodes": "4\n" + EDGES,
    "columns in another order": ",weight,target,source\n" + rows("7,1.5,{1},{0}"),
    "ids of links": "linkID\tnodeID\tnodeID\tkm\n1\t0\t1\t9\n2\t0\t2\t9\n3\t1\t2\t8\n4\t2\t3\t7\n",
    "excel": 'sep=;\n"a";"b";"w"\n' + rows('"{}";"{}";"1,5"'),
    "weights": rows("{} {} 1"),
    "decimal commas": rows("{} {} 0,5"),
    "four columns": rows("{} {} 10 2"),
    "attributes": rows("{} {} {{'weight': 1, 'x': 2}}"),
    "reals": rows("{:.18e} {:.18e}"),
    "pairs": rows("({}, {}),"),
    "both directions": rows("{0} {1}\n{1} {0}"),
    "code fence": f"```\n{MATRIX}```\n",
    "matrix": MATRIX,
    "matrix with title": "Adjacency matrix\n" + MATRIX.replace(" ", ","),
    "matrix with weights": MATRIX.replace("1", "2.5"),
    "matrix with blanks": ",1,1,\n1,,1,\n1,1,,1\n,,1,\n",
    "matrix with numbered columns": "0 1 2 3\n" + MATRIX,
    "matrix with numbered sides": ",0,1,2,3\n0,0,1,1,0\n1,1,0,1,0\n2,1,1,0,1\n3,0,0,1,0\n",
    "matrix with names": "x,a,b,d,c\na,0,1,0,1\nb,1,0,0,1\nc,1,1,1,0\nd,0,0,0,1\n",
    "printed array": "[[0 1 1 0]\n [1 0 1 0]\n [1 1 0 1]\n [0 0 1 0]]",
    "adjacency list": "0: 1 2\n1: 0 2\n2: 0 1 3\n3: 2\n",
    "matrix market": "%%MatrixMarket matrix coordinate pattern symmetric\n"
    "4 4 4\n2 1\n3 1\n3 2\n4 3",
    "graph6": ">>graph6<<Cx\n",
    "dot": 'strict graph "g" { rankdir=LR; node [shape=box]; '
    '0:p1:n -- {1 2}; /* x */ 1--2--"3":e }',
    "two-way digraph": "digraph { 0->1->0; edge [dir=none]; 0->2; subgraph s { 1->2 } 2->3 }",
    "anynet": "router 0 node 0 router 1 router 2 5\nrouter 1 node 1 router 0 router 2\n"
    "node 2 router 2\nrouter 3 router 2 node 3\n",
    "d3 with ids": '{"nodes": [{"id": "a"}, {"id": "b"}, {"id": "c"}, {"id": "d"}], "links": ['
    + rows('{{"source": {}, "target": {}}},').rstrip(",\n")
    + "]}",
    "cytoscape's list": '{"elements": ['
    + rows('{{"data": {{"source": "{}", "target": "{}"}}}},')
    + ", ".join(f'{{"data": {{"id": "{node}"}}}}' for node in range(4))
    + "]}",
    "d3": '{"nodes": [{"name": "a"}, {"name": "b"}, {"name": "c"}, {"name": "d"}], "links": ['
    + rows('{{"source": {}, "target": {}}},').rstrip(",\n")
    + "]}",
}


@pytest.mark.parametrize("variant", SAME_GRAPH)
def test_variants_give_the_clean_graph(load, variant):
    network = load(SAME_GRAPH[variant])
    assert (network.nodes, network.endpoints, network.links) == (4, 4, LINKS)
    assert network.changes == ReadingChanges()


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("2 0\n0 1\n", "0|1|2"),
        ("3 1\n1 2\n", "3|1|2"),
        ("0,0 0,1\n0,1 1,1\n", "0,0|0,1|1,1"),
        ("New York,San Jose\nSan Jose,東京\n", "New York|San Jose|東京"),
        ('"New York" Rome\nRome Oslo\n', "New York|Rome|Oslo"),
        ("Router 1,Router 2\nRouter 2,Router 3\n", "Router 1|Router 2|Router 3"),
        ("node1,node2\nsw1,sw2\nsw2,sw3\n", "sw1|sw2|sw3"),
        ("source target\ntarget x\n", "source|target|x"),
        ("a b\nc d\n", "a|b|c|d"),
        ("0 1\n1 2\n", "0|1|2"),
        ("0 1 1\n1 2 1\n2 0 1\n", "0|1|2"),
        ("0 99999999999999999999\n", "0|99999999999999999999"),
        ("Genève,Zürich\n".encode("cp1252"), "Genève|Zürich"),
    ],
)
def test_names_become_labels_in_order_unless_they_are_the_ids(load, text, labels):
    assert load(text).labels == tuple(labels.split("|"))


def test_every_command_reports_what_reading_changed(cli, tmp_path):
    file = tmp_path / "zoo.gml"
    file.write_text(GML, encoding="utf-8")
    route = cli("route", file, "Zürich", "id:3", "--json")
    assert route.json["path"] == [0, 2, 3]
    assert route.err == (
        f"hoplab: warning: {file}: 1 parallel link merged, with capacities added; "
        "1 self-loop dropped; 1 isolated node kept ('Lost')\n"
    )
    figures = cli("info", file, "--json").json
    counts = "parallel_links_merged", "self_loops_dropped", "isolated_nodes", "duplicate_labels"
    assert [figures[key] for key in counts] == [1, 1, 1, 1]
    assert (figures["components"], figures["diameter"]) == (2, None)
    assert "A & B [old]" in cli("info", file, "--nodes").out
    assert "id:2 or id:3" in cli("route", file, "None", 0).err


def test_anynet_has_terminals_and_latencies(load):
    network = load(
        "router 0 router 1 4 router 2\nrouter 1 node 2 node 0 3 router 0 4 router 0 4\n"
        "node 1 router 2",
        "net",
    )
    assert (network.labels, network.switch_of.tolist()) == (("1", "2", "0"), [0, 1, 0])
    assert (network.link(0, 2), network.link(1, 2)) == (LinkProperties(cycles=4), LinkProperties())
    assert [network.host_link(host).cycles for host in range(3)] == [3, None, None]


def test_yed_labels_and_groups(load):
    shape = '<data key="d"><y:ShapeNode><y:NodeLabel>Oslo</y:NodeLabel></y:ShapeNode></data>'
    network = load(
        f'<graphml xmlns:y="y"><graph><node id="g"><graph><node id="n1">{shape}</node></graph>'
        '</node><node id="n2"/><edge source="n1" target="n2"/></graph></graphml>'
    )
    assert (network.labels, network.node("n1")) == (("Oslo", "n2"), 0)


@pytest.mark.parametrize(
    ("text", "option", "links"),
    [
        ("0 1 1 0\n0 0 1 0\n0 0 0 1\n0 0 0 0\n", "undirected", LINKS),
        ("digraph { 0->1; 0->2; 1->2->3 }", "undirected", LINKS),
        ("graph { 0--1 } graph { a--b--c }", "graph=1", ((0, 1),)),
        (">>graph6<<Cx\nA_\n", "graph=1", LINKS),
        ("4 4\n" + EDGES, "skip=1", LINKS),
        ("Network 1\n" + EDGES, "skip=1", LINKS),
        ("Oslo,Rome\nBern,Nice\n", "skip=0", ((0, 1), (2, 3))),
        ("0 1 2\n1 2\n2 3\n3\n", "format=adjlist", LINKS),
        ("9 4\n" + EDGES, "skip=1", LINKS),
        ("4 4 4\n" + rows("{} {} 7.5"), "skip=1", LINKS),
        ("0 1\n0 2\n1 2 7.5\n2 3\n", "format=edges", LINKS),
        ("1 0 1\n2 0 2\n3 1 2\n4 2 3\n", "ends=2-3", LINKS),
        (rows("n{} to n{}"), "ends=1-3", LINKS),
        ("0 1 2 9999\n1 0 3 9999\n2 3 0 1\n9999 9999 1 0\n", "nolink=9999", LINKS),
        ("0 1 2 -1\n1 0 3 -1\n2 3 0 1\n-1 -1 1 0\n", "nolink=-1", LINKS),
        (rows("{} {} 1.5") + "0 3 0\n1 3 0\n", "nolink=0", LINKS),
        (":An\n:Cda\n", "graph=1", ((0, 1),)),
    ],
)
def test_doubt_names_the_option_that_settles_it(load, text, option, links):
    with pytest.raises(hoplab.InputError, match=f"net.txt:{option}"):
        load(text)
    assert load(text, options=f":{option}").links == links


BOMB = '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", " \n", "empty"),
        ("a.txt", "# nothing\n", "no links"),
        ("a.txt", EDGES + "2\n", "line 5: '2' is no link"),
        ("a.txt", EDGES + "Total 4\n", "line 5"),
        ("a.csv", rows("{},{}") + "#REF!,1\n", "line 5"),
        ("a.txt", "Oslo Rome\nRome New York\n", "quote"),
        ("a.csv", "node1,node2\n", "no links below its header"),
        ("a.csv", "source,target\n", "no links"),
        ("a.csv", "source,bw,delay\na,1,2\nb,2,3\n", "'bw' is no end of a link"),
        ("a.csv", "from;to;bw\n0;1;0,5\n1;2;1.500\n", "line 3: '1.500' is ambiguous"),
        ("a.csv", 'from,to,note\n0,1,"two\nlines"\n', "line 2: check its quotes"),
        ("a.csv", ",a,b,c\na,0,1,?\nb,1,0,1\nc,0,1,0\n", "in line 2$"),
        ("a.csv", "from,to,bw\n0,1,2\n1,2,2,5\n2,0,1\n", "line 3: '1 2 2 5' has 4 cells"),
        ("a.txt", '"from" "to"\n"1" 0 1\n"2" 0 2\n', "names too few columns"),
        ("a.txt", MATRIX[:-8], "3 rows of 4 cells"),
        ("a.txt", MATRIX.replace("0 1\n", "0 ?\n"), "'\\?' in line 3"),
        ("a.txt", MATRIX.replace("1", "-1"), "positive"),
        ("a.png", b"\x89PNG\x00\x01\x02" + bytes(range(256)), "not a text file"),
        ("a.xlsx", b"PK\x03\x04", "save it as CSV"),
        ("a.gz", gzip.compress(EDGES.encode(), mtime=0)[:-9], "cannot read"),
        ("a.gml", GML[:-1], "cut short"),
        ("a.gml", GML.replace("target 3", "target 9"), "not among the nodes"),
        ("a.gml", GML.replace("id 1 ", "id 0 "), "two nodes have the id"),
        ("a.graphml", BOMB, "entities"),
        ("a.graphml", "<graphml><graph>", "not well-formed"),
        ("a.xml", "<gexf/>", "kind <gexf>, so it is in no format"),
        ("a.dot", "graph {\n a -- }", "line 2"),
        ("a.dot", "graph " + "{" * 5000, "nested"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", '{"nodes": [}', "not valid JSON"),
        ("a.json", '{"a": 1}', "not node-link JSON"),
        ("a.json", '{"links": [{"source": 1}]}', "link 1 lacks"),
        ("a.g6", "C", "wrong length"),
        ("a.s6", ":~~~~~~~~", "100,000 nodes"),
        ("a.mtx", "%%MatrixMarket matrix coordinate\n9999999999 9999999999 0", "100,000 nodes"),
        ("a.anynet", "router 0 node 0\nrouter 1 node 0", "two routers"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_broken_files_are_refused_with_the_cause(load, name, content, message):
    with pytest.raises(hoplab.InputError, match=message):
        load(content, name)


@pytest.mark.parametrize(
    "text",
    [
        "topology = mesh;\nk = 3;\nn = 2;\n",
        "name: pair\nkind: linux\n",
        "name: pair\ntopology:\n  links:\n    - endpoints: [a, b]\n",
        "ENABLE_QCN 1\nPAYLOAD 1000\nCC_MODE 1\nFLOW_FILE flow.txt\n",
        "h1-eth0<->s1-eth1 (OK OK)\ns1-eth2<->s2-eth2 (OK OK)\n",
        "4 2 3\n0 4\n1 4\n2 5\n3 5\n4 5\n",
        "4 6\n1 2 3\n0 2 3\n0 1 3\n0 1 2\n",
        "Dear reader, this is no network.\n",
        "def main():\n    print(1)\n    return x[0]\n",
        '{"name": "pair"}',
    ],
)
def test_other_text_is_refused_with_the_formats_and_no_advice(load, text):
    with pytest.raises(hoplab.InputError, match=r"no format that Hoplab reads.*ibnet") as refusal:
        load(text)
    assert "net.txt:" not in str(refusal.value).replace("net.txt: ", "")


def test_a_telling_suffix_wins_over_the_content(load):
    line = nx.to_graph6_bytes(nx.path_graph(60), header=False)  # which begins with a brace
    assert load(line, "a.g6").nodes == load(line, "a").nodes == 60
    with pytest.raises(hoplab.InputError, match="not DOT"):
        load(GML, "a.dot")


def test_names_that_are_almost_alike_get_a_warning(load):
    load("source,target\nOslo,Bern\nBern,Rome\nRome,OSLO\n")
    assert "'Oslo', 'OSLO' are spelt almost alike" in load.said


def test_size_limit_holds_after_unpacking(load, monkeypatch):
    monkeypatch.setattr("hoplab.common.text.MAX_FILE_BYTES", 1000)
    for content in (b"0 1\n" * 300, gzip.compress(b"0 1\n" * 300, mtime=0)):
        with pytest.raises(hoplab.InputError, match="too large"):
            load(content)


def test_too_many_nodes_are_refused_before_rows_are_split(load, monkeypatch):
    monkeypatch.delattr("hoplab.topo.files.source.read_rows")
    with pytest.raises(hoplab.InputError, match="100,000 nodes"):
        load("".join(f"{node} 0\n" for node in range(100_010)))


def test_wrong_options_are_refused(load):
    for options, message in [(":symmetric", "undirected"), (":graph=2", "no graph 2")]:
        with pytest.raises(hoplab.InputError, match=message):
            load(EDGES, options=options)


@pytest.mark.parametrize("writer", ["gml", "graphml", "edgelist", "graph6", "sparse6", "adjlist"])
def test_reads_what_networkx_writes(tmp_path, writer):
    file = tmp_path / f"net.{writer}"
    getattr(nx, f"write_{writer}")(nx.petersen_graph(), file)
    assert hoplab.network(file).links == hoplab.network("petersen").links
