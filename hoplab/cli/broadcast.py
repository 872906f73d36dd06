"""The `broadcast` command."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.api.workload_options import BroadcastOptions
from hoplab.cli.lab_output import progress_line
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import emit, note, print_facts, print_table

if TYPE_CHECKING:
    from hoplab.api.broadcasting import Broadcast

app = typer.Typer()


@app.command()
@flags(BroadcastOptions)
def broadcast(
    net: Net,
    arrivals: Annotated[bool, Option("--arrivals", help="List every host's arrival.")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Plan, check and time a broadcast from one host to all."""
    from hoplab.api import broadcasting

    with progress_line() as progress:
        result = broadcasting.broadcast(net, progress=progress, **options)
    if "picture" in options:
        note(f"wrote {options['picture']}")
    show = partial(_show, with_arrivals=arrivals)
    emit(result, as_json, show, failed=bool(result.missed or result.duplicates))


def _show(result: "Broadcast", with_arrivals: bool) -> None:
    where = f"{result.on}, {result.datapath} datapath" if result.datapath else result.on
    source = result.topology.shown_host(result.source)
    print(f"{result.algorithm} on {result.network} from host {source} ({where})\n")
    print_facts(_facts(result))
    if result.steps:
        print()
        _show_steps(result)
    if result.steps and with_arrivals:
        print()
        _show_arrivals(result)


def _facts(result: "Broadcast") -> list[tuple[str, object]]:
    facts: list[tuple[str, object]] = [
        ("steps", result.steps),
        ("ports", result.ports or "all"),
        ("messages", result.messages),
        ("reached", f"{result.reached:,} of {result.reached + result.missed:,}"),
    ]
    if result.unreachable:
        facts.append(("cut off from the source", result.unreachable))
    facts += [
        ("duplicates", result.duplicates),
        ("completion (us)", result.completion_us),
        ("cv of arrivals", result.cv),
    ]
    if means := result.model_average:
        facts += [
            ("sources averaged (model)", means.sources),
            ("mean steps", means.steps),
            ("mean completion (us)", means.completion_us),
            ("mean cv", means.cv),
        ]
    return facts


def _show_steps(result: "Broadcast") -> None:
    rows = []
    for number, step in enumerate(result.schedule, start=1):
        times = [result.arrivals_us[host] for send in step for host in send.deliver]
        came = [time for time in times if time is not None]
        hops = max(len(send.path) - 1 for send in step)
        rows.append((number, len(step), len(came), hops, max(came, default=None)))
    print_table(("step", "messages", "copies", "longest path", "last arrival (us)"), rows)


def _show_arrivals(result: "Broadcast") -> None:
    copies = sorted(
        (host, number, send.sender)
        for number, step in enumerate(result.schedule, start=1)
        for send in step
        for host in send.deliver
    )
    name = result.topology.shown_host
    rows = ((name(to), step, name(sender), result.arrivals_us[to]) for to, step, sender in copies)
    print_table(("host", "step", "from", "arrival (us)"), rows)
