"""The arguments after the colon of a network's name."""

import re
from collections.abc import Callable
from inspect import signature

from hoplab.common.errors import InputError, unknown
from hoplab.common.values import Whole
from hoplab.topo.topology import HOSTS_A_SWITCH, MAX_STORED_LINKS, Topology

MAX_NODES = 1 << 40

_NUMBER = Whole(0, 10**15)


def from_text(build: Callable[..., Topology], usage: str) -> Callable[[str], Topology]:
    """The function that reads a family's arguments and passes them to `build`.

    They are whole numbers, separated by commas or by x, and then `NAME=VALUE` for any parameter of
    `build`. One that is annotated as `str` takes a word. `usage` is the hint for a wrong name.
    """
    declared = signature(build)
    parameters = declared.parameters
    nameable = [name for name, each in parameters.items() if each.kind != each.VAR_POSITIONAL]

    def read(text: str) -> Topology:
        family = re.split("[:,]", usage)[0]
        error = InputError(f"cannot read '{family}:{text}': write {usage}")
        numbers: list[int | None] = []
        named: dict[str, int | str | None] = {}
        for part in text.lower().split(",") if text else []:
            name, equals, value = map(str.strip, part.partition("="))
            if not (equals or named):
                numbers += map(_NUMBER.convert, name.split("x"))
            elif not equals or name in named:
                raise error
            elif name not in nameable:
                raise unknown(f"argument of {family}", name, [*nameable, "hosts"])
            else:
                is_word = parameters[name].annotation is str
                named[name] = value if is_word else _NUMBER.convert(value)
        if None in [*numbers, *named.values()]:
            raise error
        try:
            declared.bind(*numbers, **named)
        except TypeError:
            raise error from None
        return build(*numbers, **named)

    return read


def require(condition: bool, name: str, need: str) -> None:
    """Refuse the network `name` unless `condition` holds."""
    if not condition:
        raise InputError(f"{name}: {need}")


def require_storable(links: int, name: str) -> None:
    """Refuse a network that is kept as a list of its links, if that list is too long."""
    need = f"it has {links:,} links and the limit is {MAX_STORED_LINKS:,}; choose a smaller one"
    require(links <= MAX_STORED_LINKS, name, need)


def require_hosts(hosts: int, name: str) -> None:
    """Refuse a network whose switches would have too many hosts each, or none."""
    HOSTS_A_SWITCH.read(f"{name}: the number of hosts on a switch", hosts)
