"""Comparing with what Hoplab 0.1.0 gave, so that additions pass and changes fail.

The tables in `expected/` come from the release. Mend the code, and never the table.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent

# Results that the release got wrong. Its throughput bound let hosts send to dead ones, and so
# could exceed the 1 that a host's own link carries.
CORRECTED = {
    "check torus:4x4 --fail-link 0-1 --fail-node 5 --fail-host 10": {"throughput_bound": 1},
    "check torus:4x4 --fail-link 0-1 --fail-node 5 --deadlock-free": {"throughput_bound": 1},
    "check()": {"throughput_bound": 0.818182},
    # With `deadlock_free` and faults, its rules were not those of the table that `check` proved.
    "rules()": {
        "switches[].rules[].table": "#29031acc6d",
        "switches[].rules[].kind": "#c3d6cf3c27",
        "switches[].rules[].priority": "#c245acb70c",
        "switches[].rules[].destinations": "#1cd1c5b782",
        "switches[].rules[].tag": "#24d5eccac7",
        "switches[].rules[].next_nodes": "#3a2ad7d471",
        "switches[].rules[].new_tag": "#b97e899f54",
        "switches[].rules[].backup": "#c26c3d7c8d",
        "switches[].rules[].packets": "#8153c619a9",
        "switches[].rules[].bytes": "#8153c619a9",
    },
}


@cache
def released(table):
    return json.loads((HERE / "expected" / f"{table}.json").read_text(encoding="utf-8"))


def digest(value):
    return "#" + hashlib.sha256(json.dumps(value).encode()).hexdigest()[:10]


def _holds_objects(value):
    items = value if isinstance(value, list) else []
    return any(isinstance(item, dict) or _holds_objects(item) for item in items)


def leaves(value, path=""):
    """Each key of a JSON value with what it holds. `a[].b` holds the `b` of every item of `a`."""
    if isinstance(value, dict) and value and all(key.isidentifier() for key in value):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}".lstrip("."))
    elif _holds_objects(value):
        columns = {}
        for item in value:
            for key, leaf in leaves(item, f"{path}[]"):
                columns.setdefault(key, []).append(leaf)
        yield from columns.items()
    else:
        yield path, value


def _rounded(value):
    if isinstance(value, float):
        value = float(f"{value:.6g}")
        return int(value) if value.is_integer() else value
    if isinstance(value, dict):
        return {key: _rounded(value[key]) for key in sorted(value)}
    return [_rounded(item) for item in value] if isinstance(value, list) else value


def values(result):
    """The leaves with six digits to a number, and a digest in place of a long one."""
    found = {key: _rounded(value) for key, value in leaves(result)}
    return {key: v if len(json.dumps(v)) <= 40 else digest(v) for key, v in found.items()}


def assert_values(case, result, only=None):
    """Every value that the release gave in this case, or `only` those, is the same today."""
    then, today = released("values")[case] | CORRECTED.get(case, {}), values(result)
    assert {key: today.get(key, "<missing>") for key in only or then} == then


def assert_keys(case, result):
    """Every key that the release gave in this case is there today."""
    today = [key for key, _ in leaves(result)]
    lost = [
        key
        for key in released("keys")[case].split()
        if not any(now == key or now.startswith((f"{key}.", f"{key}[]")) for now in today)
    ]
    assert not lost, f"{case} has lost keys"


def assert_attributes(record, form):
    """The keys of the JSON `form` are attributes of the record, at every depth."""
    if isinstance(form, dict) and not hasattr(record, "keys"):
        for key, item in form.items():
            assert_attributes(getattr(record, key), item)
    elif _holds_objects(form):
        for part, item in zip(record, form, strict=True):
            assert_attributes(part, item)


def plain(record):
    """The JSON form of a result, whose keys must also be its attributes."""
    form = json.loads(json.dumps(record.to_json()))
    assert_attributes(record, form)
    return form
