"""Where `--on emu` runs: in a standing lab, or in one that lasts for the command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from hoplab.api.plan import FaultOptions
from hoplab.common.errors import InputError
from hoplab.emu.links.options import LinkOptions
from hoplab.topo.faults import parse_faults
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    from hoplab.api.lab import Lab
    from hoplab.api.lab_options import Progress
    from hoplab.emu.supervisor.client import Client

_BUILDING = ("datapath", *LinkOptions.__annotations__)


class VenueOptions(FaultOptions, LinkOptions, total=False):
    """The faults, and for `on="emu"` a standing `lab` or the keywords of a new one."""

    lab: "Lab | str | None"
    datapath: str | None
    progress: "Progress | None"


class Venue:
    """Checks the options. `faults` are those named, or those that the standing lab has now."""

    def __init__(self, topology: Topology, on: str, options: VenueOptions) -> None:
        for keyword in options.keys() - VenueOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{keyword}'")
        self.seed = options.get("seed", 0)
        links, nodes = options.get("fail_links", ()), options.get("fail_nodes", ())
        self.faults = parse_faults(topology, links, nodes, options.get("fail_hosts", ()), self.seed)
        self._topology = topology
        self._progress = options.get("progress")
        self._building: dict[str, Any] = {
            key: value for key in _BUILDING if (value := options.get(key)) is not None
        }
        self._standing: Client | None = None
        lab = options.get("lab")
        if on != "emu" and (lab is not None or self._building):
            flag = self._first_flag() or "--lab"
            raise InputError(f"{flag} is for real packets: add --on emu, or drop it")
        if lab is not None:
            self._attach(lab if isinstance(lab, str) else lab.name)

    def _first_flag(self) -> str | None:
        return next((f"--{key.replace('links', 'link')}" for key in self._building), None)

    def _attach(self, name: str) -> None:
        from hoplab.emu.operations import inspection
        from hoplab.emu.supervisor.client import Client

        if self.faults:
            raise InputError(f"the lab '{name}' has its own faults: use `hoplab fail {name} ...`")
        if flag := self._first_flag():
            raise InputError(f"the lab '{name}' is built already: give {flag} to `hoplab up`")
        self._standing = Client(name, self._progress)
        ours, theirs = self._topology, self._standing.call(inspection.topology_of)
        sizes = (ours.nodes, ours.endpoints) == (theirs.nodes, theirs.endpoints)
        if not sizes or ours.links != theirs.links:
            raise InputError(
                f"the lab '{name}' runs {theirs.name}, not {ours.name}: give that network, "
                "or drop --lab"
            )
        self.faults = self._standing.call(inspection.status).faults

    @contextmanager
    def client(self) -> Iterator["Client"]:
        """The lab, up and with its faults."""
        from hoplab.api.lab import Lab
        from hoplab.emu.supervisor.client import Client

        if self._standing:
            yield self._standing
            return
        costly = self._topology.default_routing.startswith("balanced")
        with Lab(
            self._topology,
            routing="floyd-warshall" if costly else None,  # pinned paths do not ask the router
            fail_links=self.faults.links,
            fail_nodes=self.faults.nodes,
            fail_hosts=self.faults.hosts,
            seed=self.seed,
            progress=self._progress,
            **self._building,
        ) as lab:
            yield Client(lab.name, self._progress)
