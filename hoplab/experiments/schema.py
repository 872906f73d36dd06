"""The experiment file: its keys, their types, and errors that name the offender."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hoplab.common.errors import InputError, unknown
from hoplab.common.text import read_bytes

FILE_VERSION = 1
MAX_LISTED_PROBLEMS = 8
DEFAULT_ROUTER = "default"
LINE_SEPARATOR = "; "

Item = TypeVar("Item")


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


def _joined(value: object) -> object:
    lines = isinstance(value, list) and all(isinstance(line, str) for line in value)
    return LINE_SEPARATOR.join(value) if lines and isinstance(value, list) else value


# A list of values to cross, or a single one.
Axis: TypeAlias = Annotated[list[Item], BeforeValidator(_listed), Field(min_length=1)]
Word: TypeAlias = Annotated[str, BeforeValidator(_as_text)]  # a number may go without quotes
Names: TypeAlias = Annotated[list[Word], BeforeValidator(_listed)]
Lines: TypeAlias = Annotated[str, BeforeValidator(_joined)]  # a list that is one value, not an axis
Amount: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Backend: TypeAlias = Literal["graph", "analysis", "simulator", "lab"]


class Section(BaseModel):
    """A table of the file."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class FaultSet(Section):
    """Parts that are dead from the start, named as for `--fail-link` and its kin."""

    links: Names = []
    nodes: Names = []
    hosts: Names = []

    def __str__(self) -> str:
        parts = [f"{kind} {' '.join(names)}" for kind, names in self if names]
        return "; ".join(parts) or "none"


class SimulatorSection(Section):
    """The keywords of `simulate`."""

    switching: Axis[Literal["wormhole", "store-and-forward"]] = ["wormhole"]
    server: Axis[str] | None = None
    vcs: Axis[int] | None = None
    buffer: Axis[int] | None = None
    packet_flits: Axis[int] | None = None
    hop_delay: Axis[int] | None = None
    injection_delay: Axis[int] | None = None
    startup: Axis[int] | None = None
    ports: Axis[Word] | None = None
    broadcast_share: Axis[Annotated[Amount, Field(le=1)]] | None = None
    algorithm: Axis[str] | None = None
    self_traffic: Axis[bool] | None = None
    cycles: Axis[int] | None = None
    warmup: Axis[int] | None = None
    packets: Axis[int] | None = None
    saturation: bool = False


class LabSection(Section):
    """The keywords of `Lab` and of its traffic."""

    rate: Axis[Word] | None = None
    delay: Axis[Word] | None = None
    loss: Axis[Word] | None = None
    queue: Axis[int] | None = None
    links: Lines = ""
    datapath: Axis[Literal["auto", "kernel", "user"]] | None = None
    bfd: Axis[bool] | None = None
    seconds: Axis[Amount] | None = None
    size: Axis[int] | None = None
    steady: Axis[bool] | None = None
    tcp: Axis[bool] | None = None
    script: Lines = ""
    probe: bool = False
    saturation: bool = False


class ExperimentFile(Section):
    """The whole file; docs/experiments.md explains each key."""

    version: Literal[1] = 1
    title: str = ""
    description: str = ""
    networks: Axis[str]
    routers: Axis[str] = [DEFAULT_ROUTER]
    deadlock_free: Axis[bool] = [False]
    patterns: Axis[str] = ["uniform"]
    loads: Axis[Amount] | None = None
    faults: Axis[FaultSet] = [FaultSet()]
    seeds: Axis[Annotated[int, Field(ge=0, lt=2**32)]] = [0]
    backends: Axis[Backend] | None = None
    files: Names = []
    simulator: Axis[SimulatorSection] | None = None
    lab: Axis[LabSection] | None = None

    def chosen_backends(self) -> list[Backend]:
        """Those that the file lists; else analysis, and each that has a table or needs none."""
        if self.backends:
            return self.backends
        simulated = self.simulator or (self.loads and not self.lab)
        wanted: dict[Backend, object] = {"analysis": True, "simulator": simulated, "lab": self.lab}
        return [name for name, chosen in wanted.items() if chosen]


_TABLES: dict[str, type[Section]] = {
    "faults": FaultSet,
    "simulator": SimulatorSection,
    "lab": LabSection,
}
_SYNONYMS = {"routing": "routers", "topology": "networks", "topologies": "networks"}
_WANTED = {
    "string_type": "give text in quotes",
    "int_type": "give a whole number",
    "float_type": "give a number",
    "bool_type": "give true or false",
    "model_type": "give a table of keys and values",
    "too_short": "give at least one value",
}


def read_file(path: Path) -> tuple[ExperimentFile, str]:
    """The file's content, checked for keys and types, and its text."""
    text = _read_text(path)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    version = data.get("version", FILE_VERSION)
    if isinstance(version, int) and version > FILE_VERSION:
        raise InputError(
            f"{path} has version {version} of the experiment format, and this Hoplab reads up to "
            f"{FILE_VERSION}: upgrade Hoplab"
        )
    try:
        return ExperimentFile.model_validate(data), text
    except ValidationError as error:
        raise refusal(path, [_explain(problem) for problem in error.errors()]) from None


def refusal(path: Path, problems: list[str]) -> InputError:
    """One error for all that is wrong with a file, a line for each problem."""
    lines = [f"{path}: {problem}" for problem in dict.fromkeys(problems)]
    if (more := len(lines) - MAX_LISTED_PROBLEMS) > 0:
        lines[MAX_LISTED_PROBLEMS:] = [f"and {more} more"]
    return InputError("\n".join(lines))


def in_file_terms(message: str) -> str:
    """A command's message, with its flags spelled as the file's keys."""
    return re.sub(r"(?<!\S)--([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_"), message)


def _read_text(path: Path) -> str:
    try:
        return read_bytes(path, "experiment file").decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not text in UTF-8, which TOML must be") from None


def _explain(problem: Mapping[str, Any]) -> str:
    keys = [part for part in problem["loc"] if isinstance(part, str)]
    where, kind, value = ".".join(keys), problem["type"], problem["input"]
    if kind == "extra_forbidden":
        return _unknown_key(keys)
    if kind == "missing":
        return f"'{where}' is missing: add a line such as networks = [\"mh:3,8\"]"
    if kind == "literal_error" and isinstance(value, str) and where != "version":
        choices = re.findall(r"'([^']+)'", problem["ctx"]["expected"])
        return f"{where}: {unknown('value', value, choices)}"
    mend = _WANTED.get(kind, problem["msg"].replace("Input", "it"))
    if where == "faults":
        mend = 'give tables, as in [{}, { links = ["0-1"] }, { nodes = ["random:2"] }]'
    return f"{where}: {value!r:.60} is wrong: {mend}"


def _unknown_key(keys: list[str]) -> str:
    *inside, key = keys
    if not inside:
        homes = [name for name in ("simulator", "lab") if key in _TABLES[name].model_fields]
        if homes:
            return f"the key '{key}' belongs under [{'] or ['.join(homes)}]: move it there"
        if key in _SYNONYMS:
            return f"unknown key '{key}': did you mean '{_SYNONYMS[key]}'?"
        return str(unknown("key", key, ExperimentFile.model_fields))
    if key in ExperimentFile.model_fields:
        return f"{inside[0]}: the key '{key}' belongs at the top: move it above the first table"
    return f"{inside[0]}: {unknown('key', key, _TABLES[inside[0]].model_fields)}"
