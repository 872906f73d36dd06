"""The timing model: messages are fluid flows, which share channels with max-min fairness.

A message begins to flow a start-up after its batch starts. It has left its source when all its
bytes have flowed, and each copy arrives after the delays of the channels up to its receiver.
"""

import numpy as np

from hoplab.topo.workload.channels import Channels, hop_channels, stops_of
from hoplab.topo.workload.flows import run_flows
from hoplab.topo.workload.messages import Floats, Timeline, Workload
from hoplab.topo.workload.ragged import Ragged


def run_model(workload: Workload, channels: Channels, startup_us: float = 0) -> Timeline:
    """The times in microseconds, for sizes in bytes."""
    paths, receivers, count = workload.paths, workload.receivers, len(workload.size)
    hop, at = hop_channels(channels.topology, paths)
    up, down = channels.up.start + workload.source, channels.down.start + receivers.items

    along = np.zeros(len(paths.items))
    along[paths.first[:-1]], along[at + 1] = channels.delay[up], channels.delay[hop]
    stops = stops_of(channels.topology, paths, receivers)
    latency = _summed(along, paths)[stops] + channels.delay[down]

    crossed = np.concatenate([up, hop, down]).astype(np.int32)
    message = np.concatenate([np.arange(count, dtype=np.int32), paths.row_of[at], receivers.row_of])
    limit = np.full(count, np.inf)
    np.minimum.at(limit, message, channels.rate[crossed])
    shared = channels.shared[crossed]
    uses = Ragged.grouped(crossed[shared], message[shared], count)
    return run_flows(workload, limit, uses, channels.rate, latency, startup_us)


def _summed(values: Floats, rows: Ragged) -> Floats:
    """The running sums within each row. One sum over all the rows would lose digits."""
    at, end = rows.first[:-1] + 1, rows.first[1:]
    while (unfinished := at < end).any():
        at, end = at[unfinished], end[unfinished]
        values[at] += values[at - 1]
        at = at + 1
    return values
