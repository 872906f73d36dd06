"""What a lab and the process of a user's apps tell each other at the start."""

from dataclasses import dataclass, field

from hoplab.common.errors import FrontEnd, front_end
from hoplab.controller.apps.choice import Apps


@dataclass(frozen=True)
class Launch:
    """`ports` counts those of all switches. Errors spell options as the user's `terms` do."""

    apps: Apps
    ports: int
    terms: FrontEnd = field(default_factory=front_end.get)


@dataclass(frozen=True)
class Launched:
    """The apps run, unless there is a `failure`."""

    failure: str | None
    warnings: tuple[str, ...] = ()
