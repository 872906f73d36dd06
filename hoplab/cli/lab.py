"""The commands that start, list and end labs."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.api.lab_options import (
    LabOptions,
    ProbeOptions,
    RunOptions,
)
from hoplab.cli.lab_output import (
    MAX_LISTED,
    attached,
    controller_facts,
    link_facts,
    list_faults,
    loop_facts,
    progress_line,
    show_probes,
)
from hoplab.cli.options import Json, LabName, Net, flags
from hoplab.cli.output import emit, print_facts, print_table, rescuing, routed_by
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.lab import Labs
    from hoplab.emu.machine import Diagnosis
    from hoplab.emu.operations.inspection import LabStatus

app = typer.Typer()

MAX_HOST_ROWS = 32


@app.command()
@flags(RunOptions)
def run(net: Net, as_json: Json = False, **options: Any) -> None:
    """Build a lab, probe all pairs of hosts, report, and remove it."""
    from hoplab.experiments.run import run

    with rescuing(as_json, show_probes), progress_line() as progress:
        report = run(net, progress=progress, **options)
    emit(report, as_json, show_probes, failed=not report.passed)


@app.command()
@flags(LabOptions)
def up(
    net: Net,
    name: Annotated[str, Option("--name", metavar="LAB", help="The lab's name.")] = "lab",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Start a lab that stays until `down`. Returns when the network works."""
    from hoplab.api.lab import Lab

    with progress_line() as progress:
        status = Lab(net, name=name, progress=progress, **options).up()
    emit(status, as_json, _show_status)


@app.command()
def status(lab: LabName, as_json: Json = False) -> None:
    """Show a lab's network, hosts and faults."""
    with attached(lab) as running:
        result = running.status()
    emit(result, as_json, _show_status)


def _show_status(lab: "LabStatus") -> None:
    first, last = lab.hosts[0], lab.hosts[-1]
    names = [lab.topology.switch_name(node) for node in range(lab.switches)]
    in_order = names == [f"s{node}" for node in range(lab.switches)]
    listed = " ".join(names if len(names) <= MAX_LISTED else [*names[:MAX_LISTED], "..."])
    switches = f"s0 to {names[-1]}" if in_order else listed
    routing = routed_by(lab.routing or lab.controller, lab.path_choice)
    print_facts(
        [
            ("lab", lab.name),
            (
                "network",
                f"{lab.network}, routed by {routing}, {lab.datapath} datapath",
            ),
            ("switches", f"{switches}, with {count_of(lab.links, 'link')}"),
            ("hosts", f"{first.name} ({first.ip}) to {last.name} ({last.ip})"),
            *([("IPv6", f"{first.ipv6} to {last.ipv6}")] if first.ipv6 else []),
            *link_facts(lab.shaping, lab.topology),
            ("faults", list_faults(lab.faults, lab.topology)),
            *(
                [("undetected", list_faults(lab.undetected, lab.topology))]
                if lab.undetected
                else []
            ),
            *(("process", problem) for problem in lab.process_problems[:MAX_LISTED]),
            *controller_facts(lab.controller_errors),
            *loop_facts(lab.loops, lab.topology),
        ]
    )
    if not lab.topology.one_host_each or any(h.name != f"h{h.id}" for h in lab.hosts):
        print()
        rows = [(h.name, h.ip, h.mac, names[h.switch]) for h in lab.hosts[:MAX_HOST_ROWS]]
        print_table(("host", "ip", "mac", "switch"), rows)
        if len(lab.hosts) > len(rows):
            print(f"... and {len(lab.hosts) - len(rows):,} more, which --json lists")


@app.command()
@flags(ProbeOptions)
def probe(lab: LabName, as_json: Json = False, **options: Any) -> None:
    """Probe all pairs of hosts in a running lab."""
    with attached(lab) as running:
        report = running.probe(**options)
    emit(report, as_json, show_probes, failed=not report.passed)


@app.command()
def down(lab: LabName, as_json: Json = False) -> None:
    """End a lab and everything that runs in it."""
    from hoplab.api.lab import labs

    with attached(lab) as running:
        running.down()
    if as_json:
        emit(labs(), as_json, _show_labs)


@app.command()
def ls(as_json: Json = False) -> None:
    """List your labs."""
    from hoplab.api.lab import labs

    emit(labs(), as_json, _show_labs)


def _show_labs(found: "Labs") -> None:
    if not found.labs:
        print("no labs")
        return
    print_table(
        ("lab", "network", "routing", "switches", "datapath"),
        (
            (
                lab.name,
                lab.network or "(starting)",
                lab.routing or lab.controller,
                lab.switches,
                lab.datapath,
            )
            for lab in found.labs
        ),
    )


@app.command()
def doctor(as_json: Json = False) -> None:
    """Say whether labs can run here, and how to get what is missing."""
    from hoplab.api.doctor import doctor
    from hoplab.common.errors import MachineError

    diagnosis = doctor()
    emit(diagnosis, as_json, _show_diagnosis)
    if not diagnosis.ok:
        raise typer.Exit(MachineError.exit_code)


def _show_diagnosis(diagnosis: "Diagnosis") -> None:
    print_table(
        ("need", "state", "detail"),
        (
            (c.name, "ok" if c.ok else "MISSING" if c.blocks_labs else "absent", c.detail)
            for c in diagnosis.checks
        ),
    )
    print()
    print_table(
        ("datapath", "works", "detail"),
        ((trial.name, "yes" if trial.ok else "no", trial.detail) for trial in diagnosis.datapaths),
    )
    verdict = f"can run, on the {diagnosis.datapath} datapath"
    if diagnosis.run_datapath != diagnosis.datapath:
        verdict += f"; `run` takes {diagnosis.run_datapath}"
    print(f"\nLabs {verdict if diagnosis.ok else 'cannot run'}.")
