"""A lab's processes send their log records to one Unix socket, which the supervisor reads."""

import logging
import pickle
import socket
from logging.handlers import DatagramHandler

from hoplab.common.logs import LOGGER

_LENGTH_BYTES = 4  # before each record


def open_log(path: str) -> socket.socket:
    """The socket at `path`, which keeps the first records until `read_log` runs."""
    receiver = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    receiver.bind(path)
    return receiver


def log_to(path: str) -> None:
    """Send all that this process logs to the socket at `path`."""
    LOGGER.addHandler(DatagramHandler(path, None))
    LOGGER.setLevel(logging.DEBUG)


def read_log(receiver: socket.socket) -> None:
    """Handle the other processes' records as this one's own, for ever."""
    while True:
        LOGGER.handle(logging.makeLogRecord(pickle.loads(receiver.recv(1 << 18)[_LENGTH_BYTES:])))
