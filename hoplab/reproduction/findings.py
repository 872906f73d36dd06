"""Claims, and the rules that judge them. No verdict is given anywhere else."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

from hoplab.common.record import Record

Verdict: TypeAlias = Literal["reproduced", "refuted", "not-reproduced", "unchecked"]
Trial: TypeAlias = tuple[bool, str]  # whether the claim held in one case, and what was seen there

VERDICTS: dict[Verdict, str] = {
    "reproduced": "Our value passes the rule.",
    "refuted": "It fails the rule, and the paper defines all that the check needs.",
    "not-reproduced": "It fails the rule, in our reconstruction of what the paper leaves open.",
    "unchecked": "The paper gives too little to check it, or the check needs --full.",
}

# Fixed for all papers. Counted values differ by sampling alone; timings by the model too.
SAMPLED_TOLERANCE = 0.05
MODELLED_TOLERANCE = 0.10

_BINARY_PREFIXES = {"K": 2**10, "M": 2**20}


@dataclass(frozen=True)
class Finding(Record):
    """A published value or claim beside ours. `deviation` is (ours - published) / published."""

    key: str
    source: str
    claim: str
    published: str
    ours: float | str | None
    deviation: float | None
    rule: str
    verdict: Verdict
    reconstructed: bool
    evidence: str


@dataclass(frozen=True)
class Claim:
    """What a paper says at `source`, in our words. Each method is a rule that judges it.

    It is `reconstructed` if the check needs a detail that the paper does not give.
    """

    key: str
    source: str
    text: str
    reconstructed: bool = False

    def equals(self, published: int | str, ours: float | str, evidence: str = "") -> Finding:
        return self._judged(published == ours, str(published), ours, "equal", evidence)

    def rounds_to(self, printed: str, ours: float) -> Finding:
        value, margin = printed_value(printed)
        rule = "equal to the printed digits" if margin else "equal"
        passed = abs(ours - value) <= margin * (1 + 1e-9)
        return self._judged(passed, printed, ours, rule, deviation=ours / value - 1)

    def near(self, printed: str, ours: float, tolerance: float, evidence: str = "") -> Finding:
        deviation = ours / printed_value(printed)[0] - 1
        rule = f"within {tolerance:.0%}"
        return self._judged(abs(deviation) <= tolerance, printed, ours, rule, evidence, deviation)

    def for_all(self, cases: str, trials: Iterable[Trial], note: str = "") -> Finding:
        """One counterexample is enough. The first is quoted, so give small cases first."""
        tried = list(trials)
        if not tried:
            raise ValueError(f"no case was tried for {self.key}")
        failed = [seen for held, seen in tried if not held]
        ours = f"{len(tried) - len(failed):,} of {len(tried):,} {cases}"
        evidence = f"First counterexample: {failed[0]}. {note}".strip() if failed else note
        return self._judged(not failed, "all", ours, "no counterexample", evidence)

    def unchecked(self, reason: str) -> Finding:
        said = self.key, self.source, self.text, "true"
        return Finding(*said, None, None, "none", "unchecked", self.reconstructed, reason)

    def _judged(
        self,
        passed: bool,
        published: str,
        ours: float | str,
        rule: str,
        evidence: str = "",
        deviation: float | None = None,
    ) -> Finding:
        failure: Verdict = "not-reproduced" if self.reconstructed else "refuted"
        verdict = "reproduced" if passed else failure
        said = self.key, self.source, self.text, published
        return Finding(*said, ours, deviation, rule, verdict, self.reconstructed, evidence)


def printed_value(printed: str) -> tuple[float, float]:
    """A printed number, and how far rounding may have moved it. `2K` is 2,048; `12` is exact."""
    if printed[-1] in _BINARY_PREFIXES:
        return int(printed[:-1]) * _BINARY_PREFIXES[printed[-1]], 0
    if printed.isdecimal():
        return int(printed), 0
    last_digit = int(Decimal(printed).as_tuple().exponent)
    return float(printed), 10.0**last_digit / 2


def listed(items: Iterable[object], between: str = ", ") -> str:
    return between.join(map(str, items))
