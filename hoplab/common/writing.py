"""Writing users' files: whole or not at all, with the old file's owner, or else the caller's."""

import os
import platform
import secrets
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from hoplab.common.errors import DISK_FULL, HoplabError, InputError, MachineError


def give_to_caller(path: Path) -> None:
    """Under sudo, make the user who called sudo the owner of `path`, which we created."""
    if "SUDO_UID" in os.environ and os.geteuid() == 0:
        user, group = int(os.environ["SUDO_UID"]), int(os.environ.get("SUDO_GID", -1))
        try:
            os.chown(path, user, group, follow_symlinks=False)
        except PermissionError:
            return  # a file system without owners, such as FAT or a shared folder


def make_folder(path: Path) -> None:
    """Create a folder and its missing parents."""
    for folder in reversed([path, *path.parents]):
        if not folder.is_dir():
            try:
                folder.mkdir(exist_ok=True)
            except OSError as error:
                raise refusal(f"cannot make the folder {folder}", error) from None
            give_to_caller(folder)


def require_writable(target: str | os.PathLike[str]) -> None:
    """Refuse a file that could not be written, before the time to fill it is spent."""
    if path := _replaceable(target):
        _new_draft(path).unlink()


@contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write, with the target's suffix, that replaces the target if all goes well."""
    path = _replaceable(target)
    if path is None:
        yield Path(target)
        return
    draft = _new_draft(path)
    try:
        yield draft
        if path.exists():
            _inherit(draft, path.stat())
        else:
            give_to_caller(draft)
        draft.replace(path)
    except OSError as error:
        if error.errno in DISK_FULL:
            raise refusal(f"cannot write {path}", error) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def keeping(result: object) -> Iterator[None]:
    """If the block cannot write its files, the error carries the `result` that they were of."""
    try:
        try:
            yield
        except OSError as error:  # as in the temporary folder
            raise refusal(f"cannot write {error.filename or 'a file'}", error) from None
    except HoplabError as error:
        error.result = result
        raise


def refusal(what: str, error: OSError) -> HoplabError:
    """The error for a failed write: the machine's if its disk is full, and else the user's."""
    kind = MachineError if error.errno in DISK_FULL else InputError
    return kind(f"{what}: {error.strerror}")


def _replaceable(target: str | os.PathLike[str]) -> Path | None:
    """The file behind any link; None for a device or a pipe, which must not be replaced."""
    path = Path(target)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder; give a file's name")
    if path.exists() and not path.is_file():
        return None
    return path.resolve() if path.is_symlink() else path


def _new_draft(path: Path) -> Path:
    """An empty hidden file beside `path`.

    Its name tells which process writes it. A lock would too, but on shared folders that use SMB
    it would shut out whoever opens the draft by its name.
    """
    make_folder(path.parent)
    _remove_dead_drafts(path.parent.absolute())
    draft = path.with_name(f"{_draft_prefix()}{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")
    try:
        draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise refusal(f"cannot write {path}", error) from None
    return draft


def _draft_prefix() -> str:
    """It differs wherever process ids do: between machines, containers and labs."""
    place = platform.node()
    with suppress(OSError):
        place += os.readlink("/proc/self/ns/pid")
    return f".hoplab-{zlib.crc32(os.fsencode(place)):08x}-"


@cache
def _remove_dead_drafts(folder: Path) -> None:
    """Remove what killed runs were writing. Once is enough, and a sweep's folder is large."""
    prefix = _draft_prefix()
    for draft in folder.glob(f"{prefix}*"):
        from psutil import pid_exists

        with suppress(OSError, ValueError, OverflowError):  # another user's file, or no draft
            if not pid_exists(int(draft.name.removeprefix(prefix).partition("-")[0])):
                draft.unlink()


def _inherit(draft: Path, old: os.stat_result) -> None:
    """Give the draft the owner and mode of the file that it replaces."""
    if sys.platform != "win32":
        with suppress(OSError):  # only root may give a file away, and only to a user it knows
            os.chown(draft, old.st_uid, old.st_gid)
    with suppress(PermissionError):  # a file system without modes
        draft.chmod(old.st_mode & 0o777)


def write_lines(target: str | os.PathLike[str], lines: Iterable[str]) -> None:
    """Write a text file in UTF-8, whole or not at all."""
    with replacing(target) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
