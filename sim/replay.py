"""Replays a trace of messages."""

import logging
from collections.abc import Iterator

import numpy as np

from hoplab.sim.options import SimulateOptions
from hoplab.sim.results import MessageTimes, SizeClass
from hoplab.sim.workloads import simulate_workload
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.topo.topology import Ints
from hoplab.topo.workload.trace import read_trace

MAX_SIZES = 16  # with more different ones, sizes are grouped by powers of two

log = logging.getLogger(__name__)


def replay(
    options: SimulateOptions,
) -> tuple[tuple[MessageTimes, ...], tuple[SizeClass, ...], FlitLinks]:
    """Each message's times, their summary by size, and the links as they were simulated."""
    assert options.trace is not None
    workload, ids = read_trace(options.trace, options.topology, options.dead)
    log.info("replaying %d messages", len(ids))
    timeline, links = simulate_workload(options, workload, "in order")
    start, finish = (times.astype(np.int64) for times in timeline)
    messages = tuple(map(MessageTimes, ids, start.tolist(), finish.tolist()))
    return messages, tuple(_by_size(workload.size, finish - start)), links


def _by_size(size: Ints, cycles: Ints) -> Iterator[SizeClass]:
    group = size if len(np.unique(size)) <= MAX_SIZES else np.frexp(size - 1)[1]
    for own in (group == each for each in np.unique(group)):
        percentiles = np.percentile(cycles[own], [50, 90, 99, 100]).round(2).tolist()
        yield SizeClass(int(size[own].min()), int(size[own].max()), int(own.sum()), *percentiles)
