"""Options, each declared once: as a field of a configuration, with its range and its help.

The Python keyword (`takes`), the flag (`hoplab.cli.options`) and the experiment file's axis all
come from that field. A module that declares options imports nothing heavy, since `--help` loads it.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from hoplab.common.errors import InputError, UnknownOption, spell, unknown
from hoplab.common.values import Kind

Parameters = ParamSpec("Parameters")
Options = TypeVar("Options", bound="Configuration")
Owner = TypeVar("Owner")
Result = TypeVar("Result")
Value = TypeVar("Value")


class Option(NamedTuple):
    """`flags` are given where the flag is not the keyword with dashes."""

    default: object
    kind: Kind[Any]
    help: str
    metavar: str | None
    flags: tuple[str, ...]


def option(
    default: Value, kind: Kind[Any], help: str, metavar: str | None = None, *flags: str
) -> Value:
    """Declare a field of a `Configuration`."""
    return field(default=default, metadata={"option": Option(default, kind, help, metavar, flags)})


@dataclass(frozen=True, eq=False, repr=False)
class Configuration:
    """Base of frozen dataclasses of options, which check their values when they are made.

    None stands for an option's default. A subclass checks how its options combine in `check`.
    """

    def __post_init__(self) -> None:
        for name, declared in self.options().items():
            value = getattr(self, name)
            if value is None or value is declared.default:
                value = declared.default
            else:
                try:
                    value = declared.kind.accept(self.spell(name), value)
                except InputError as error:
                    error.option = name
                    raise
            object.__setattr__(self, name, value)
        self.check()

    def check(self) -> None:
        """Refuse options that are each in range but do not go together."""

    @classmethod
    @cache
    def options(cls) -> dict[str, Option]:
        """The declared options, by keyword."""
        return {each.name: each.metadata["option"] for each in fields(cls) if each.metadata}

    @classmethod
    def spell(cls, name: str, value: object = None) -> str:
        """One of these options as the user would write it."""
        return spell(name, value, flag=next(iter(cls.options()[name].flags), None))

    @classmethod
    def refusal(cls, name: str, problem: str) -> InputError:
        """The error that begins with the option `name` and goes on with `problem`."""
        return InputError(f"{cls.spell(name)} {problem}", option=name)

    def given(self, among: "type[Configuration] | None" = None) -> dict[str, Any]:
        """The options that differ from their defaults: all, or those that `among` declares."""
        values = ((name, getattr(self, name)) for name in (among or self).options())
        return {name: value for name, value in values if value != self.options()[name].default}


def configure(kind: Callable[..., Options], /, *arguments: object, **keywords: object) -> Options:
    """The configuration `kind` of these arguments, with a hint if a keyword is misspelt."""
    known = inspect.signature(kind).parameters
    for name in sorted(keywords.keys() - known.keys()):
        raise UnknownOption(*unknown("option", name, known).args, option=name)
    return kind(*arguments, **keywords)


def takes(
    kind: Callable[Parameters, Options],
) -> Callable[[Callable[[Options], Result]], Callable[Parameters, Result]]:
    """Give a function of one configuration that configuration's fields as its parameters."""
    return cast(Any, _taking(kind, 0))  # type: ignore[no-any-return]


def method_takes(
    kind: Callable[Parameters, Options],
) -> Callable[
    [Callable[[Owner, Options], Result]], Callable[Concatenate[Owner, Parameters], Result]
]:
    """As `takes`, for a method."""
    return cast(Any, _taking(kind, 1))  # type: ignore[no-any-return]


def _taking(kind: Any, own: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function keeps its first `own` parameters."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: object, **keywords: object) -> Any:
            return function(*arguments[:own], configure(kind, *arguments[own:], **keywords))

        plain = inspect.signature(function)
        parameters = [*plain.parameters.values()][:own]
        parameters += inspect.signature(kind).parameters.values()
        cast(Any, call).__signature__ = plain.replace(parameters=parameters)
        helps = "".join(f"\n    {name}: {each.help}" for name, each in kind.options().items())
        call.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{helps}"
        return call

    return decorate
