"""Makes the switches hold the rules for the network as they themselves report it."""

import gc
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from queue import Empty

from hoplab.common.errors import HoplabError
from hoplab.controller import staging
from hoplab.controller.changes import Phase, Update, changes
from hoplab.controller.compiler import Compiler
from hoplab.controller.messages import Converged, Drain, Pin, Report, Start
from hoplab.controller.rules import SwitchRules
from hoplab.controller.switch import Switch
from hoplab.controller.watcher import Watcher
from hoplab.topo.faults import Faults

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0  # after a switch has refused a rule
DRAIN_STEP_SECONDS = 0.02  # slow links drain for seconds, which a new fault must not wait for


class Reconciler(Watcher):
    """A watcher that installs the plan's table for the faults that it sees."""

    def __init__(self, start: Start, report: Callable[[Report], None]) -> None:
        super().__init__(start, report)
        self._start = start
        self._pinned = start.pinned
        self._converged: Converged | None = None
        self._rules_sent = 0
        self._hurried = False  # a fault cut the last round short, and may have ended since

    def run(self) -> None:
        """Compile, wait for the switches, and then follow every change, for ever."""
        gc.disable()  # the rules are a million tuples, and none is garbage
        compiler = Compiler(self._start.plan.healthy, self._progress)
        log.info("compiled and proved the rules")
        requests = self._await_switches()
        gc.freeze()  # or a collection would walk them all, in the midst of rerouting
        gc.enable()
        while True:
            requests += self._waiting_requests()
            for request in requests:
                if isinstance(request, Pin):
                    self._pinned = request.pinned
                elif isinstance(request, Drain):
                    self._start = replace(self._start, drain=request.seconds)
            self._reconcile(compiler)
            self._answer(requests)
            requests = []
            with suppress(Empty):
                refused = self._converged and self._converged.error
                requests.append(self._inbox.get(timeout=RETRY_SECONDS if refused else None))

    def _reconcile(self, compiler: Compiler) -> None:
        switches = self._connected()
        faults = self._faults(switches)
        last = self._converged
        known = not self._hurried and all(switch.held is not None for switch in switches.values())
        if (
            known
            and last
            and (last.faults, last.pinned, last.error) == (faults, self._pinned, None)
        ):
            return
        try:
            rerouted_at, error = self._install(compiler, switches, faults), None
        except HoplabError as refusal:
            rerouted_at, error = time.monotonic(), str(refusal)
        self._converged = Converged(faults, self._pinned, rerouted_at, self._rules_sent, error)
        outcome = error or f"{self._rules_sent:,} rule changes so far"
        log.info("converged with the faults %s: %s", faults.to_json(), outcome)
        self._report(self._converged)

    def _install(self, compiler: Compiler, switches: dict[int, Switch], faults: Faults) -> float:
        """Send what differs, and return when the hosts' packets took the new paths."""
        plan = self._start.plan
        wanted = compiler.compile(plan.table(faults), self._pinned)
        self._read(switches, [node for node, switch in switches.items() if switch.held is None])
        held = {node: switch.held for node, switch in switches.items() if switch.held is not None}
        steps, may_hurry, self._hurried = [wanted], True, False
        # Only plain rerouting keeps the meaning of every tag.
        retags = plan.deadlock_free or plan.anew or plan.healthy is not plan.routed
        if retags and staging.is_needed(held, wanted):
            stage, *spare = staging.free_stages(held.values()) or staging.STAGES[:1]
            steps, may_hurry = [staging.staged(wanted, stage), wanted], bool(spare)
        rerouted_at = 0.0
        for step in steps:
            if rerouted_at:
                time.sleep(DRAIN_STEP_SECONDS)  # the switches' caches forget the deleted routes
            updates = _updates(switches, step)
            for switch in updates:
                switch.held = None  # after a refusal, the next round reads what it holds
            self._apply({switch: update.prepare for switch, update in updates.items()})
            self._apply({switch: update.enter for switch, update in updates.items()})
            rerouted_at = rerouted_at or time.monotonic()
            if any(update.clean for update in updates.values()):
                if not self._drain(faults, rerouted_at, may_hurry):
                    for switch, update in updates.items():
                        left = update.clean.delete_rules, update.clean.delete_groups
                        switch.held = step[switch.node].adding(*left)
                    self._hurried = True
                    break
                self._apply({switch: update.clean for switch, update in updates.items()})
            for switch in updates:
                switch.held = step[switch.node]
        return rerouted_at

    def _drain(self, faults: Faults, rerouted_at: float, may_hurry: bool) -> bool:
        """Wait for the packets that follow old rules. False if a new fault cuts the wait short."""
        deadline = time.monotonic() + self._start.drain
        if self._start.drain > DRAIN_STEP_SECONDS:  # the new paths work, so keep nobody waiting
            self._report(Converged(faults, self._pinned, rerouted_at, self._rules_sent))
        while True:
            time.sleep(min(self._start.drain, DRAIN_STEP_SECONDS))
            if time.monotonic() >= deadline:
                return True
            if may_hurry and self._faults(self._connected()) != faults:
                return False

    def _apply(self, phases: dict[Switch, Phase]) -> None:
        def send(switch: Switch) -> None:
            switch.send_phase(phases[switch])
            self._rules_sent += len(phases[switch])

        busy = [switch for switch, phase in phases.items() if phase]
        self._ask_each(busy, send, Switch.confirm_phase, "installing the rules")


def _updates(switches: dict[int, Switch], wanted: Sequence[SwitchRules]) -> dict[Switch, Update]:
    return {
        switch: changes(switch.held, wanted[node])
        for node, switch in switches.items()
        if switch.held is not None and switch.held is not wanted[node]
    }
