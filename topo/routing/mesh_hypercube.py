"""Routings of the mesh-hypercube: the paper's TAG routing, cube-first and mesh-first."""

from abc import abstractmethod

import numpy as np

from hoplab.topo.families.mesh_hypercube import MeshHypercube
from hoplab.topo.forwarding.function import Hops, RoutingFunction, lowest_bit, require_family
from hoplab.topo.topology import Ints, Topology

SOURCE, HYPERCUBE, MESH = range(3)


class MeshHypercubeRouting(RoutingFunction):
    """A cube hop flips the lowest differing bit; a mesh hop goes one level nearer."""

    name: str

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self.cube_nodes = require_family(topology, MeshHypercube, self.name, "mh:4,16").cube_nodes

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        size = self.cube_nodes
        by_cube = node ^ lowest_bit((node ^ destination) % size)
        by_mesh = node + size * np.sign(destination // size - node // size)
        return self.choose(node, by_cube, by_mesh, tag)

    @abstractmethod
    def choose(self, node: Ints, by_cube: Ints, by_mesh: Ints, tag: Ints) -> Hops:
        """Pick between the two hops. One that is no longer needed equals `node`."""


class TagRouting(MeshHypercubeRouting):
    """Alternates the kinds of hop while both are needed. The tag is the kind last taken."""

    name = "mh-tag"
    tags = 3

    def choose(self, node: Ints, by_cube: Ints, by_mesh: Ints, tag: Ints) -> Hops:
        mesh = (by_cube == node) | ((by_mesh != node) & (tag == HYPERCUBE))
        return Hops(np.where(mesh, by_mesh, by_cube), np.where(mesh, MESH, HYPERCUBE))

    def tag_name(self, tag: int) -> str:
        return "SHM"[tag]


class CubeFirst(MeshHypercubeRouting):
    """Takes all cube hops, then all mesh hops."""

    name = "cube-first"

    def choose(self, node: Ints, by_cube: Ints, by_mesh: Ints, tag: Ints) -> Hops:
        return Hops(np.where(by_cube != node, by_cube, by_mesh), tag)


class MeshFirst(MeshHypercubeRouting):
    """Takes all mesh hops, then all cube hops."""

    name = "mesh-first"

    def choose(self, node: Ints, by_cube: Ints, by_mesh: Ints, tag: Ints) -> Hops:
        return Hops(np.where(by_mesh != node, by_mesh, by_cube), tag)
