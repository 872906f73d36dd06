"""Reading users' text files, however an editor or a spreadsheet saved them."""

import gzip
import logging
import os
import re
import zlib
from math import inf

from hoplab.common.errors import InputError, warn

MAX_FILE_BYTES = 64_000_000

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS = [*_UNICODE, "cp1252", "latin_1"]

log = logging.getLogger(__name__)


def file_error(path: str | os.PathLike[str], problem: str, line: int | None = None) -> InputError:
    """The error for a problem in a file, and on a line of it if one is given."""
    return InputError(f"{path}{'' if line is None else f', line {line}'}: {problem}")


def read_bytes(path: str | os.PathLike[str], kind: str) -> bytes:
    """A user's file, unpacked if it is gzipped. `kind` names it in errors: `traffic file`."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            data = stream.read(MAX_FILE_BYTES + 1) if size <= MAX_FILE_BYTES else b""
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the {kind} {path}: {cause}") from None
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 10**6} MB")
    log.info("read the %s %s: %d bytes", kind, path, len(data))
    return data


def read_text(path: str | os.PathLike[str], kind: str) -> str:
    """A user's text file, with a line feed between its lines."""
    from charset_normalizer import from_bytes

    data = read_bytes(path, kind)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a spreadsheet or an archive: save it as CSV, or unpack it")
    # The library ranks readings as prose, and so takes graph6 for Chinese in UTF-16. Our files
    # are mostly digits and punctuation.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    best = max(readings, key=lambda reading: _plainness(str(reading), reading.encoding))
    if re.search(r"[\x00-\x08]", str(best)):
        raise InputError(f"{path} is not a text file: save the {kind} as plain text")
    if best.encoding not in _UNICODE:
        warn(f"{path} is not in UTF-8 and was read as Windows-1252: check its names")
    return str(best).replace("\ufeff", "").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _plainness(text: str, encoding: str) -> tuple[float, int]:
    plain = len(text.encode("ascii", "ignore")) - text.count("\0")
    return plain / max(len(text), 1), -_ENCODINGS.index(encoding)
