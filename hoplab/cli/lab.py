"""The commands that start, list and end labs."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from hoplab.cli import options
from hoplab.cli.lab_output import attached, link_facts, list_faults, progress_line, show_probes
from hoplab.cli.output import emit, print_facts, print_table

if TYPE_CHECKING:
    from hoplab.api.lab import Labs
    from hoplab.api.lab_setup import LabOptions
    from hoplab.emu.machine import Diagnosis
    from hoplab.emu.operations.inspection import LabStatus

app = typer.Typer()

Pairs = Annotated[
    int | None, Option("--pairs", metavar="K", min=1, help="Probe a seeded sample of K pairs.")
]
Datapath = Annotated[
    str, Option("--datapath", metavar="auto|kernel|user", help="Where Open vSwitch forwards.")
]
Bfd = Annotated[bool, Option("--bfd", help="Run BFD on every link, to find silent faults.")]


@app.command()
def run(
    net: options.Net,
    pairs: Pairs = None,
    page: Annotated[
        str | None, Option("--report", metavar="FILE", help="Write the results as an HTML page.")
    ] = None,
    routing: options.Routing = None,
    deadlock_free: options.DeadlockFree = False,
    fail_link: options.FailLink = None,
    fail_node: options.FailNode = None,
    fail_host: options.FailHost = None,
    rate: options.Rate = None,
    delay: options.Delay = None,
    loss: options.Loss = None,
    queue: options.Queue = None,
    link: options.Links = None,
    datapath: Datapath = "auto",
    bfd: Bfd = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Build a lab, probe all pairs of hosts, report, and remove it."""
    from hoplab.api import lab

    routes = options.routing_options(routing, deadlock_free, fail_link, fail_node, fail_host, seed)
    shaping = options.link_options(rate, delay, loss, queue, link)
    settings: LabOptions = {**routes, **shaping, "datapath": datapath, "bfd": bfd}
    with progress_line() as progress:
        report = lab.run(net, pairs=pairs, report=page, progress=progress, **settings)
    emit(report, as_json, show_probes, failed=not report.passed)


@app.command()
def up(
    net: options.Net,
    name: Annotated[str, Option("--name", metavar="LAB", help="The lab's name.")] = "lab",
    routing: options.Routing = None,
    deadlock_free: options.DeadlockFree = False,
    fail_link: options.FailLink = None,
    fail_node: options.FailNode = None,
    fail_host: options.FailHost = None,
    rate: options.Rate = None,
    delay: options.Delay = None,
    loss: options.Loss = None,
    queue: options.Queue = None,
    link: options.Links = None,
    datapath: Datapath = "auto",
    bfd: Bfd = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Start a lab that stays until `down`. Returns when the network works."""
    from hoplab.api.lab import Lab

    routes = options.routing_options(routing, deadlock_free, fail_link, fail_node, fail_host, seed)
    shaping = options.link_options(rate, delay, loss, queue, link)
    settings: LabOptions = {**routes, **shaping, "datapath": datapath, "bfd": bfd}
    with progress_line() as progress:
        status = Lab(net, name=name, progress=progress, **settings).up()
    emit(status, as_json, _show_status)


@app.command()
def status(lab: options.LabName, as_json: options.Json = False) -> None:
    """Show a lab's network, hosts and faults."""
    with attached(lab) as standing:
        result = standing.status()
    emit(result, as_json, _show_status)


def _show_status(lab: "LabStatus") -> None:
    first, last = lab.hosts[0], lab.hosts[-1]
    print_facts(
        [
            ("lab", lab.name),
            ("network", f"{lab.network}, routed by {lab.routing}, {lab.datapath} datapath"),
            ("switches", f"s0 to s{lab.switches - 1}, with {lab.links:,} links"),
            ("hosts", f"{first.name} ({first.ip}) to {last.name} ({last.ip})"),
            *link_facts(lab.shaping),
            ("faults", list_faults(lab.faults)),
        ]
    )


@app.command()
def probe(
    lab: options.LabName,
    pairs: Pairs = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Probe all pairs of hosts in a standing lab."""
    with attached(lab) as standing:
        report = standing.probe(pairs=pairs, seed=seed)
    emit(report, as_json, show_probes, failed=not report.passed)


@app.command()
def down(lab: options.LabName, as_json: options.Json = False) -> None:
    """End a lab and everything that runs in it."""
    from hoplab.api.lab import labs

    with attached(lab) as standing:
        standing.down()
    if as_json:
        emit(labs(), as_json, _show_labs)


@app.command()
def ls(as_json: options.Json = False) -> None:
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
            (lab.name, lab.network or "(starting)", lab.routing, lab.switches, lab.datapath)
            for lab in found.labs
        ),
    )


@app.command()
def doctor(as_json: options.Json = False) -> None:
    """Say whether labs can run here, and how to get what is missing."""
    from hoplab.api import lab
    from hoplab.common.errors import MachineError

    diagnosis = lab.doctor()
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
    verdict = f"can run, on the {diagnosis.datapath} datapath" if diagnosis.ok else "cannot run"
    print(f"\nLabs {verdict}.")
