"""The operation that chooses the hosts of an MPI job."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hoplab.common.errors import InputError, NetworkError
from hoplab.emu.live import Job
from hoplab.topo.faults import NodeName


def place_ranks(job: Job, ranks: int | None, names: Sequence[NodeName] | None) -> list[int]:
    """The host of each rank: those named, or the first live ones. All must reach each other."""
    lab = job.lab
    table = lab.table()
    live = table.faults.live_hosts(lab.topology).nonzero()[0].tolist()
    hosts = live if names is None else [lab.topology.endpoint(name) for name in names]
    for host, count in Counter(hosts).items():
        if count > 1:
            raise InputError(f"host {host} is named {count} times, and a host runs one rank")
        if host not in live:
            raise NetworkError(f"host {host} is dead: repair it, or name another")
    if not hosts:
        raise InputError("there is no host to run on: name one, or repair one")
    if ranks is not None and ranks > len(hosts):
        there = "the lab has only {} live" if names is None else "you named only {}"
        raise InputError(
            f"{ranks:,} ranks need a host each, and {there.format(len(hosts))}: "
            f"ask for {len(hosts)} or fewer"
        )
    hosts = hosts[:ranks]
    cut_off = table.first_tag[np.ix_(hosts, hosts)] < 0
    np.fill_diagonal(cut_off, False)
    for a, b in np.argwhere(cut_off):
        raise NetworkError(
            f"no path joins hosts {hosts[a]} and {hosts[b]}, so their ranks could not talk: "
            "repair the lab, or choose other hosts"
        )
    return hosts
