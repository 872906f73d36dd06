"""The papers, by the names that `only` takes."""

from collections.abc import Callable
from dataclasses import dataclass

from hoplab.reproduction import broadcast, mesh_hypercube, petersen, products, supercube
from hoplab.reproduction.exhibits import Exhibits, PaperRun


@dataclass(frozen=True)
class Publication:
    title: str
    citation: str
    reproduce: Callable[[PaperRun], Exhibits]


PAPERS = {
    "mesh-hypercube": Publication(
        "Mesh-hypercube",
        'M. Omari, "Routing Capabilities of Mesh-Hypercube Network", International Journal of '
        "Science and Applied Information Technology 8(6), 2019. doi:10.30534/ijsait/2019/138620198",
        mesh_hypercube.reproduce,
    ),
    "supercube": Publication(
        "Faulty supercube",
        'J.-C. Lin, S.-J. Wu, H.-C. Keh and L. Wang, "Fault-Tolerant Meshes and Tori Embedded in a '
        'Faulty Supercube". Our copy names no venue or year.',
        supercube.reproduce,
    ),
    "products": Publication(
        "Product networks",
        "A short paper on Cartesian products of low-diameter graphs and vertex-balanced routing. "
        "Our copy has no title or authors.",
        products.reproduce,
    ),
    "broadcast": Publication(
        "Mesh broadcast",
        'A. Y. Al-Dubai and M. Ould-Khaoua, "On the Performance of Broadcast Algorithms in '
        'Interconnection Networks", ICPP Workshops 2005, 517-524.',
        broadcast.reproduce,
    ),
    "petersen": Publication(
        "Recursive Petersen",
        'A. A. Nanavati, S. S. Iyengar and A. El-Amawy, "Topological Properties of the Recursive '
        'Petersen Architecture", 1995.',
        petersen.reproduce,
    ),
}
