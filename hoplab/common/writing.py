"""Writing users' files: whole or not at all, with the old file's owner, or else the caller's."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hoplab.common.errors import DISK_FULL, HoplabError, InputError, MachineError


def give_to_caller(path: Path) -> None:
    """Under sudo, make the user who called sudo the owner of `path`, which we created."""
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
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
                raise _refusal(f"cannot make the folder {folder}", error) from None
            give_to_caller(folder)


@contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write, with the target's suffix, that replaces the target if all goes well."""
    path = Path(target)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder; give a file's name")
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        yield path
        return
    path = path.resolve() if path.is_symlink() else path  # nor a link, but the file behind it
    make_folder(path.parent)
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise _refusal(f"cannot write {path}", error) from None
    try:
        yield draft
        if path.exists():
            _inherit(draft, path.stat())
        else:
            give_to_caller(draft)
        draft.replace(path)
    except OSError as error:
        if error.errno in DISK_FULL:
            raise _refusal(f"cannot write {path}", error) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _refusal(what: str, error: OSError) -> HoplabError:
    kind = MachineError if error.errno in DISK_FULL else InputError
    return kind(f"{what}: {error.strerror}")


def _inherit(draft: Path, old: os.stat_result) -> None:
    """Give the draft the owner and mode of the file that it replaces."""
    with suppress(PermissionError):  # only root may give a file away
        os.chown(draft, old.st_uid, old.st_gid)
    with suppress(PermissionError):  # a file system without modes
        draft.chmod(old.st_mode & 0o777)


def write_lines(target: str | os.PathLike[str], lines: Iterable[str]) -> None:
    """Write a text file in UTF-8, whole or not at all."""
    with replacing(target) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
