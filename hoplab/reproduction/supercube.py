"""Lin, Wu, Keh and Wang: meshes and tori in a faulty supercube. The paper has no tables."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from hoplab.api.embedding import embed
from hoplab.figures.embedding import embedding_figure
from hoplab.report.page import Illustration, Note
from hoplab.reproduction import plots, published
from hoplab.reproduction.exhibits import Exhibits, PaperRun, claims_table, columns_table
from hoplab.reproduction.findings import Claim, Finding, Trial, listed
from hoplab.reproduction.searched import searched
from hoplab.topo.embedding.census import Census, census, faults_always_placed
from hoplab.topo.embedding.mttos import replacing_sequence
from hoplab.topo.embedding.result import Embedding
from hoplab.topo.families.grid import Grid
from hoplab.topo.families.supercube import Supercube

EXAMPLE, EXAMPLE_GUEST = Supercube(13), Grid("mesh:4x2", [4, 2], False)
CUBES = [Supercube(nodes) for nodes in range(4, 131)]
FAULTY_CUBES = [cube for cube in CUBES if cube.nodes <= 31]
CENSUS = {
    "faults": "Faults",
    "sets": "Sets",
    "mttos_placed": "MTtoS places all",
    "mttos_clean": "MTtoS clean",
    "matching_placed": "Its sequences, matched at best",
    "exact_dilation_2": "Any spares, dilation 2",
    "exact_clean": "Any spares, clean",
    "remap_dilation_1": "All may move, dilation 1",
}


def reproduce(run: PaperRun) -> Exhibits:
    yield Note(
        f"The graph is checked for N = {CUBES[0].nodes} to {CUBES[-1].nodes}, and so is every 2D "
        "and 3D mesh and torus that fills its k-cube. Every single fault is tried for every 2D "
        f"guest up to N = {FAULTY_CUBES[-1].nodes}. The links, the order of repairs and the paths "
        "of moved nodes are our reconstruction."
    )
    yield claims_table("supercube-graph", "Without faults.", (*_graph(), *_without_faults()))
    yield claims_table("supercube-one-fault", "With one fault.", _one_fault())
    yield claims_table("supercube-faults", "With several faults.", _several_faults())
    for node in 0, 6:
        found = embed(EXAMPLE, EXAMPLE_GUEST, method="mttos", fail_hosts=[node])
        yield Illustration(f"supercube-fault-{node}", f"{_case(found)}.", embedding_figure(found))
    counts = [census(EXAMPLE, EXAMPLE_GUEST, n) for n in range(1, EXAMPLE.high_nodes + 1)]
    caption = (
        f"The fault sets that {EXAMPLE_GUEST.name} survives in {EXAMPLE.name}, of all among its "
        "eight nodes. Clean is the paper's promise: dilation at most 2 and congestion 1."
    )
    yield columns_table("supercube-census", caption, CENSUS, (c.to_json() for c in counts))
    yield _picture(counts)


def _graph() -> Iterator[Finding]:
    low, high = EXAMPLE.low_nodes, EXAMPLE.high_nodes
    e3 = [(a, b) for a, b in EXAMPLE.links if high <= a < low <= b]
    yield Claim("e3", "Figure 2", "The links E3 of the 13-node example", True).equals(
        *(listed(f"{a}-{b}" for a, b in links) for links in (published.S13_E3, e3))
    )
    yield Claim("e1-e2-e4", "Figure 2", "Its links E1, E2 and E4").unchecked(
        "These lists and Definition 7 are damaged in our copy."
    )
    found = [(cube.name, cube.dimensions, searched(cube)) for cube in CUBES]
    claim = "With K = ceil(log2 N), degrees are from K - 1 to 2K - 2"
    degrees = ((name, (f.nodes - 1).bit_length(), f) for name, _, f in found)
    yield Claim("degree", "Section 1", claim, True).for_all(
        "sizes", ((k - 1 <= f.degree_min <= f.degree_max <= 2 * k - 2, n) for n, k, f in degrees)
    )
    claim = "With k = floor(log2 N), the connectivity is at least k"
    yield Claim("connectivity", "Section 1", claim, True).for_all(
        "sizes", ((f.connectivity >= k, name) for name, k, f in found)
    )
    yield Claim("diameter", "Section 1", "The diameter is at most k", True).for_all(
        "sizes", ((f.diameter <= k, name) for name, k, f in found)
    )


def _guests(cube: Supercube, dimensions: Sequence[int]) -> Iterator[str]:
    """The meshes and tori that fill the cube's lower half."""
    for count in dimensions:
        for cuts in combinations(range(1, cube.dimensions), count - 1):
            sides = listed((2 ** (b - a) for a, b in pairwise((0, *cuts, cube.dimensions))), "x")
            yield from (f"mesh:{sides}", f"torus:{sides}")


def _case(e: Embedding) -> str:
    dead = sorted(e.faults.hosts | e.faults.nodes)
    where = f"{e.guest} in {e.network}"
    if dead:
        where += f" with node{'s' * (len(dead) > 1)} {listed(dead)} faulty"
    if not e.placed:
        return f"{where} is not placed"
    return f"{where} has dilation {e.dilation} and congestion {e.congestion}"


