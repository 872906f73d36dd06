"""Regular graphs with a low mean distance, found by a seeded search.

Without a seed, the sizes 16,3, 16,4, 32,3 and 32,4 are fixed reference graphs.
"""

from hoplab.topo.families.arguments import from_text, require
from hoplab.topo.families.jellyfish import regular_name
from hoplab.topo.graph import Graph

MAX_SEARCHED_NODES = 4096
MAX_SEARCHED_DEGREE = 64

# The reference graphs of four sizes: a ring, and for node 0, 1, ... its chords to higher nodes.
_REFERENCE_CHORDS = {
    (16, 3): "7;5;11;15;9;;13;;12;;14",
    (16, 4): "4 11;6 13;8 12;10 14;9;12 15;10;11 14;15;13",
    (32, 3): "12;20;24;10;16;29;13;25;18;22;;26;;;21;27;;31;;28;;;;30",
    (32, 4): "5 13;9 27;6 22;16 20;25 28;23;19;11 26;18 28;14;20 31;24;17 29;21;24;19 30;26;31;23;"
    ";;27;29;;;30",
}


def _build(nodes: int, degree: int, seed: int | None = None) -> Graph:
    name = regular_name("low-diameter", nodes, degree, seed)
    if seed is None and (nodes, degree) in _REFERENCE_CHORDS:
        rows = _REFERENCE_CHORDS[nodes, degree].split(";")
        chords = [(node, int(far)) for node, row in enumerate(rows) for far in row.split()]
        return Graph(name, nodes, chords + [(node, (node + 1) % nodes) for node in range(nodes)])
    require(
        nodes <= MAX_SEARCHED_NODES and degree <= MAX_SEARCHED_DEGREE,
        name,
        f"the search takes up to {MAX_SEARCHED_NODES:,} nodes of degree {MAX_SEARCHED_DEGREE}; "
        f"beyond that use jellyfish:{nodes},{degree}",
    )
    from hoplab.topo.families.annealing import search

    return Graph(name, nodes, search(nodes, degree, seed or 0))


low_diameter = from_text(_build, "low-diameter:NODES,DEGREE[,SEED], as in low-diameter:32,4")
