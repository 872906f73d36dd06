"""The families of networks, by name."""

# Each entry is `module:function`; `from_text` makes such a function.
FAMILIES = {
    "mh": "mesh_hypercube:mesh_hypercube",
    "petersen": "petersen:recursive_petersen",
    "supercube": "supercube:supercube",
    "mesh": "grid:mesh",
    "torus": "grid:torus",
    "hypercube": "grid:hypercube",
    "ring": "grid:ring",
    "path": "grid:path",
    "folded-hypercube": "cubes:folded_hypercube",
    "ccc": "cubes:cube_connected_cycles",
    "complete": "circulant:complete",
    "circulant": "circulant:circulant",
    "heawood": "named:heawood",
    "levi": "named:levi",
    "wagner": "named:wagner",
    "moebius-kantor": "named:moebius_kantor",
    "jellyfish": "jellyfish:jellyfish",
    "low-diameter": "low_diameter:low_diameter",
    "fat-tree": "fat_tree:fat_tree",
    "dragonfly": "dragonfly:dragonfly",
    "slim-fly": "slim_fly:slim_fly",
}
