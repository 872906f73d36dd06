"""Where packets were lost, and whether the machine rather than the network set the figures."""

from collections.abc import Iterator

import numpy as np

from hoplab.common.errors import spell
from hoplab.emu.linux.meter import SATURATED
from hoplab.emu.traffic.results import Drops
from hoplab.emu.traffic.run import TrafficRun

LATE_NS = 5_000_000
LATE_SHARE = 0.01  # of the packets, that may be late without spoiling the percentiles
MIN_UTILISATION = 0.5  # of the busiest link, when hosts send as fast as they can


def explain_drops(run: TrafficRun, lost: int, at_events: int) -> Drops:
    """What no counter explains is the machine's, unless queues were full or faults changed.

    A queue's own counter is no use but as a sign: a userspace switch that is refused one packet
    discards the rest of its batch unoffered.
    """
    counts = run.link_counts
    machine = min(lost, run.buffer_drops + counts.overflowed)
    links = min(lost - machine, counts.random_losses)
    faults = min(lost - machine - links, at_events)
    rest = lost - machine - links - faults
    if counts.queue_drops:
        return Drops(rest, links, faults, machine)
    if not run.lab.spec.plan:
        return Drops(0, links, faults, machine, rest)
    if run.faults_changed:
        return Drops(0, links, faults + rest, machine)
    return Drops(0, links, faults, machine + rest)


def validity_warnings(run: TrafficRun, drops: Drops, utilisation: float) -> Iterator[str]:
    """The reasons not to trust a run. `utilisation` is that of the busiest link with a rate."""
    options, used, counts = run.options, run.resources, run.link_counts
    if used.machine_cpu_percent >= 100 * SATURATED:
        yield (
            f"the CPU was saturated: {used.machine_cpu_percent:.0f}% of {used.cores} cores, "
            f"{used.lab_cpu_percent:.0f}% by the lab"
        )
    if options.tcp or not options.is_exchange:
        yield from _sender_warnings(run, whole=not options.tcp)
    if drops.machine:
        yield f"{drops.machine:,} packets were dropped outside the configured queues"
    if (relay := run.lab.wiring.shaper.relay) and relay.worker and relay.worker.failure:
        yield f"the relay that delays the links {relay.worker.failure}"
    if counts.late > LATE_SHARE * counts.relayed:
        share = counts.late / counts.relayed
        yield f"the relay that delays the links was late with {share:.0%} of the frames"
    if run.lab.spec.shaping is not run.shaping:
        yield "the links were changed meanwhile, so only the timeline holds for the whole run"
    flat_out = options.is_exchange or run.work is None
    # A queue that overflowed was the limit, though the link idled while TCP waited to retransmit.
    hindered = run.lab.spec.shaping.impaired or run.faults_changed or counts.queue_drops
    if flat_out and not hindered and utilisation < MIN_UTILISATION:
        hint = spell("slowdown" if run.lab.spec.shaping.unit_rate else "rate")
        yield f"no link's rate was the limit, so the machine set the pace: give the lab {hint}"
    if (
        options.script_lines
        and not options.tcp
        and run.packets.hops.sum() < run.counters.between_switches.sum()
    ):
        yield "some packets crossed a link unobserved, so the stretch is too low"


def _sender_warnings(run: TrafficRun, whole: bool) -> Iterator[str]:
    """`whole` if every probe of the schedule was to be sent."""
    packets, sent = run.packets, run.packets.sent
    behind = (packets.sent_ns - run.start_ns - packets.due)[sent]
    late = np.count_nonzero(behind > LATE_NS)
    if whole and not sent.all():
        yield f"the sender fell behind, and sent only {sent.sum():,} of {len(packets):,} packets"
    elif late > LATE_SHARE * len(behind):
        yield (
            f"the sender fell behind: {late / len(behind):.0%} of the packets left more than "
            f"{LATE_NS / 1e6:.0f} ms late, the worst by {behind.max() / 1e6:,.0f} ms"
        )
