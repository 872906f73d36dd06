"""How a fixed pattern refuses a network or faults that it does not fit."""

from hoplab.common.errors import InputError
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology


def misfit(algorithm: str, topology: Topology, fits: str) -> InputError:
    """The refusal of a network, which names those that fit."""
    return InputError(
        f"{algorithm} does not fit {topology.name}: it needs {fits}. "
        "The algorithm 'tree' fits any network"
    )


def refuse_faults(algorithm: str, topology: Topology, faults: Faults) -> None:
    """Refuse all faults but dead hosts whose switches have live ones left."""
    if faults.links or faults.nodes or (faults.hosts and not faults.live_counts(topology).all()):
        raise InputError(
            f"{algorithm} is a fixed pattern and cannot go round faults: use the algorithm 'tree'"
        )
