"""The commands that break and mend a standing lab."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hoplab.cli import options
from hoplab.cli.lab_output import attached, list_faults, list_pairs
from hoplab.cli.output import emit, print_facts

if TYPE_CHECKING:
    from hoplab.emu.operations.faults import FaultReport

app = typer.Typer()

Names = Annotated[
    list[str] | None, Argument(metavar="[A B | N | random:K]", help="Which link, node or host.")
]


@app.command()
def fail(
    lab: options.LabName,
    kind: Annotated[str, Argument(metavar="link|node|host")],
    names: Names = None,
    silent: Annotated[
        bool, Option("--silent", help="The link keeps its carrier but loses every packet.")
    ] = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Break a link, a switch or a host, and wait for the rerouting."""
    with attached(lab) as standing:
        report = standing.fail(kind, *names or (), silent=silent, seed=seed)
    emit(report, as_json, lambda result: _show(result, "failed"))


@app.command()
def repair(
    lab: options.LabName,
    kind: Annotated[str, Argument(metavar="[link|node|host|all]")] = "all",
    names: Names = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Mend a fault, or all, and wait until the old paths are back."""
    with attached(lab) as standing:
        report = standing.repair(kind, *names or (), seed=seed)
    emit(report, as_json, lambda result: _show(result, "mended"))


def _show(report: "FaultReport", verb: str) -> None:
    rerouted = f"in {report.reroute_ms} ms, by {report.rules_changed:,} rule changes"
    facts = [
        (verb, list_faults(report.changed)),
        ("rerouted", "no" if report.reroute_ms is None else rerouted),
        ("known faults", list_faults(report.faults)),
    ]
    if report.unreachable:
        facts.append(("unreachable", list_pairs(report.unreachable_pairs)))
    print_facts(facts)
