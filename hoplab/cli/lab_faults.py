"""The commands that break and repair a running lab."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from hoplab.api.lab_options import (
    FailOptions,
    Seeded,
)
from hoplab.cli.lab_output import attached, list_faults, list_pairs
from hoplab.cli.options import Json, LabName, flags
from hoplab.cli.output import emit, print_facts
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.emu.operations.faults import FaultReport

app = typer.Typer()

Names = Annotated[
    list[str] | None, Argument(metavar="[A B | N | random:K]", help="Which link, switch or host.")
]


@app.command()
@flags(FailOptions)
def fail(
    lab: LabName,
    kind: Annotated[str, Argument(metavar="link|node|host")],
    names: Names = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Break a link, a switch or a host, and wait for the rerouting."""
    with attached(lab) as running:
        report = running.fail(kind, *names or (), **options)
    emit(report, as_json, lambda result: _show(result, "failed"))


@app.command()
@flags(Seeded)
def repair(
    lab: LabName,
    kind: Annotated[str, Argument(metavar="[link|node|host|all]")] = "all",
    names: Names = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """End a fault, or all, and wait until the old paths are back."""
    with attached(lab) as running:
        report = running.repair(kind, *names or (), **options)
    emit(report, as_json, lambda result: _show(result, "repaired"))


def _show(report: "FaultReport", verb: str) -> None:
    from hoplab.controller.apps.choice import PLANNED

    rerouted = f"in {report.reroute_ms} ms, by {count_of(report.rules_changed, 'rule change')}"
    if report.reroute_ms is None:
        rerouted = "no" if report.controller == PLANNED else "no rule has changed yet"
    facts = [
        (verb, list_faults(report.changed, report.topology)),
        ("rerouted", rerouted),
        ("known faults", list_faults(report.faults, report.topology)),
    ]
    if report.revived:
        facts.append(("brought back", ", ".join(report.revived)))
    if report.unreachable:
        facts.append(("unreachable", list_pairs(report.unreachable_pairs, report.topology)))
    print_facts(facts)
