"""What has passed between a lab's switches and a user's controller."""

from collections import Counter
from dataclasses import dataclass, field, replace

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

    def then(self, later: "Channel") -> "Channel":
        """The state of a `later` relay, with the counts of both."""
        return replace(
            later,
            rule_changes=self.rule_changes + later.rule_changes,
            changed_at=max(self.changed_at, later.changed_at),
            packet_ins=self.packet_ins + later.packet_ins,
            refusals=dict(Counter(self.refusals) + Counter(later.refusals)),
        )
