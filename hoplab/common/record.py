"""Results as immutable records with one JSON form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Record:
    """Base of results. The JSON keys are the field names, so a field is never renamed.

    A field declared with `field(metadata={"json": False})` is left out of the JSON form.
    """

    def to_json(self) -> dict[str, Any]:
        """The record as plain dicts, lists, strings and numbers."""
        return {
            field.name: _plain(getattr(self, field.name))
            for field in fields(self)
            if field.metadata.get("json", True)
        }


def rounded(value: Any) -> Any:
    """A float without the noise of floating-point sums, or None for NaN. Other values stay."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:.12g}")


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_json()
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [_plain(item) for item in sorted(value)]
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
