"""The list of commands. A command's module is loaded only when it runs, to start quickly."""

from importlib import import_module
from typing import Any

from typer.core import TyperCommand, TyperGroup
from typer.main import get_command_from_info

# Each module of this package that has an `app`, and its commands with their lines of `--help`.
COMMANDS = {
    "lab": {
        "run": "Build a lab, probe all pairs of hosts, report, and remove it.",
        "up": "Start a lab that stays until `down`.",
        "status": "Show a lab's network, hosts and faults.",
        "probe": "Probe all pairs of hosts in a running lab.",
        "down": "End a lab and everything that runs in it.",
        "ls": "List your labs.",
        "doctor": "Say whether labs can run here, and how to get what is missing.",
    },
    "lab_tools": {
        "shell": "Open Mininet's prompt on a lab, with Hoplab's commands added.",
        "exec": "Run a program in a host, or ovs-* tools beside a switch.",
        "ping": "Run the real ping between two hosts.",
        "iperf": "Run the real iperf3 between two hosts.",
        "trace": "Show one packet's observed path, with its tag at each hop.",
        "capture": "Record the frames on links, for 10 s unless told.",
        "rules": "Show the rules in a lab's switches, or those planned for a NET.",
    },
    "view": {
        "view": "Watch and work a running lab in the browser.",
    },
    "lab_logs": {
        "logs": "Show the output of a lab's controller, or of a switch.",
    },
    "lab_faults": {
        "fail": "Break a link, a switch or a host, and wait for the rerouting.",
        "repair": "End a fault, or all, and wait until the old paths are back.",
    },
    "lab_links": {
        "shape": "Change the rate, delay, loss or queue of a running lab's links.",
    },
    "lab_traffic": {
        "traffic": "Send load; measure latency, throughput, loads and outages.",
    },
    "networks": {
        "info": "Give size, distances, connectivity, bisection, links and cost.",
        "compare": "Tabulate the metrics of several networks side by side.",
        "draw": "Draw a network, with routes, faults or loads on top.",
    },
    "export": {
        "export": "Write a network as a graph file or a SimGrid platform.",
    },
    "routing": {
        "route": "Show the planned path between two hosts, with its tags.",
        "check": "Prove delivery, stretch and deadlock freedom; give the loads.",
    },
    "sim": {
        "sim": "Simulate latency against load: wormhole, cut-through or store-and-forward.",
    },
    "broadcast": {
        "broadcast": "Plan, check and time a broadcast from one host to all.",
    },
    "collective": {
        "collective": "Time an allreduce or another collective, beside its lower bound.",
    },
    "embed": {
        "embed": "Place a mesh or torus on the live hosts of a network.",
    },
    "experiments": {
        "sweep": "Run an experiment file, to tables, figures and a report.",
    },
    "papers": {
        "papers": "Recompute the five papers, and judge each published value.",
    },
    "mpi": {
        "mpirun": "Run an Open MPI program in a lab, with one rank per host.",
    },
}


class Commands(TyperGroup):
    """Lists every command, and loads the one that is called."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for summaries in COMMANDS.values():
            for name, summary in summaries.items():
                self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, arguments = super().resolve_command(ctx, args)
        module = next(module for module, summaries in COMMANDS.items() if name in summaries)
        app = import_module(f"hoplab.cli.{module}").app
        info = next(c for c in app.registered_commands if name == (c.name or c.callback.__name__))
        command = get_command_from_info(info, pretty_exceptions_short=False, rich_markup_mode=None)
        return name, command, arguments
