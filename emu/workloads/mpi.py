"""The operation that chooses the hosts of an MPI job."""

from collections import Counter
from collections.abc import Sequence

from hoplab.common.errors import InputError, NetworkError
from hoplab.emu.live import Job
from hoplab.topo.faults import NodeName


def place_ranks(job: Job, ranks: int | None, names: Sequence[NodeName] | None) -> list[str]:
    """The name of each rank's host: those named, or the first live ones."""
    lab = job.lab
    faults, shown = lab.faults(), lab.topology.shown_host
    live = faults.live_hosts(lab.topology).nonzero()[0].tolist()
    hosts = live if names is None else [lab.topology.endpoint(name) for name in names]
    for host, count in Counter(hosts).items():
        if count > 1:
            raise InputError(f"host {shown(host)} is named {count} times, and a host runs one rank")
        if host not in live:
            raise NetworkError(f"host {shown(host)} is dead: repair it, or name another")
    if not hosts:
        raise InputError("there is no host to run on: name one, or repair one")
    if ranks is not None and ranks > len(hosts):
        there = "the lab has only {} live" if names is None else "you named only {}"
        raise InputError(
            f"{ranks:,} ranks need a host each, and {there.format(len(hosts))}: "
            f"ask for {len(hosts)} or fewer"
        )
    hosts = hosts[:ranks]
    joined = faults.connected(lab.topology)[lab.topology.switch_of[hosts[0]]]
    for host in hosts[1:]:
        if not joined[lab.topology.switch_of[host]]:
            raise NetworkError(
                f"no path joins hosts {shown(hosts[0])} and {shown(host)}, so their ranks could "
                "not talk: repair the lab, or choose other hosts"
            )
    chosen = list(map(lab.topology.host_name, hosts))
    if "localhost" in chosen:
        raise InputError("Open MPI cannot reach a host that is called localhost: rename it")
    return chosen
