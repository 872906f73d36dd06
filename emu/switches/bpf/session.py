"""One OpenFlow connection to a switch: bytes in, bytes out."""

import struct
from dataclasses import dataclass, field

from hoplab.emu.switches.bpf import protocol, statistics
from hoplab.emu.switches.bpf.links import Port
from hoplab.emu.switches.bpf.parsing import FlowMod, GroupMod, flow_mod, group_mod
from hoplab.emu.switches.bpf.protocol import HEADER, ONF, VERSION, Error, Kind, Refusal, message
from hoplab.emu.switches.bpf.switch import Switch, describe

_BUNDLE = struct.Struct("!IIIHH")  # experimenter, its message, bundle id, command, flags
_BUNDLE_CONTROL, _BUNDLE_ADD = 2300, 2301
_OPEN, _CLOSE, _COMMIT, _DISCARD = 0, 2, 4, 6  # each reply has the next number
_VERSIONS = 1  # the element of a greeting that has a bit for each
_HAS_STATISTICS = 0b1111  # of flows, tables, ports and groups
_PORT_DELETED, _PORT_MODIFIED = 1, 2
_FRAGMENT_MODE = 3


@dataclass
class _Bundle:
    """One that is `spoilt` by a refused message cannot be committed."""

    changes: list[FlowMod | GroupMod] = field(default_factory=list)
    closed: bool = False
    spoilt: bool = False


class Session:
    """Takes what the peer sends, and adds the answers to `output`. It may be `over` afterwards.

    A controller `hears_ports` from the start; another client once it has sent a configuration.
    """

    def __init__(self, switch: Switch, hears_ports: bool) -> None:
        self.switch = switch
        self.output = bytearray(
            message(Kind.HELLO, 0, struct.pack("!HHI", _VERSIONS, 8, 1 << VERSION))
        )
        self.over = False
        self._hears_ports = hears_ports
        self._greeted = False
        self._input = b""
        self._bundles: dict[int, _Bundle] = {}

    def receive(self, data: bytes) -> None:
        data, start = self._input + data, 0
        while len(data) - start >= HEADER.size and not self.over:
            version, kind, length, xid = HEADER.unpack_from(data, start)
            if length < HEADER.size:  # the next message cannot be found
                self._refuse(Refusal(Error.BAD_LENGTH), data[start : start + HEADER.size])
                self.over = True
            elif start + length > len(data):
                break
            else:
                try:
                    self._handle(version, kind, xid, data[start + HEADER.size : start + length])
                except Refusal as refusal:
                    self._refuse(refusal, data[start : start + length])
                except struct.error:
                    self._refuse(Refusal(Error.BAD_LENGTH), data[start : start + length])
                start += length
        self._input = data[start:]

    def report_port(self, number: int, before: Port | None, now: Port | None) -> None:
        if self._greeted and self._hears_ports and (port := now or before):
            reason = struct.pack("B7x", _PORT_MODIFIED if now else _PORT_DELETED)
            self.output += message(Kind.PORT_STATUS, 0, reason + describe(number, port))

    def _refuse(self, refusal: Refusal, request: bytes) -> None:
        self.switch.note(f"refused a message of type {request[1]}: {refusal}")
        self.output += refusal.reply(request)

    def _handle(self, version: int, kind: int, xid: int, body: bytes) -> None:
        if not self._greeted:
            self.over = True  # unless the greeting is good
            self._greet(version, kind, body)
            self._greeted, self.over = True, False
            return
        if version != VERSION:
            raise Refusal(Error.BAD_VERSION)
        match kind:
            case Kind.EXPERIMENTER:
                self._bundle_message(xid, body)
            case Kind.FLOW_MOD | Kind.GROUP_MOD:
                self.switch.commit([_change(kind, body)])
            case Kind.MULTIPART:
                self.output += b"".join(statistics.replies(self.switch, xid, body))
            case Kind.ECHO:
                self.output += message(Kind.ECHO_REPLY, xid, body)
            case Kind.BARRIER:
                self.output += message(kind + 1, xid)
            case Kind.FEATURES:
                features = self.switch.setup.datapath_id, protocol.TABLES, _HAS_STATISTICS
                self.output += message(kind + 1, xid, struct.pack("!Q4xB3xI4x", *features))
            case Kind.GET_CONFIG:
                self.output += message(kind + 1, xid, bytes(4))
            case Kind.SET_CONFIG:
                if struct.unpack("!H2x", body)[0] & _FRAGMENT_MODE:
                    raise Refusal(Error.UNSUPPORTED_FRAGMENT_MODE)
                self._hears_ports = True
            case Kind.SET_ASYNC:
                self._hears_ports = bool(struct.unpack("!8xI12x", body)[0])
            case Kind.HELLO | Kind.ERROR | Kind.ECHO_REPLY:
                pass
            case _:
                raise Refusal(Error.UNSUPPORTED_MESSAGE)

    def _greet(self, version: int, kind: int, body: bytes) -> None:
        if kind != Kind.HELLO or version < VERSION:
            raise Refusal(Error.OTHER_VERSION)
        offered = dict(protocol.parts(body)).get(_VERSIONS)
        if offered and not int.from_bytes(offered[:4]) >> VERSION & 1:
            raise Refusal(Error.OTHER_VERSION)

    def _bundle_message(self, xid: int, body: bytes) -> None:
        if struct.unpack_from("!II", body) not in ((ONF, _BUNDLE_ADD), (ONF, _BUNDLE_CONTROL)):
            raise Refusal(Error.UNSUPPORTED_EXTENSION)
        _, kind, number, command, flags = _BUNDLE.unpack_from(body)
        if kind == _BUNDLE_ADD:
            self._add(self._bundles.get(number) or self._open(number), body)
            return
        if command == _OPEN:
            self._open(number)
        elif command not in (_CLOSE, _COMMIT, _DISCARD):
            raise Refusal(Error.BAD_BUNDLE_COMMAND)
        elif number not in self._bundles:
            raise Refusal(Error.NO_SUCH_BUNDLE)
        elif command == _CLOSE:
            self._bundles[number].closed = True
        elif command == _DISCARD:
            del self._bundles[number]
        elif (bundle := self._bundles.pop(number)).spoilt:
            raise Refusal(Error.BUNDLE_FAILED)
        else:
            self.switch.commit(bundle.changes)
        reply = _BUNDLE.pack(ONF, _BUNDLE_CONTROL, number, command + 1, flags)
        self.output += message(Kind.EXPERIMENTER, xid, reply)

    def _open(self, number: int) -> _Bundle:
        if number in self._bundles:
            raise Refusal(Error.BUNDLE_EXISTS)
        return self._bundles.setdefault(number, _Bundle())

    def _add(self, bundle: _Bundle, body: bytes) -> None:
        spoilt, bundle.spoilt = bundle.spoilt, True  # unless this message is good
        _, kind, length, _ = HEADER.unpack_from(body, _BUNDLE.size)
        if bundle.closed:
            raise Refusal(Error.BUNDLE_CLOSED)
        if _BUNDLE.size + length > len(body):
            raise Refusal(Error.BAD_LENGTH)
        bundle.changes.append(
            _change(kind, body[_BUNDLE.size + HEADER.size : _BUNDLE.size + length])
        )
        bundle.spoilt = spoilt


def _change(kind: int, body: bytes) -> FlowMod | GroupMod:
    if kind == Kind.FLOW_MOD:
        return flow_mod(body)
    if kind == Kind.GROUP_MOD:
        return group_mod(body)
    raise Refusal(Error.NOT_FOR_A_BUNDLE)
