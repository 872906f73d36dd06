"""The arguments and options that several commands share."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, get_annotations, signature
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from hoplab.common import options
from hoplab.common.options import Configuration

if TYPE_CHECKING:
    from hoplab.api.plan import FaultOptions, RoutingOptions
    from hoplab.emu.links.options import LinkOptions

Net = Annotated[
    str, Argument(metavar="NET", help="A network: mh:4,16, petersen:2, supercube:13, a file, ...")
]
LabName = Annotated[str, Argument(metavar="LAB", help="The name of a standing lab.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="Seeds all randomness.")]
Routing = Annotated[
    str | None,
    Option("--routing", metavar="ROUTER", help="A router, or my.py:route. Default: the family's."),
]
DeadlockFree = Annotated[
    bool, Option("--deadlock-free", help="Add the virtual channels that make the paths safe.")
]
FailLink = Annotated[
    list[str] | None,
    Option("--fail-link", metavar="A-B", help="A dead link, or random:K. Repeatable."),
]
FailNode = Annotated[
    list[str] | None,
    Option("--fail-node", metavar="N", help="A dead switch and host, or random:K. Repeatable."),
]
FailHost = Annotated[
    list[str] | None,
    Option("--fail-host", metavar="N", help="A dead host whose switch forwards. Repeatable."),
]
Rate = Annotated[
    str | None, Option("--rate", metavar="10mbit", help="The rate of each link between switches.")
]
Delay = Annotated[str | None, Option("--delay", metavar="2ms", help="Each link's one-way delay.")]
Loss = Annotated[str | None, Option("--loss", metavar="1%", help="Each link's random loss.")]
Queue = Annotated[
    int | None,
    Option("--queue", metavar="N", help="Packets that may wait for a link. Default: what fits."),
]
Links = Annotated[
    list[str] | None,
    Option("--link", metavar="A-B:SETTINGS", help="As in 0-1:rate=1mbit,delay=5ms. Repeatable."),
]


def flags(
    *kinds: type[Configuration], without: Collection[str] = ()
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each option of the configurations `kinds`.

    Its `**options` receives those that the user gave, under their Python keywords. An option
    that the command has a parameter for is left to that parameter.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = signature(command).parameters.values()
        taken = {*without, *(parameter.name for parameter in own)}
        # The most specific configuration's options come first, and the shared ones last.
        bases = [base for kind in kinds for base in kind.__mro__[:-1]]
        options = {
            name: kind.options()[name]
            for kind in kinds
            for base in bases
            for name in get_annotations(base)
            if name in kind.options() and name not in taken and kind.options()[name].kind.flag_type
        }

        @wraps(command)
        def run(**arguments: object) -> None:
            unused = [name for name in options if arguments[name] is None]
            command(**{name: value for name, value in arguments.items() if name not in unused})

        added = [_parameter(name, declared) for name, declared in options.items()]
        json = [each.replace(kind=each.KEYWORD_ONLY) for each in own if each.name == "as_json"]
        rest = [each for each in own if each.name != "as_json"]
        cast(Any, run).__signature__ = Signature([*rest, *added, *json])
        return run

    return decorate


def _parameter(name: str, declared: options.Option) -> Parameter:
    text = declared.help
    if declared.kind.flag_type == list[str]:
        text += " Repeatable."
    elif declared.default:
        text += f" Default: {declared.default}."
    names = declared.flags or [f"--{name.replace('_', '-')}"]
    flag = Option(*names, metavar=declared.metavar, help=text, show_default=False)
    annotation = Annotated[declared.kind.flag_type | None, flag]  # type: ignore[name-defined]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def link_options(
    rate: str | None,
    delay: str | None,
    loss: str | None,
    queue: int | None,
    links: list[str] | None,
) -> "LinkOptions":
    """The link flags as keywords of the Python API."""
    return {"rate": rate, "delay": delay, "loss": loss, "queue": queue, "links": links}


def fault_options(
    links: list[str] | None, nodes: list[str] | None, hosts: list[str] | None, seed: int
) -> "FaultOptions":
    """The fault flags as keywords of the Python API."""
    return {
        "fail_links": links or (),
        "fail_nodes": nodes or (),
        "fail_hosts": hosts or (),
        "seed": seed,
    }


def routing_options(
    routing: str | None,
    deadlock_free: bool,
    links: list[str] | None,
    nodes: list[str] | None,
    hosts: list[str] | None,
    seed: int,
) -> "RoutingOptions":
    """The routing and fault flags as keywords of the Python API."""
    faults = fault_options(links, nodes, hosts, seed)
    return {**faults, "routing": routing, "deadlock_free": deadlock_free}
