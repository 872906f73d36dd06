"""Sockets' buffers, made as large as this user may have them without changing the machine."""

import socket

RECEIVE_BUFFER = 4 << 20
SEND_BUFFER = (1 << 30) - 1  # the most that Linux takes; only the frames in queues use any of it

FRAME_CHARGE = 2304  # what a full frame in a queue takes of its sender's buffer
SPARE_FRAMES = 4  # for the ports whose queues are empty
STOCK_FRAMES = 212_992 // FRAME_CHARGE - SPARE_FRAMES  # what Linux's default buffer holds

_SO_SNDBUFFORCE, _SO_RCVBUFFORCE = 32, 33


def enlarge_receive_buffer(receiver: socket.socket) -> None:
    _enlarge(receiver, _SO_RCVBUFFORCE, socket.SO_RCVBUF, RECEIVE_BUFFER)


def enlarge_send_buffer(sender: socket.socket) -> None:
    _enlarge(sender, _SO_SNDBUFFORCE, socket.SO_SNDBUF, SEND_BUFFER)


def send_room() -> int:
    """How many full frames of a socket with an enlarged send buffer can wait in queues."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as trial:
        enlarge_send_buffer(trial)
        return trial.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) // FRAME_CHARGE - SPARE_FRAMES


def _enlarge(owner: socket.socket, forced: int, capped: int, size: int) -> None:
    """Only the machine's root may force a size. Others get twice the limit in net.core at most."""
    try:
        owner.setsockopt(socket.SOL_SOCKET, forced, size)
    except PermissionError:
        owner.setsockopt(socket.SOL_SOCKET, capped, size)
