"""Embedding a mesh or torus in a network with faults, and running it in a lab."""

import os
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Unpack

from hoplab.api.venue import Venue, VenueOptions
from hoplab.common.errors import InputError, unknown, warn
from hoplab.topo.embedding.place import place, reembed
from hoplab.topo.embedding.result import Embedding
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import Faults, NodeName
from hoplab.topo.loading import Net, network

if TYPE_CHECKING:
    from hoplab.emu.workloads.embedding import Emulation

BACK_ENDS = ("model", "emu")
_MAX_LISTED = 8


@dataclass(frozen=True)
class EmbeddedGuest(Embedding):
    """An embedding and, if it ran in a lab, what was measured there."""

    emu: "Emulation | None" = None


def embed(
    net: Net,
    guest: Net,
    *,
    method: str = "best",
    on: str = "model",
    kill: NodeName | None = None,
    picture: str | os.PathLike[str] | None = None,
    **options: Unpack[VenueOptions],
) -> EmbeddedGuest:
    """Place the mesh or torus `guest` on the healthy nodes of `net`, and route its links.

    `method` is `"best"` (least dilation, then congestion, then nodes moved) or the paper's
    `"mttos"`. If there is no embedding, `placed` is false and `reason` says why. `picture`
    names a file to draw the result in. `on="emu"` runs the guest in a new lab or the standing
    `lab`, and kills the host `kill` on the way: by default, the first that can be replaced.

    >>> embed("supercube:13", "mesh:4x2", method="mttos", fail_hosts=[0]).mapping
    (8, 1, 2, 3, 6, 7, 4, 5)
    """
    if on not in BACK_ENDS:
        raise unknown("back end", on, BACK_ENDS)
    if kill is not None and on != "emu":
        raise InputError("only a lab has hosts to kill: add --on emu, or plan with --fail-host")
    topology, grid = network(net), network(guest)
    if not isinstance(grid, Grid):
        raise InputError(f"the guest {grid.name} is no mesh or torus: give one such as mesh:4x2")
    if not isinstance(seed := options.get("seed", 0), int) or seed < 0:
        raise InputError(f"the seed {seed!r} is not usable: give a whole number, 0 or more")
    victim = None if kill is None else topology.endpoint(kill)
    venue = Venue(topology, on, options)
    if picture is None:
        embedding = place(topology, grid, venue.faults, method, seed)
    else:
        from hoplab.figures.embedding import embedding_figure
        from hoplab.figures.layout import positions
        from hoplab.figures.saving import picture_format, save_figure

        picture_format(picture)  # both refuse what cannot be drawn, before the search is paid for
        positions(topology)
        embedding = place(topology, grid, venue.faults, method, seed)
        save_figure(embedding_figure(embedding), picture)
    run = _emulate(embedding, victim, venue) if on == "emu" and embedding.placed else None
    return EmbeddedGuest(**{f.name: getattr(embedding, f.name) for f in fields(embedding)}, emu=run)


def _emulate(embedding: Embedding, victim: int | None, venue: Venue) -> "Emulation":
    from hoplab.emu.workloads.embedding import emulate

    if not embedding.paths:
        raise InputError(f"{embedding.guest} has no neighbours to exchange packets: enlarge it")
    if victim is None:
        victim = _first_replaceable(embedding, venue.seed)
    elif victim not in embedding.mapping:
        holders = ", ".join(map(str, sorted(embedding.mapping)[:_MAX_LISTED]))
        raise InputError(
            f"host {victim} holds no guest node: kill one that does, such as {holders}"
        )
    with venue.client() as client:
        return client.call(emulate, embedding, victim, venue.seed)


def _first_replaceable(embedding: Embedding, seed: int) -> int | None:
    """`best` replaces every host or none, so one try is enough for it."""
    for host in embedding.mapping[: 1 if embedding.method == "best" else None]:
        if reembed(embedding, Faults(hosts=frozenset([host])), seed).placed:
            return host
    message = f"{embedding.method} has a replacement for no host, so none is killed"
    warn(message)
    return None
