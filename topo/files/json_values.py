"""What the JSON formats share: the file's objects, and the ends and attributes of a link."""

import json
from typing import Any

from hoplab.common.errors import InputError
from hoplab.topo.files.source import GraphFile

_END_KEYS = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("node1", "node2"),
)
_KEYWORDS = {"nodes", "links", "edges", "hosts", "switches", "directed", "id", "name"}.union(
    *_END_KEYS
)
_INNER_KEYS = ("data", "opts", "params")


def document(source: GraphFile) -> Any:
    """The file's value. An object may not give one key two values."""

    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) is not value and found[key] != value:
                raise source.error(f"an object has two values for '{key}': keep one")
        return found

    try:
        return json.loads(source.text, object_pairs_hook=checked, parse_float=_number)
    except json.JSONDecodeError as error:
        raise source.error(f"it is not valid JSON: {error.msg}", error.lineno) from None
    except InputError:
        raise
    except ValueError:
        raise source.error("it has a number with thousands of digits: shorten it") from None


def _number(text: str) -> float:
    """Some tools write the id 3 as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def fields(entry: dict[str, Any]) -> dict[str, Any]:
    """An object's values, with those that Cytoscape and MiniEdit keep one level down."""
    inner = {key: entry[key] for key in _INNER_KEYS if isinstance(entry.get(key), dict)}
    pairs = [pair for values in inner.values() for pair in values.items()]
    pairs += [pair for pair in entry.items() if pair[0] not in inner]
    return {key.lower() if key.lower() in _KEYWORDS else key: value for key, value in pairs}


def link_parts(
    source: GraphFile, link: object, index: int, listed: tuple[str, ...] = ()
) -> tuple[list[Any], dict[str, Any]]:
    """A link's two ends, and its attributes. `listed` names the items after a list's second."""
    ends: list[Any] = [None]
    attributes: dict[str, Any] = {}
    if isinstance(link, list) and len(link) >= 2:
        ends = link[:2]
        for place, item in enumerate(link[2:]):
            name = listed[place] if place < len(listed) else f"item {place + 3}"
            attributes |= item if isinstance(item, dict) else {name: item}
    elif isinstance(link, dict):
        attributes = fields(link)
        if keys := next((keys for keys in _END_KEYS if set(keys) <= attributes.keys()), None):
            ends = [attributes.pop(key) for key in keys]
    ends = [end.get("id") if isinstance(end, dict) else end for end in ends]
    if None in ends:
        raise source.error(f"link {index} lacks a 'source' or a 'target'")
    return ends, attributes
