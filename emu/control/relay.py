"""The process that joins each switch's Unix socket to a user's controller, and counts messages.

It reads little more than headers, which all versions of OpenFlow share. It changes two bits, so
that a dead link is dead in every message and stays so.
"""

import asyncio
import os
import select
import socket
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

from hoplab.emu.control.channel import Channel
from hoplab.emu.linux.sandbox import machine_socket

DIAL_SECONDS = 5
MAX_REFUSALS = 64  # different ones

_HEADER = struct.Struct("!BBH4x")  # version, type, length
_ERROR, _FEATURES_REPLY, _PACKET_IN, _FLOW_MOD = 1, 6, 10, 14
_GROUP_MOD, _METER_MOD = 15, 29  # since 1.1
_HELLO_FAILED, _EXPERIMENTER = 0, 0xFFFF  # kinds of error
_VERSIONS = {1: "1_0", 3: "1_2", 4: "1_3", 5: "1_4", 6: "1_5"}
_PORT_STATUS, _PORT_MOD_1_0, _PORT_MOD = 12, 15, 16
_PORT_DOWN, _LINK_DOWN, _LIVE = 1, 1, 4
_STATE = 47  # the last byte of the state in a port-status, since 1.1


class Relay:
    """Serves all switches, which `names` has by datapath id. It prints to the apps' log."""

    def __init__(
        self, address: tuple[str, int], names: dict[int, str], outside: socket.socket | None
    ) -> None:
        self.channel = Channel()
        self._shut: set[tuple[int, bytes]] = set()  # the ports that the controller took down
        self._address, self._names, self._outside = address, names, outside

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Carry one switch's messages until either end closes."""
        poll = select.poll()
        poll.register(writer.get_extra_info("socket"), select.POLLHUP)
        try:
            if not poll.poll(0):  # or the switch has given this call up, and made another
                await self._join(reader, writer, *await self._dial())
        except OSError as error:
            self.channel.problem = os.strerror(error.errno) if error.errno else "it does not answer"
        finally:
            writer.close()

    async def _dial(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        family = socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET
        own = machine_socket(self._outside, family) if self._outside else socket.socket(family)
        own.setblocking(False)
        own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            async with asyncio.timeout(DIAL_SECONDS):
                await asyncio.get_running_loop().sock_connect(own, self._address)
        except OSError:
            own.close()
            raise
        self.channel.problem = "it accepts the connection, but does not finish OpenFlow's handshake"
        return await asyncio.open_connection(sock=own)

    async def _join(
        self,
        from_switch: asyncio.StreamReader,
        to_switch: asyncio.StreamWriter,
        from_controller: asyncio.StreamReader,
        to_controller: asyncio.StreamWriter,
    ) -> None:
        channel, datapath_id = self.channel, 0

        def note_switch(version: int, kind: int, body: memoryview) -> None:
            nonlocal datapath_id
            if kind == _PACKET_IN:
                channel.packet_ins += 1
            elif kind == _FEATURES_REPLY:
                channel.connected.add(datapath_id := int.from_bytes(body[:8]))
            elif kind == _PORT_STATUS and version > 1 and not body[_STATE] & _LIVE:
                # Open vSwitch first reports a dying port as neither, which stplib takes for up.
                body[_STATE] |= _LINK_DOWN
            elif kind == _ERROR:
                self._note_refusal(datapath_id, _refusal(version, bytes(body)))

        def note_controller(version: int, kind: int, body: memoryview) -> None:
            if kind == _FLOW_MOD or (version > 1 and kind in (_GROUP_MOD, _METER_MOD)):
                channel.rule_changes += 1
                channel.changed_at = time.monotonic()
            elif kind == (_PORT_MOD if version > 1 else _PORT_MOD_1_0):
                self._keep_faults(datapath_id, version, body)

        await asyncio.gather(
            _carry(from_switch, to_controller, note_switch),
            _carry(from_controller, to_switch, note_controller),
        )
        channel.connected.discard(datapath_id)

    def _keep_faults(self, datapath_id: int, version: int, body: memoryview) -> None:
        """Let a port-mod bring up only a port that one took down. stplib's would end any fault."""
        number, config, mask = (body[:4], 19, 23) if version > 1 else (body[:2], 11, 15)
        port = datapath_id, bytes(number)
        if len(body) <= mask or not body[mask] & _PORT_DOWN:
            return
        if body[config] & _PORT_DOWN:
            self._shut.add(port)
        elif port in self._shut:
            self._shut.remove(port)
        else:
            body[mask] &= ~_PORT_DOWN

    def _note_refusal(self, datapath_id: int, text: str) -> None:
        print(f"hoplab: switch {self._names.get(datapath_id, 'that is connecting')} {text}")
        refusals, text = self.channel.refusals, f"a switch {text}"
        if text in refusals or len(refusals) < MAX_REFUSALS:
            refusals[text] = refusals.get(text, 0) + 1


async def _carry(
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    note: Callable[[int, int, memoryview], None],
) -> None:
    rest = bytearray()
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            rest, start = rest + data, 0
            while len(rest) - start >= _HEADER.size:
                version, kind, length = _HEADER.unpack_from(rest, start)
                if (end := start + max(length, _HEADER.size)) > len(rest):
                    break
                note(version, kind, memoryview(rest)[start + _HEADER.size : end])
                start = end
            writer.write(rest[:start])
            rest = rest[start:]
            await writer.drain()
    writer.close()


def _refusal(version: int, body: bytes) -> str:
    """An error message in the specification's words. It quotes the message that was refused."""
    kind, code = struct.unpack_from("!HH", body)
    if kind == _HELLO_FAILED or version not in _VERSIONS:
        return "shares no version of OpenFlow with the controller"
    ofp = import_module(f"os_ken.ofproto.ofproto_v{_VERSIONS[version]}")
    quoted = body[12 if kind == _EXPERIMENTER else 4 :]  # that one has its author's id first
    what = ofp.ofp_msg_type_to_str(quoted[1]) if len(quoted) > 1 else "a message"
    return f"refused {what}: {ofp.ofp_error_code_to_str(kind, code)}"


async def _run(listener: socket.socket, lab: Connection, outside: socket.socket | None) -> None:
    address, names = lab.recv()
    relay = Relay(address, names, outside)

    def answer() -> None:
        lab.recv()
        lab.send(relay.channel)

    asyncio.get_running_loop().add_reader(lab.fileno(), answer)
    server = await asyncio.start_unix_server(relay.serve, sock=listener, backlog=4096)
    await server.serve_forever()


def main() -> None:
    """Arguments: the descriptors of the lab's channel, the listener and, if needed, the outside.

    The lab sends the controller's address and the switches' names, and then asks for `Channel`s.
    """
    lab, *sockets = map(int, sys.argv[1:])
    listener, *outside = (socket.socket(fileno=descriptor) for descriptor in sockets)
    asyncio.run(_run(listener, Connection(lab), outside[0] if outside else None))
