"""What each link between switches is to be like, and what follows for those who wait on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from hoplab.common.record import Record
from hoplab.emu.links.sizes import LARGEST_FRAME
from hoplab.topo.topology import Link


@dataclass(frozen=True)
class LinkSettings(Record):
    """Each direction of a link. `loss` is a fraction, and `queue` the packets that may wait."""

    mbit_per_s: float | None = None
    delay_ms: float = 0.0
    loss: float = 0.0
    queue: int | None = None

    def __bool__(self) -> bool:
        return bool(self.mbit_per_s or self.impaired)

    def __str__(self) -> str:
        parts = (
            self.mbit_per_s and f"{self.mbit_per_s:g} Mbit/s",
            self.delay_ms and f"{self.delay_ms:g} ms delay",
            self.loss and f"{100 * self.loss:g}% loss",
            self.queue and f"a queue of {self.queue:,} packets",
        )
        return ", ".join(part for part in parts if part) or "unshaped"

    @property
    def impaired(self) -> bool:
        """Whether it needs netem or the relay."""
        return bool(self.delay_ms or self.loss)

    def frame_seconds(self, size: int = LARGEST_FRAME) -> float:
        """How long a frame of `size` bytes occupies the link."""
        return 8e-6 * size / self.mbit_per_s if self.mbit_per_s else 0.0

    @property
    def slowest_seconds(self) -> float:
        """The time to cross the link from the tail of a full queue."""
        return self.delay_ms / 1000 + (self.queue or 0) * self.frame_seconds()


@dataclass(frozen=True)
class OwnSettings(Record):
    a: int
    b: int
    settings: LinkSettings


@dataclass(frozen=True)
class ShapingView(Record):
    """For results: all links are `common`, but for `links`. `impaired_by` is netem or relay."""

    common: LinkSettings
    links: tuple[OwnSettings, ...]
    impaired_by: str | None


@dataclass(frozen=True)
class Shaping:
    """`links` has every link that is shaped, and `common` is what was asked for all links.

    No packet spends longer than `flight_seconds` on links, nor `transit_seconds` there and in
    queues. `seed` seeds the relay's loss.
    """

    common: LinkSettings = field(default_factory=LinkSettings)
    links: Mapping[Link, LinkSettings] = field(default_factory=dict)
    flight_seconds: float = 0.0
    transit_seconds: float = 0.0
    seed: int = 0

    def __bool__(self) -> bool:
        return bool(self.links)

    def of(self, a: int, b: int) -> LinkSettings:
        return self.links.get((min(a, b), max(a, b)), _PLAIN)

    def along(self, path: Sequence[int]) -> Iterator[LinkSettings]:
        return (self.of(a, b) for a, b in pairwise(path))

    @property
    def impaired(self) -> list[Link]:
        return [link for link, settings in self.links.items() if settings.impaired]

    @property
    def lossy(self) -> bool:
        return any(settings.loss for settings in self.links.values())


_PLAIN = LinkSettings()
