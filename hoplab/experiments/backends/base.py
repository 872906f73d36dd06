"""What a back end of a sweep is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from hoplab.common.options import Configuration
from hoplab.experiments.axes import Axes, Kinds, Lines, declared
from hoplab.report.measurements import LINE_SEPARATOR, Measurement, SweepPoint
from hoplab.topo.scenario import Scenario
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    from hoplab.topo.routing import Routing

Fields: TypeAlias = dict[str, Any]  # of a `SweepPoint`
LinkValue: TypeAlias = tuple[int, int, float]  # from, to, and a load

MAX_STORED_LINKS = 4096  # directed; the loads of more would swell each result and fit no picture


@dataclass(frozen=True)
class Case:
    """A point with its network loaded, and its other names resolved to copies of their files.

    `files` has the name of the copy for each of its back end's `named_files`.
    """

    point: SweepPoint
    network: Topology
    routing: "Routing | None" = None
    pattern: str = "uniform"
    files: Mapping[str, str] = field(default_factory=dict)

    def keywords(self, kind: type[Configuration]) -> dict[str, Any]:
        """The point's values for the options of `kind`. A table's come after those at the top."""
        point = self.point
        values: dict[str, Any] = {f"fail_{parts}": names for parts, names in point.faults}
        values |= {"routing": self.routing, "deadlock_free": point.deadlock_free}
        values |= {"pattern": self.pattern, "load": point.load, "seed": point.seed}
        kinds = declared(kind)
        for name, value in (*point.scenario.items(), *point.settings.items()):
            if isinstance(kinds.get(name), Lines):
                values[name] = [*values.get(name, ()), *str(value).split(LINE_SEPARATOR)]
            else:
                values[name] = value
        return {name: value for name, value in values.items() if name in kinds}


def stored_links(
    topology: Topology, shares: Iterable[LinkValue], offered: float
) -> list[LinkValue]:
    """The links' shares of their capacities as results keep them: per unit of `offered` load."""
    if not offered or 2 * len(topology.links) > MAX_STORED_LINKS:
        return []
    return [(a, b, round(share / offered, 6)) for a, b, share in shares]


def link_shares(
    topology: Topology, carried: Iterable[LinkValue], offered: float
) -> list[LinkValue]:
    """As `stored_links`, from what the links `carried`, in the unit of `offered`."""
    capacities = topology.capacities
    shares = ((a, b, load / float(capacities[a, topology.port(a, b)])) for a, b, load in carried)
    return stored_links(topology, shares, offered)


class Backend(ABC):
    """Computes the points of one kind. Only `measure` runs on a worker."""

    routed = True  # whether routings and patterns are among its axes
    takes_loads = False

    def keys(self) -> Kinds:
        """The keys of its table in the experiment file; without any it has no table."""
        return {}

    def prepare(self, table: Axes, folder: Path) -> None:  # noqa: B027
        """Refuse a table as a whole, or put the content of the files that it names into it."""

    def runs(self, table: Axes, loads: Sequence[float]) -> Iterator[Fields]:
        """The `settings` and `load` of each point that a table asks for in every scenario."""
        yield {}

    def named_files(self, point: SweepPoint) -> Sequence[str]:
        """The files that a point's settings name. They travel with it, and are part of its key."""
        return ()

    def is_alone(self, point: SweepPoint) -> bool:
        """Whether this point needs its machine to itself, as a lab does."""
        return False

    def is_routed(self, point: SweepPoint) -> bool:
        """Whether this point depends on the routing and its options."""
        return self.routed

    def scenario(self, case: Case) -> Scenario:
        """The point's checked options, which also choose its default routing."""
        return Scenario(case.network, **case.keywords(Scenario))

    def check(self, case: Case) -> None:
        """Refuse, quickly, a point that no machine could compute."""
        _ = self.scenario(case).topology

    @abstractmethod
    def measure(self, case: Case) -> list[Measurement]:
        """The point's rows, each with a `status`."""
