"""The `collective` command."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hoplab.api.workload_options import OPERATIONS, CollectiveOptions
from hoplab.cli.lab_output import progress_line
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import cell, emit, print_facts
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.collectives import Collective

app = typer.Typer()

Operation = Annotated[str, typer.Argument(metavar="OPERATION", help=f"{', '.join(OPERATIONS)}.")]


@app.command()
@flags(CollectiveOptions, without=("deadlock_free", "slowdown"))
def collective(net: Net, operation: Operation, as_json: Json = False, **options: Any) -> None:
    """Time an allreduce or another collective, beside its lower bound."""
    from hoplab.api import collectives

    with progress_line() as progress:
        result = collectives.collective(net, operation, progress=progress, **options)
    emit(result, as_json, _show, failed=not result.correct)


def _show(result: "Collective") -> None:
    where = f"{result.on}, {result.datapath} datapath" if result.datapath else result.on
    what = f"{result.operation} of {count_of(result.bytes, 'byte')}"
    print(f"{what} among {result.hosts:,} hosts of {result.network} ({where})\n")
    print_facts(_facts(result))


def _facts(result: "Collective") -> Iterator[tuple[str, object]]:
    chosen = "" if result.schedule == result.algorithm else f": {result.schedule}"
    routing = f", over {result.routing}" if result.routing else ""
    yield "algorithm", f"{result.algorithm}{chosen}{routing}"
    yield "steps", result.steps
    yield "messages", result.messages
    if result.flit_bytes:
        yield "a flit", count_of(result.flit_bytes, "byte")
    if result.resent:
        yield "sent again", count_of(result.resent, "packet")
    yield "correct", result.correct
    yield "completion (us)", "never" if result.completion_us is None else result.completion_us
    if result.on != "model" and result.model_us is not None:
        yield "model (us)", result.model_us
    if result.bound_us is not None:
        cause = "bandwidth" if result.bound_us == result.bandwidth_bound_us else "latency"
        yield "bound (us)", f"{cell(result.bound_us)}, by {cause}"
    if result.completion_us and result.bound_us:
        yield "completion / bound", f"{result.completion_us / result.bound_us:.3f}"