def _without_faults() -> Iterator[Finding]:
    found = [embed(c, guest, method="mttos") for c in CUBES for guest in _guests(c, (2, 3))]
    claim = "Without faults, load, dilation and congestion are 1"
    yield Claim("theorems-1-2", "Theorems 1, 2", claim).for_all(
        "guests", ((e.load == e.dilation == e.congestion == 1, _case(e)) for e in found)
    )
    example = embed(EXAMPLE, EXAMPLE_GUEST, method="mttos")
    largest = max(e.expansion or 0 for e in found)
    yield Claim("expansion", "Theorems 1 to 3", "The expansion in the 13-node example").equals(
        2, example.expansion or 0, f"It is N / 2^k; the largest in any size tried is {largest:.3f}."
    )


def _one_fault() -> Iterator[Finding]:
    yield Claim("figure-4", "Figure 4", "The replacing sequence of node 0").equals(
        listed(published.S13_SPARES_OF_0), listed(replacing_sequence(EXAMPLE, 0))
    )
    found = [
        embed(cube, guest, method="mttos", fail_hosts=[node])
        for cube in FAULTY_CUBES
        for guest in _guests(cube, (2,))
        for node in range(cube.low_nodes)
    ]
    placed = [e for e in found if e.placed]
    least = min(cube.nodes / cube.low_nodes for cube in CUBES if faults_always_placed(cube))
    yield Claim("one-fault", "Theorem 3", "MTtoS replaces any one faulty node").for_all(
        "cases",
        ((e.placed, _case(e)) for e in found if e.topology.nodes.bit_count() > 1),
        f"All nodes have a spare only if N / 2^k is at least {least:g}. Powers of 2 are left out.",
    )
    claim = "Once it is replaced, the load is 1 and the dilation at most 2"
    yield Claim("dilation", "Theorem 3", claim, True).for_all(
        "cases", ((e.load == 1 and (e.dilation or 0) <= 2, _case(e)) for e in placed)
    )
    yield Claim("congestion", "Theorem 3", "And the congestion is 1", True).for_all(
        "cases", ((e.congestion == 1, _case(e)) for e in placed)
    )
    total = (embed(e.topology, e.guest, method="mttos", fail_nodes=e.faults.hosts) for e in placed)
    claim = "The dilation is at most 2 also if the faulty node does not forward"
    yield Claim("total-fault", "Section 1", claim, True).for_all(
        "cases",
        ((e.placed and (e.dilation or 0) <= 2, _case(e)) for e in total),
        "The paper names both fault models as its own. Its proofs let faulty nodes forward.",
    )
    yield Claim("optimal", "Theorem 6", "No embedding costs less than MTtoS's", True).for_all(
        "cases", (_against_best(e) for e in placed if e.network == EXAMPLE.name)
    )


def _against_best(paper: Embedding) -> Trial:
    best = embed(paper.topology, paper.guest, fail_hosts=paper.faults.hosts)
    as_good = (paper.dilation, paper.congestion) == (best.dilation, best.congestion)
    other = f"moving {best.moved} nodes gives {best.dilation} and {best.congestion}"
    return as_good, f"{_case(paper)}; {other}"


def _several_faults() -> Iterator[Finding]:
    claim = "A replacing sequence has about k + 1 nodes, read as at least k"
    lengths = ((c, faults_always_placed(c)) for c in CUBES if c.high_nodes)
    yield Claim("sequence", "Theorem 4", claim, True).for_all(
        "sizes", ((n >= c.dimensions, f"a node of {c.name} has {n}") for c, n in lengths)
    )
    found = [
        embed(EXAMPLE, EXAMPLE_GUEST, method="mttos", fail_hosts=dead)
        for faults in range(1, EXAMPLE.dimensions + 2)
        for dead in combinations(range(EXAMPLE.low_nodes), faults)
    ]
    claim = "Up to k + 1 faults are tolerated, here in the paper's own example"
    yield Claim("tolerated", "Section 1", claim).for_all(
        "fault sets", ((e.placed, _case(e)) for e in found)
    )
    yield Claim("several-dilation", "Section 1", "With them the dilation stays 2", True).for_all(
        "fault sets", (((e.dilation or 0) <= 2, _case(e)) for e in found if e.placed)
    )


def _picture(counts: Sequence[Census]) -> Illustration:
    figure, (sure, survived) = plots.panels("faults that MTtoS always places", EXAMPLE.name)
    sizes = [cube.nodes for cube in CUBES]
    sure.step(
        sizes, [c.dimensions + 1 for c in CUBES], "k--", where="post", label="k + 1, published"
    )
    sure.step(sizes, [*map(faults_always_placed, CUBES)], "k", where="post", label="guaranteed")
    sure.set(xlabel="nodes N", ylabel="faults")
    keys = "mttos_placed", "mttos_clean", "exact_dilation_2", "exact_clean"
    shares = {CENSUS[key]: [100 * getattr(c, key) / c.sets for c in counts] for key in keys}
    plots.bars(survived, [str(c.faults) for c in counts], shares)
    survived.set(xlabel="faults", ylabel="fault sets survived (%)")
    caption = "The faults that are tolerated: for sure in each size, and in the paper's example."
    return Illustration("supercube-tolerance", caption, plots.with_legend(figure, 3))
