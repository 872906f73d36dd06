"""The numbers and the framing of OpenFlow 1.3, as far as the agent speaks it.

os-ken has these too, but takes half a second to load, and parses ten thousand messages a second.
"""

import struct
from collections.abc import Iterator
from enum import Enum, IntEnum

VERSION = 4
HEADER = struct.Struct("!BBHI")  # version, kind, length, transaction id
MAX_MESSAGE = 0xFFFF

TABLES = 32
ALL_TABLES = 0xFF
ANY = 0xFFFFFFFF  # as a port, a group or a buffer
MAX_PORT = 0xFF00
IN_PORT, FLOOD, ALL_PORTS = 0xFFFFFFF8, 0xFFFFFFFB, 0xFFFFFFFC
MAX_GROUP, ALL_GROUPS = 0xFFFFFF00, 0xFFFFFFFC
ONF = 0x4F4E4600  # the experimenter whose extension has bundles

_PART = struct.Struct("!HH")  # kind, length


class Kind(IntEnum):
    HELLO = 0
    ERROR = 1
    ECHO = 2
    ECHO_REPLY = 3
    EXPERIMENTER = 4
    FEATURES = 5
    GET_CONFIG = 7
    SET_CONFIG = 9
    PORT_STATUS = 12
    FLOW_MOD = 14
    GROUP_MOD = 15
    MULTIPART = 18
    MULTIPART_REPLY = 19
    BARRIER = 20
    SET_ASYNC = 28


class Error(Enum):
    """An error's type and code. Those of type 0xFFFF are ONF's."""

    OTHER_VERSION = 0, 0
    BAD_VERSION = 1, 0
    UNSUPPORTED_MESSAGE = 1, 1
    UNSUPPORTED_STATISTICS = 1, 2
    UNSUPPORTED_EXTENSION = 1, 3
    BAD_LENGTH = 1, 6
    NO_SUCH_BUFFER = 1, 8
    NO_SUCH_PORT = 1, 11
    UNSUPPORTED_ACTION = 2, 0
    UNSUPPORTED_PORT = 2, 4
    BAD_ARGUMENT = 2, 5
    NO_SUCH_GROUP = 2, 9
    FIELD_CANNOT_BE_SET = 2, 13
    BAD_VALUE_TO_SET = 2, 15
    UNSUPPORTED_INSTRUCTION = 3, 1
    BAD_NEXT_TABLE = 3, 2
    UNSUPPORTED_MATCH = 4, 0
    UNSUPPORTED_FIELD = 4, 6
    BAD_VALUE = 4, 7
    BAD_PREREQUISITE = 4, 9
    REPEATED_FIELD = 4, 10
    TABLE_FULL = 5, 1
    NO_SUCH_TABLE = 5, 2
    OVERLAP = 5, 3
    UNSUPPORTED_TIMEOUT = 5, 5
    BAD_FLOW_COMMAND = 5, 6
    UNSUPPORTED_FLAG = 5, 7
    GROUP_EXISTS = 6, 0
    INVALID_GROUP = 6, 1
    CHAIN_TOO_LONG = 6, 5
    UNSUPPORTED_WATCH = 6, 6
    GROUP_LOOP = 6, 7
    UNKNOWN_GROUP = 6, 8
    BAD_GROUP_TYPE = 6, 10
    BAD_GROUP_COMMAND = 6, 11
    UNSUPPORTED_FRAGMENT_MODE = 10, 0
    NO_SUCH_BUNDLE = 0xFFFF, 2302
    BUNDLE_EXISTS = 0xFFFF, 2303
    BUNDLE_CLOSED = 0xFFFF, 2304
    BAD_BUNDLE_COMMAND = 0xFFFF, 2306
    NOT_FOR_A_BUNDLE = 0xFFFF, 2310
    BUNDLE_FAILED = 0xFFFF, 2313


class Refusal(Exception):
    """A request that the switch answers with an error."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.name.lower().replace("_", " "))
        self.error = error

    def reply(self, request: bytes) -> bytes:
        """The error message, which quotes the request."""
        kind, code = self.error.value
        head = struct.pack("!HH", kind, code) + (ONF.to_bytes(4) if kind == 0xFFFF else b"")
        quoted = request[: MAX_MESSAGE - HEADER.size - len(head)]
        return message(Kind.ERROR, HEADER.unpack_from(request)[3], head + quoted)


def message(kind: int, xid: int, body: bytes = b"") -> bytes:
    return HEADER.pack(VERSION, kind, HEADER.size + len(body), xid) + body


def parts(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The kind and the body of each action, instruction or element of a greeting."""
    start = 0
    while start < len(data):
        kind, length = _PART.unpack_from(data, start)
        if not _PART.size <= length <= len(data) - start:
            raise Refusal(Error.BAD_LENGTH)
        yield kind, data[start + _PART.size : start + length]
        start += padded(length)


def padded(length: int) -> int:
    return (length + 7) & ~7
