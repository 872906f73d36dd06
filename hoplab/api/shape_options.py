"""The options of `shape`, which changes the links of a running lab."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hoplab.common.errors import InputError
from hoplab.topo.links import SETTINGS, PerLink, read_settings
from hoplab.topo.scenario import LinkOptions

if TYPE_CHECKING:
    from hoplab.topo.topology import Overrides, Topology


@dataclass(frozen=True, eq=False, repr=False)
class ShapeOptions(LinkOptions):
    link: str | Sequence[int | str] | None = None

    def check(self) -> None:
        if not (self._settings or (self.links and self.link is None)):
            *others, last = map(self.spell, SETTINGS)
            raise InputError(f"nothing to change: give {', '.join(others)} or {last}")

    @property
    def _settings(self) -> dict[str, object]:
        return {name: value for name, value in self.given().items() if name in SETTINGS}

    def overrides(self, topology: "Topology") -> "Overrides":
        """What is to change, and of which links."""
        from hoplab.topo.loading import link_overrides

        changes, named = read_settings("", self._settings), PerLink().read("", self.links or ())
        if self.link is None:
            return link_overrides(topology, changes, named)
        return link_overrides(topology, {}, [(self.link, changes), *named])
