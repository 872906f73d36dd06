"""The arguments and options that several commands share."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, get_annotations, signature
from typing import Annotated, Any, cast

from typer import Argument, Option

from hoplab.common import options
from hoplab.common.options import Configuration

Net = Annotated[
    str, Argument(metavar="NET", help="A network: mh:4,16, petersen:2, supercube:13, a file, ...")
]
LabName = Annotated[str, Argument(metavar="LAB", help="The name of a running lab.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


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
