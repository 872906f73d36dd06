"""The rules that a network's switches would get."""

from hoplab.api.lab_options import PlannedRulesOptions
from hoplab.common.errors import InputError, warn
from hoplab.common.options import takes
from hoplab.controller import explain
from hoplab.controller.addressing import addressing_of
from hoplab.controller.compiler import Compiler
from hoplab.emu.operations.inspection import Rules, SwitchView

MAX_SWITCHES = 1100  # explaining takes far longer than compiling


@takes(PlannedRulesOptions)
def rules(options: PlannedRulesOptions) -> Rules:
    """The planned rules of all switches, or of some. Needs no lab; `Lab.rules` reads real ones."""
    topology, switches, raw = options.topology, options.switches, options.raw
    if topology.nodes > MAX_SWITCHES:
        raise InputError(
            f"{topology.name} has {topology.nodes:,} switches, and rules are compiled for "
            f"{MAX_SWITCHES:,} at most: choose a smaller network"
        )
    for message in addressing_of(topology).warnings:
        warn(message)
    nodes = [topology.node(name) for name in switches] if switches else range(topology.nodes)
    faults, table = options.dead, options.table
    options.warn_of_path_choice("a lab")
    compiled = Compiler(options.plan.healthy).compile(table)
    views = []
    for node in nodes:
        alive = node not in faults.nodes
        views.append(
            SwitchView(
                id=node,
                name=topology.switch_name(node),
                address=topology.address(node),
                alive=alive,
                rules=explain.explain(table, node, compiled[node]) if alive else (),
                raw=tuple(explain.raw(compiled[node]) if alive else ()) if raw else None,
            )
        )
    return Rules(topology.name, table.routing, True, tuple(views), topology)
