"""Taking turns on a machine: a lab waits for every other point there, and they wait for it.

This holds across workers, sweeps and schedulers, since it uses file locks.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def machine_turn(*, alone: bool) -> Iterator[None]:
    """Wait until this user's sweeps run no lab here; if `alone`, until they run nothing."""
    if sys.platform != "linux":  # there are no labs to wait for
        yield
        return
    import fcntl

    from hoplab.emu.supervisor.runtime import runtime_folder

    folder = runtime_folder()
    with (folder / "sweep.turn").open("a") as turn:
        # Whoever waits holds the gate, so that a stream of short points cannot starve a lab.
        with (folder / "sweep.gate").open("a") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(turn, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield
