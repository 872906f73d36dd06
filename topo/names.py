"""The names of a network's switches and hosts, such that each name means one thing."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_DEVICE = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,62}")


class Names:
    """Gives each switch and host the name that a lab uses, and finds them by any name.

    The user's own names win: `labels` are the switches', and `own` the hosts'. Where no host has
    a name, only labels such as `s1`, and `h1` for a switch's only host, become a lab's names. The
    rest are called by their ids, with an `x` after a name that the user has given to another.
    """

    def __init__(
        self, labels: Sequence[str | None], own: Sequence[str | None], one_host_each: bool
    ) -> None:
        self._uses = Counter([*labels, *own])
        if any(own):
            switches, hosts = labels, own
        else:
            switches = [_if_like("s", label) for label in labels]
            hosts = [_if_like("h", label) for label in labels[: len(own)]] if one_host_each else own
        self.switches = [self._device(name, f"s{id_}") for id_, name in enumerate(switches)]
        self.hosts = [self._device(name, f"h{id_}") for id_, name in enumerate(hosts)]
        self.labelled = _index(labels)
        self.switch_called = _index(self.switches)
        self.host_called = _index(own) | _index(self.hosts)

    def _device(self, wanted: str | None, by_id: str) -> str:
        if wanted and self._uses[wanted] == 1 and _DEVICE.fullmatch(wanted):
            return wanted
        while by_id in self._uses:
            by_id += "x"
        return by_id


def _if_like(letter: str, label: str | None) -> str | None:
    return label if label and re.fullmatch(f"{letter}[0-9]+", label) else None


def _index(names: Iterable[str | None]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        if name is not None:
            found.setdefault(name, []).append(number)
    return found
