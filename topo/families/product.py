"""Cartesian products of networks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from hoplab.common.errors import warn
from hoplab.topo.families.arguments import MAX_NODES, require
from hoplab.topo.families.family import Family
from hoplab.topo.links import DEFAULT_CLASS, LinkProperties
from hoplab.topo.topology import Ints, Topology


class Product(Family):
    """A Cartesian product: tuples are linked if they differ in one place, by a link of its factor.

    Tuples are numbered row-major: in G x H the pair (a, b) has id a*|H| + b.
    """

    default_routing = "dimension-order"
    separator = "/"

    def __init__(self, name: str, factors: Sequence[Topology]) -> None:
        sizes = [factor.nodes for factor in factors]
        require(prod(sizes) <= MAX_NODES, name, "more than 2^40 nodes; choose a smaller network")
        super().__init__(name, prod(sizes))
        for factor in factors:
            if not (factor.one_host_each and factor.host_link(0).plain):
                warn(f"{name} has one plain host on each switch, and not those of {factor.name}")
        self.factors = tuple(factors)
        self.own_properties = any(factor.own_properties for factor in factors)
        self.sizes = tuple(sizes)
        self.strides = tuple(prod(sizes[i + 1 :]) for i in range(len(sizes)))

    def coordinates(self, node: int) -> tuple[int, ...]:
        """The node's place in each factor."""
        return tuple(node // s % size for s, size in zip(self.strides, self.sizes, strict=True))

    def node_at(self, coordinates: Sequence[int]) -> int:
        """The inverse of `coordinates`."""
        return sum(c * stride for c, stride in zip(coordinates, self.strides, strict=True))

    def neighbors(self, node: int) -> tuple[int, ...]:
        places = zip(self.factors, self.strides, self.coordinates(node), strict=True)
        return tuple(
            sorted(
                node + (there - here) * stride
                for factor, stride, here in places
                for there in factor.neighbors(here)
            )
        )

    def factor_class(self, index: int, own: str) -> str:
        """The class of a factor's link: its `own` if that has a meaning here, else the factor's."""
        named = own != DEFAULT_CLASS and not own.startswith("dim")
        return own if named or len(self.factors) == 1 else f"dim{index}"

    def own_link(self, a: int, b: int) -> LinkProperties:
        index = next(i for i, stride in enumerate(self.strides) if a // stride != b // stride)
        stride, size = self.strides[index], self.sizes[index]
        own = self.factors[index].own_link(a // stride % size, b // stride % size)
        return self._inherited(index, own)

    def _inherited(self, index: int, link: LinkProperties) -> LinkProperties:
        return replace(link, link_class=self.factor_class(index, link.link_class))

    def link_class(self, a: int, b: int) -> str:
        return self.own_link(a, b).link_class

    def link_census(self) -> Counter[LinkProperties]:
        census: Counter[LinkProperties] = Counter()
        for index, factor in enumerate(self.factors):
            for link, count in factor.link_census().items():
                census[self._inherited(index, link)] += count * (self.nodes // factor.nodes)
        return census

    def distance(self, a: int, b: int) -> int | None:
        places = zip(self.factors, self.coordinates(a), self.coordinates(b), strict=True)
        parts = [factor.distance(here, there) for factor, here, there in places]
        return None if None in parts else sum(filter(None, parts))

    def prime_factors(self) -> list[Topology]:
        """The factors of more than one switch, with those that are products taken apart."""
        nested = (f.prime_factors() if isinstance(f, Product) else [f] for f in self.factors)
        return [prime for primes in nested for prime in primes if prime.nodes > 1]

    def bisection_width(self) -> int | None:
        primes = self.prime_factors()
        return primes[0].product_width(primes) if primes and isinstance(primes[0], Family) else None

    def address(self, node: int) -> str:
        places = zip(self.factors, self.coordinates(node), strict=True)
        return self.separator.join(factor.address(here) for factor, here in places)

    def find_address(self, text: str) -> int | None:
        parts = text.split(self.separator) if self.separator else list(text)
        coordinates = self._find_coordinates(self.factors, parts)
        return None if coordinates is None else self.node_at(coordinates)

    def _find_coordinates(self, factors: Sequence[Topology], parts: list[str]) -> list[int] | None:
        """A factor's address may hold the separator itself, and so take several parts."""
        if not factors:
            return None if parts else []
        for count in range(1, len(parts) - len(factors) + 2):
            here = factors[0].find_address(self.separator.join(parts[:count]))
            rest = None if here is None else self._find_coordinates(factors[1:], parts[count:])
            if here is not None and rest is not None:
                return [here, *rest]
        return None

    def _find_name(self, text: str) -> int | None:
        found = super()._find_name(text)
        return self.find_address(text) if found is None else found  # labels may hold spaces

    def _build_adjacency(self) -> Ints:
        degrees = [int((f.adjacency >= 0).sum(axis=1).max()) for f in self.factors]
        adjacency = self._blank_adjacency(sum(degrees))
        nodes, port = np.arange(self.nodes, dtype=np.int32), 0
        for factor, stride, degree in zip(self.factors, self.strides, degrees, strict=True):
            here = nodes // stride % factor.nodes
            for column in factor.adjacency.T[:degree]:
                there = column[here]
                adjacency[:, port] = np.where(there < 0, -1, nodes + (there - here) * stride)
                port += 1
        adjacency.view(np.uint32).sort(axis=1)  # unsigned, -1 comes last
        return adjacency
