"""What each link of a lab is to be like, and what follows for those who wait on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from hoplab.common.record import Record
from hoplab.common.wording import count_of
from hoplab.emu.links.sizes import LARGEST_FRAME
from hoplab.topo.topology import Link

MIN_DELAY = 0.5e-6  # a shorter one rounds to none


@dataclass(frozen=True)
class LinkSettings(Record):
    """Each direction of a link. `loss` is a fraction, and `queue` the packets that may wait."""

    mbit_per_s: float | None = None
    delay_ms: float = 0.0
    loss: float = 0.0
    queue: int | None = None

    def __bool__(self) -> bool:
        return bool(self.mbit_per_s or self.delay_ms or self.loss)

    def __str__(self) -> str:
        parts = (
            self.mbit_per_s and f"{self.mbit_per_s:,g} Mbit/s",
            self.delay_ms and f"{self.delay_ms:g} ms delay",
            self.loss and f"{100 * self.loss:g}% loss",
            self.queue and f"a queue of {count_of(self.queue, 'packet')}",
        )
        return ", ".join(part for part in parts if part) or "unshaped"

    @property
    def rate(self) -> float:
        """The rate in bits a second; 0 without one."""
        return 1e6 * (self.mbit_per_s or 0)

    @property
    def delay(self) -> float:
        """The delay in seconds."""
        return self.delay_ms / 1000

    @property
    def impaired(self) -> bool:
        """Whether it needs netem or the relay."""
        return bool(self.delay >= MIN_DELAY or self.loss)

    def frame_seconds(self, size: int = LARGEST_FRAME) -> float:
        """How long a frame of `size` bytes occupies the link."""
        return 8e-6 * size / self.mbit_per_s if self.mbit_per_s else 0.0

    @property
    def slowest_seconds(self) -> float:
        """The time to cross the link from the tail of a full queue."""
        return self.delay + (self.queue or 0) * self.frame_seconds()


UNSHAPED = LinkSettings()


@dataclass(frozen=True)
class OwnSettings(Record):
    """The link between the switches `a` and `b`."""

    a: int
    b: int
    settings: LinkSettings


@dataclass(frozen=True)
class HostSettings(Record):
    """The link between a host and its switch."""

    host: int
    switch: int
    settings: LinkSettings


@dataclass(frozen=True)
class ShapingView(Record):
    """The settings in force, after the `slowdown`.

    The links between switches are `common`, but for `links`; `hosts` has each host's link that is
    shaped. `impaired_by` is netem or relay. A load of 1 stands for `unit_mbit_per_s`.
    """

    common: LinkSettings
    links: tuple[OwnSettings, ...]
    hosts: tuple[HostSettings, ...]
    impaired_by: str | None
    unit_mbit_per_s: float | None
    slowdown: float


@dataclass(frozen=True)
class Shaping:
    """The shaped `links` between switches and those of `hosts`. `common` is the usual one.

    A load of 1 stands for `unit_rate` bits a second. No packet spends longer than `flight_seconds`
    on links, nor `transit_seconds` there and in queues. `seed` seeds the relay's loss, and
    `relay_warning` is for the user if the lab turns out to need the relay.
    """

    common: LinkSettings = UNSHAPED
    links: Mapping[Link, LinkSettings] = field(default_factory=dict)
    hosts: Mapping[int, LinkSettings] = field(default_factory=dict)
    unit_rate: float | None = None
    slowdown: float = 1
    flight_seconds: float = 0.0
    transit_seconds: float = 0.0
    seed: int = 0
    relay_warning: str | None = None

    def __bool__(self) -> bool:
        return bool(self.links or self.hosts)

    def of(self, a: int, b: int) -> LinkSettings:
        return self.links.get((min(a, b), max(a, b)), UNSHAPED)

    def of_host(self, host: int) -> LinkSettings:
        return self.hosts.get(host, UNSHAPED)

    def along(self, path: Sequence[int]) -> Iterator[LinkSettings]:
        """The links of a path of switches."""
        return (self.of(a, b) for a, b in pairwise(path))

    def between(self, source: int, path: Sequence[int], destination: int) -> list[LinkSettings]:
        """The links from one host to another over a path of switches."""
        return [self.of_host(source), *self.along(path), self.of_host(destination)]

    @cached_property
    def every(self) -> list[LinkSettings]:
        """All links that are shaped."""
        return [*self.links.values(), *self.hosts.values()]

    @cached_property
    def worst_link(self) -> LinkSettings:
        """The lowest rate and the highest loss of the links between switches."""
        links = self.links.values()
        rate = min((link.mbit_per_s for link in links if link.mbit_per_s), default=None)
        return LinkSettings(rate, loss=max((link.loss for link in links), default=0))

    @cached_property
    def longest_queue(self) -> int:
        return max((settings.queue or 0 for settings in self.every), default=0)

    @cached_property
    def impaired(self) -> bool:
        return any(settings.impaired for settings in self.every)

    @property
    def lossy(self) -> bool:
        return any(settings.loss for settings in self.every)
