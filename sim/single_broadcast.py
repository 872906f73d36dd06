"""One broadcast among unicasts."""

from dataclasses import replace

import numpy as np

from hoplab.common.errors import NetworkError, warn
from hoplab.sim.compiled import Records
from hoplab.sim.measure import MAX_BACKLOG, measure, settling_cycles, slice_cycles
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.sim.study import Study
from hoplab.sim.wormhole.broadcasts import Script
from hoplab.sim.wormhole.engine import Wormhole, lone_broadcast

PATIENCE = 100  # a broadcast that takes this many times its idle latency is given up


def loaded_broadcast(study: Study, load: float, script: Script, source: int) -> Records:
    """As `lone_broadcast`, starting when the study's traffic has warmed the network up."""
    assert study.hardware is not None
    idle = int(lone_broadcast(study.table, study.hardware, script, source)["arrival"].max())
    engine = Wormhole(study.table, study.hardware, lambda _: script)
    rng, start = np.random.default_rng(study.seed), settling_cycles(study)
    if measure(replace(study, cycles=3 * start), load).status == "saturated":
        message = f"a load of {load:g} saturates the network: arrivals grow with the warm-up"
        warn(message)
    step, backlog = min(slice_cycles(study, load), max(idle // 4, 100)), 0
    while backlog <= MAX_BACKLOG and (now := engine.now) <= start + PATIENCE * idle:
        until = min(now + step, start) if now < start else now + step
        offers = study.offers(rng, load, now, until)
        if now == start:
            first = new_packets(1, created=start, source=source, destination=EVERYONE)
            offers = np.concatenate([first, offers])
        arrived = engine.advance(offers, until)
        if (arrived["destination"] == EVERYONE).any():
            return engine.only_broadcast(start)
        engine.require_no_deadlock()
        backlog += len(offers) - len(arrived)
    raise NetworkError(
        f"a load of {load:g} saturates {study.table.topology.name}, and the broadcast was still "
        f"under way at cycle {engine.now:,}: lower the load"
    )
