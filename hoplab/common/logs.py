"""Hoplab logs to the standard logger `hoplab`, which is silent until a handler is added."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

LOGGER = logging.getLogger("hoplab")
FORMAT = logging.Formatter("%(asctime)s.%(msecs)03d %(name)s: %(message)s", "%H:%M:%S")


@contextmanager
def logging_to(handler: logging.Handler) -> Iterator[None]:
    """Within this block, `handler` gets all that Hoplab logs."""
    level = LOGGER.level
    handler.setFormatter(FORMAT)
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)
