"""The back end that runs a broadcast as real packets in a lab."""

from hoplab.api.venue import Venue
from hoplab.common.errors import InputError, warn
from hoplab.emu.workloads.broadcast import MAX_BYTES, broadcast
from hoplab.topo.broadcast.arrivals import Arrivals, Settings
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.topology import Topology


def run_emulated(
    topology: Topology, schedule: Schedule, settings: Settings, *, venue: Venue
) -> Arrivals:
    """A flit is a byte of UDP payload."""
    if settings.flits > MAX_BYTES:
        raise InputError(
            f"a lab broadcasts {MAX_BYTES:,} one-byte flits at most: give fewer, or --on model"
        )
    if (settings.startup_us, settings.flit_time_us) != (Settings.startup_us, Settings.flit_time_us):
        message = "a lab's times are measured: --startup and --flit-time change only the model's"
        warn(message)
    with venue.client() as client:
        return client.call(broadcast, schedule, settings.flits)
