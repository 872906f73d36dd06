"""Embedding a mesh or torus in a network with faults, and running it in a lab."""

import logging
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from hoplab.api.workload_lab import lab_for, network_of, require_possible
from hoplab.api.workload_options import EmbedOptions
from hoplab.common.errors import InputError, warn
from hoplab.common.options import takes
from hoplab.common.writing import keeping
from hoplab.topo.embedding.gray import Cube
from hoplab.topo.embedding.place import place, reembed, require_size
from hoplab.topo.embedding.result import Embedding
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import Faults
from hoplab.topo.loading import network

if TYPE_CHECKING:
    from hoplab.emu.workloads.embedding import Emulation

_MAX_LISTED = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EmbeddedGuest(Embedding):
    """An embedding and, if it ran in a lab, what was measured there."""

    emu: "Emulation | None" = None


@takes(EmbedOptions)
def embed(options: EmbedOptions) -> EmbeddedGuest:
    """Place the mesh or torus `guest` on the live hosts of `net`, and route its links.

    If there is no embedding, `placed` is false and `reason` says why.

    >>> embed("supercube:13", "mesh:4x2", method="mttos", fail_hosts=[0]).mapping
    (8, 1, 2, 3, 6, 7, 4, 5)
    """
    if not isinstance(options.topology, Cube):  # a cube of any size may hold an intact Gray code
        require_size(options.topology)
    require_possible(options, options.picture)
    (topology, faults), grid = network_of(options), network(options.guest)
    if not isinstance(grid, Grid):
        raise InputError(f"the guest {grid.name} is no mesh or torus: give one such as mesh:4x2")
    if not grid.one_host_each:
        raise InputError(f"the guest {grid.name} has hosts: give those to the network instead")
    victim = None if options.kill is None else topology.endpoint(options.kill)
    log.info("placing %s in %s by %s", grid.name, topology.name, options.method)
    embedding = place(topology, grid, faults, options.method, options.seed)
    run = _emulate(options, embedding, victim) if options.on == "emu" and embedding.placed else None
    values = {f.name: getattr(embedding, f.name) for f in fields(embedding)}
    result = EmbeddedGuest(**values, emu=run)
    if options.picture is not None:
        from hoplab.figures.embedding import embedding_figure
        from hoplab.figures.saving import save_figure

        with keeping(result):
            save_figure(embedding_figure(embedding), options.picture)
    return result


def _emulate(options: EmbedOptions, embedding: Embedding, victim: int | None) -> "Emulation":
    from hoplab.emu.workloads.embedding import emulate

    if not embedding.paths:
        raise InputError(f"{embedding.guest} has no neighbours to exchange packets: enlarge it")
    if victim is None:
        victim = _first_replaceable(embedding, options.seed)
    elif victim not in embedding.mapping:
        name = embedding.topology.shown_host
        holders = ", ".join(map(name, sorted(embedding.mapping)[:_MAX_LISTED]))
        raise InputError(
            f"host {name(victim)} holds no guest node: kill one that does, such as {holders}"
        )
    with lab_for(options) as client:
        return client.call(emulate, embedding, victim, options.seed)


def _first_replaceable(embedding: Embedding, seed: int) -> int | None:
    """`best` replaces every host or none, so one try is enough for it."""
    for host in embedding.mapping[: 1 if embedding.method == "best" else None]:
        if reembed(embedding, Faults(hosts=frozenset([host])), seed).placed:
            return host
    warn(f"{embedding.method} has a replacement for no host, so none is killed")
    return None
