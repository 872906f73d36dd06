"""What has passed between a lab's switches and a user's controller."""

from dataclasses import dataclass, field

from hoplab.common.record import Record


@dataclass(frozen=True)
class ControllerError(Record):
    """An app's exception, a rule that a switch refused, or a lost connection."""

    message: str
    count: int


@dataclass
class Channel:
    """`connected` has the datapath ids of the switches that have finished their handshake.

    `rule_changes` counts the changes to rules, groups and meters, the last one at `changed_at` by
    `time.monotonic`. `refusals` counts the switches' errors by their text. `problem` is why the
    last switch that called did not get through.
    """

    connected: set[int] = field(default_factory=set)
    rule_changes: int = 0
    changed_at: float = 0.0
    packet_ins: int = 0
    refusals: dict[str, int] = field(default_factory=dict)
    problem: str | None = None
