"""Users' graph, matrix and Python files, as bytes that travel with a point to its worker."""

import ast
import hashlib
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hoplab.common.errors import HoplabError, InputError, collecting_warnings, warn
from hoplab.common.text import MAX_FILE_BYTES
from hoplab.topo.analysis.patterns import PATTERNS
from hoplab.topo.loading import BUILT_IN, factor_names
from hoplab.topo.routing import ROUTINGS

_KNOWN = {"network": BUILT_IN, "routing": ROUTINGS, "pattern": PATTERNS, "file": (), "setting": ()}
_PRODUCT = "product:"
_running_python = threading.RLock()  # the search path and the current folder are the process's


@dataclass(frozen=True)
class Attachment:
    """What a name in an experiment file refers to.

    `files` are keyed by their paths from the experiment's folder. `parts` spell the name, each
    with a flag that says whether it is such a path.
    """

    parts: tuple[tuple[str, bool], ...]
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @cached_property
    def digest(self) -> str:
        """Changes with the content of any file, and not with the experiment's place."""
        hashes = [(Path(p).name, hashlib.sha256(b).hexdigest()) for p, b in self.files.items()]
        return hashlib.sha256(repr(sorted(hashes)).encode()).hexdigest()

    def name_in(self, folder: Path) -> str:
        """The name for copies of the files, where `folder` stands for the experiment's."""
        return "".join(os.path.join(folder, text) if path else text for text, path in self.parts)


def attach(kind: str, name: str, folder: Path) -> Attachment:
    """Read what the `network`, `routing`, `pattern`, `file` or `setting` called `name` needs."""
    if kind == "network" and name.startswith(_PRODUCT):
        return _attach_factors(name, folder)
    if name.partition(":")[0] in _KNOWN[kind]:
        return Attachment(((name, False),))
    written = _file_part(name, folder)
    if written is None:
        stem = name.partition(":")[0]
        if kind in ("file", "setting") or "." in stem or "/" in stem:
            raise InputError(f"there is no file {_place(stem, folder)}")
        return Attachment(((name, False),))
    source = _place(written, folder)
    path = os.path.relpath(source, folder)
    files = {path: _read(source)}
    if source.suffix == ".py":
        real = source.resolve()
        for other in _needed_by(real) - {real}:
            beside = os.path.join(os.path.dirname(path), os.path.relpath(other, real.parent))
            files[os.path.normpath(beside)] = _read(other)
        for argument in re.split("[,=]", name.removeprefix(written))[1:]:
            if not os.path.isabs(argument) and os.path.isfile(folder / argument):
                files[os.path.normpath(argument)] = _read(folder / argument)
    return Attachment(((path, True), (name.removeprefix(written), False)), files)


@contextmanager
def unpacked(attachments: Iterable[Attachment]) -> Iterator[Path]:
    """A temporary folder that stands for the experiment's; Python files run in it.

    Messages leave without its name, and modules imported from it are forgotten afterwards, so that
    a worker never answers from a module that was edited since.
    """
    files = {path: data for each in attachments for path, data in each.files.items()}
    if not files:
        yield Path()
        return
    with ExitStack() as stack:
        root = os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory(prefix="hoplab-")))
        folder = Path(root, *["_"] * max(Path(path).parts.count("..") for path in files))
        folder.mkdir(parents=True, exist_ok=True)
        for path, data in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        if any(path.endswith(".py") for path in files):
            stack.enter_context(_running_python)
            stack.enter_context(chdir(folder))
            stack.callback(_forget_modules, root)
        prefix = f"{folder}{os.sep}"
        try:
            with collecting_warnings() as warnings:
                yield folder
        except HoplabError as error:
            raise type(error)(str(error).replace(prefix, "")) from None
        finally:
            for message in warnings:
                warn(message.replace(prefix, ""))


def _forget_modules(root: str) -> None:
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        places = [getattr(module, "__dict__", {}).get("__file__")]
        if name in sys.modules and spec and spec.origin is None:  # a folder without __init__.py
            places += getattr(spec.submodule_search_locations, "_path", ())
        if any(str(place).startswith(root + os.sep) for place in places):
            del sys.modules[name]


def _place(written: str, folder: Path) -> Path:
    return folder / os.path.expanduser(written)


def _file_part(name: str, folder: Path) -> str | None:
    """The name, or the most of it before its options, function or arguments, that is a file."""
    ends = [len(name), *(mark.start() for mark in reversed([*re.finditer("[:,]", name)]))]
    return next((name[:end] for end in ends if os.path.isfile(_place(name[:end], folder))), None)


def _attach_factors(name: str, folder: Path) -> Attachment:
    texts = factor_names(name.removeprefix(_PRODUCT), folder)
    parts, files = [(_PRODUCT, False)], dict[str, bytes]()
    for factor in (attach("network", text, folder) for text in texts):
        parts += [*factor.parts, ("+", False)]
        files |= factor.files
    return Attachment(tuple(parts[:-1]), files)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _needed_by(script: Path) -> set[Path]:
    """The modules beside a script that it imports, and the data files that they name."""
    found, waiting = {script}, [script]
    while waiting:
        new = set(_mentioned(waiting.pop(), script.parent)) - found
        found |= new
        waiting += [path for path in new if path.suffix == ".py"]
    return found


def _mentioned(source: Path, folder: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(_read(source))
    except (SyntaxError, ValueError, RecursionError):
        return  # running the file reports it, with the line
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name, folder)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from _module_files(node.module, folder)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            named = os.path.normpath(folder / node.value)
            if not os.path.isabs(node.value) and os.path.isfile(named):
                yield Path(named)


def _module_files(module: str, folder: Path) -> Iterator[Path]:
    top = module.partition(".")[0]
    if top == "hoplab":
        return
    if (folder / f"{top}.py").is_file():
        yield folder / f"{top}.py"
    yield from (folder / top).rglob("*.py")
