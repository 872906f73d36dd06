"""Labs from Python: `with hoplab.Lab("mh:3,8") as lab: lab.ping(0, 23)`."""

import os
import secrets
import shlex
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import hoplab.emu.supervisor  # noqa: F401  (first, to refuse any system but Linux)
from hoplab.api.capture import Capture
from hoplab.api.iperf import Iperf
from hoplab.api.lab_options import (
    CaptureOptions,
    FailOptions,
    IperfOptions,
    LabOptions,
    LogsOptions,
    PingOptions,
    ProbeOptions,
    Progress,
    RulesOptions,
    Seeded,
)
from hoplab.api.lab_setup import prepare
from hoplab.api.mpi import mpi_command
from hoplab.api.shape_options import ShapeOptions
from hoplab.common.errors import HoplabError, InputError, spell, warn
from hoplab.common.options import method_takes
from hoplab.common.record import Record
from hoplab.controller.apps.choice import PLANNED
from hoplab.emu.linux.enter import NO_NODE, node_command
from hoplab.emu.linux.programs import program
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.operations import faults, inspection, tools, watchdog
from hoplab.emu.operations.counters import Counters, counters
from hoplab.emu.operations.iperf import iperf
from hoplab.emu.operations.logs import Logs, logs
from hoplab.emu.operations.shaping import shape
from hoplab.emu.probes import report
from hoplab.emu.probes.results import ProbeReport, Trace
from hoplab.emu.supervisor import runtime
from hoplab.emu.supervisor.client import Client, OtherVersion
from hoplab.emu.traffic.demand import chosen_pattern
from hoplab.emu.traffic.options import TrafficOptions
from hoplab.emu.traffic.report import traffic
from hoplab.emu.traffic.results import TrafficReport
from hoplab.topo.faults import NodeName
from hoplab.topo.links import CYCLE_TIME

Command = str | Sequence[str | os.PathLike[str]]

FOLLOW_SECONDS = 0.2


class Lab:
    """A network of real switches and hosts.

    In a `with` block it comes up on entry and goes down on exit, or when this process ends in
    any way. After `up()` it stays until `down()`, and `Lab.attach(name)` finds it again.
    Hosts are given by id, by name (`"h3"`), or by the address of a switch that has just one.
    """

    @method_takes(LabOptions)
    def __init__(self, options: LabOptions) -> None:
        """Describe a lab. Nothing starts yet."""
        self._configure(options)

    def _configure(self, options: LabOptions) -> None:
        name = f"lab-{secrets.token_hex(3)}" if options.name is None else options.name
        self._client = Client(name, options.progress)
        self._options: LabOptions | None = options

    @classmethod
    def of(cls, options: LabOptions) -> Self:
        """The lab of a configuration, whose network and routing may be worked out already."""
        lab = cls.__new__(cls)
        lab._configure(options)
        return lab

    @classmethod
    def attach(cls, name: str, *, progress: Progress | None = None) -> Self:
        """The running lab of that name. A `with` block on it leaves it running."""
        lab = cls.__new__(cls)
        lab._client, lab._options = Client(name, progress), None
        lab._client.pid()
        return lab

    @property
    def name(self) -> str:
        return self._client.name

    def __repr__(self) -> str:
        return f"<lab {self.name}>"

    def __enter__(self) -> Self:
        if self._options:
            self._client.start(prepare(self.name, self._options), stay=False)
        return self

    def __exit__(self, *error: object) -> None:
        self._client.end_own()

    def up(self) -> inspection.LabStatus:
        """Start a lab that outlives this process. Returns when the network works."""
        if not self._options:
            raise InputError(f"the lab '{self.name}' was attached to, so it is up already")
        self._client.start(prepare(self.name, self._options), stay=True)
        return self.status()

    def down(self) -> None:
        """End the lab and everything that runs in it."""
        self._client.down()

    def status(self) -> inspection.LabStatus:
        """The lab's network, hosts and present faults."""
        return self._client.call(inspection.status)

    def counters(self) -> Counters:
        """What each direction of each link has carried and dropped, and the present faults."""
        return self._client.call(counters)

    @method_takes(LogsOptions)
    def logs(self, options: LogsOptions) -> Logs:
        """What the controller has written, or a switch."""
        return self._client.call(logs, options.switch, options.lines)

    @method_takes(LogsOptions)
    def follow_logs(self, options: LogsOptions) -> Iterator[Logs]:
        """As `logs`, and then the new lines whenever there are some, until the lab ends."""
        yield (part := self._client.call(logs, options.switch, options.lines))
        with suppress(HoplabError):
            while True:
                time.sleep(FOLLOW_SECONDS)
                if (part := self._client.call(logs, options.switch, None, part.written)).lines:
                    yield part

    @method_takes(ProbeOptions)
    def probe(self, options: ProbeOptions) -> ProbeReport:
        """Send a probe between all connected pairs of hosts, or a sample."""
        return self._client.call(report.probe, options.pairs, options.seed, options.wait)

    def trace(self, source: NodeName, destination: NodeName) -> Trace:
        """The observed path of one packet, with its tag at each hop."""
        return self._client.call(report.trace, source, destination)

    @method_takes(PingOptions)
    def ping(self, options: PingOptions) -> tools.Ping:
        """Run `ping` between two hosts."""
        return self._client.call(tools.ping, **vars(options))

    @method_takes(IperfOptions)
    def iperf(self, options: IperfOptions) -> Iperf:
        """Run `iperf3` between two hosts: parallel TCP flows, or UDP."""
        return Iperf(**vars(self._client.call(iperf, **vars(options))))

    @method_takes(TrafficOptions)
    def traffic(self, options: TrafficOptions) -> TrafficReport:
        """Send `pattern` (uniform by default; a name or a file), or between `pairs` only.

        Each host sends `load`, a share of the links' rate, or `host_rate` ("2mbit", "500pps"), for
        `seconds`, as Poisson probes of `size` bytes unless `steady` or `tcp`. Or each pair sends
        `packets` as fast as the links take them, as all-to-all does by default. `script` is a
        fault script: a file, or a list such as `["1s fail link 0 1", "2s repair"]`.
        """
        topology = self._client.call(inspection.topology_of)
        pattern = chosen_pattern(options, topology, lambda: self._client.call(inspection.table_of))
        return self._client.call(traffic, options, pattern)

    @method_takes(CaptureOptions)
    def capture(self, options: CaptureOptions) -> Capture:
        """Start recording `links` and the links of `hosts`, or else all links between switches.

        Use it in a `with` block round other calls, or `wait()` for `seconds` or `count` frames.
        A `path` that ends in `.pcapng` also names the link of each frame.
        """
        return Capture(Client(self.name), options)

    @method_takes(RulesOptions)
    def rules(self, options: RulesOptions) -> inspection.Rules:
        """The rules that the switches hold, explained."""
        return self._client.call(inspection.held_rules, options.switches, options.raw)

    def fail(
        self, kind: str, *names: NodeName, silent: bool = False, seed: int = 0
    ) -> faults.FaultReport:
        """`fail("link", 0, 1)`, `fail("node", 3)` or `fail("host", "random:2")`.

        Returns once traffic is rerouted. A `silent` link keeps its carrier but loses every packet.
        """
        if kind == "all":
            raise InputError("fail a link, a node or a host; `all` is for `repair`")
        options = FailOptions(silent=silent, seed=seed)
        parts = self._client.call(faults.name_faults, kind, names, options.seed)
        result = self._client.call(faults.inject, parts, options.silent)
        if result.reroute_ms is None and result.controller == PLANNED:
            hint = f"start the lab with {spell('bfd', True)} for that"
            warn(f"nothing will detect this silent fault: {hint}")
        return result

    def repair(self, kind: str = "all", *names: NodeName, seed: int = 0) -> faults.FaultReport:
        """End the faults that `fail` names in the same way, or all.

        Returns once traffic uses the parts again. A controller that is stopped, or an app that has
        ended, is brought back too.
        """
        return self._client.call(watchdog.repair, kind, names, Seeded(seed=seed).seed)

    @method_takes(ShapeOptions)
    def shape(self, options: ShapeOptions) -> inspection.LabStatus:
        """Change both directions of a link while the lab runs: `shape("s1-s2", delay="5ms")`.

        `link` may also be a class or a host; without it, all links between switches change. What
        is not given stays as it is, and so do the routes. `rate="none"` lifts a limit.
        """
        overrides = options.overrides(self._client.call(inspection.topology_of))
        for message in self._client.call(shape, overrides, CYCLE_TIME.convert(options.cycle_time)):
            warn(message)
        return self.status()

    def command(self, node: NodeName, command: Command) -> list[str]:
        """The arguments that run `command` in host `"h3"` or beside switch `"s3"`.

        Give them to `subprocess.Popen` to keep a program running. A string is split as a shell
        would split it, but no shell runs.
        """
        return [*self._entering(self._client.call(inspection.find_place, node)), *_words(command)]

    def exec(
        self, node: NodeName, command: Command, **keywords: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a program in a node and capture its text. `keywords` go to `subprocess.run`."""
        return _captured(self.command(node, command), keywords)

    def mpirun(
        self,
        command: Command,
        *,
        ranks: int | None = None,
        hosts: Sequence[NodeName] | None = None,
        **keywords: Any,
    ) -> subprocess.CompletedProcess[str]:
        """As `exec`, for an Open MPI program with one rank in each host.

        Rank i runs in `hosts[i]`; by default in the i-th live host. `ranks` limits their number.
        """
        words, folder = _words(command), keywords.get("cwd")
        return _captured(mpi_command(self._client, words, ranks, hosts, folder), keywords)

    def shell(self) -> int:
        """Give the terminal to Mininet's prompt on this lab, and return its exit code."""
        return subprocess.call(self._shell_command())

    def _shell_command(self) -> list[str]:
        for needed in "mnexec", "ifconfig":
            program(needed)
        self.status()
        prompt = python_command("hoplab.emu.prompt.cli", self.name, runtime.private_folder())
        return [*self._entering(NO_NODE), *prompt]

    def _entering(self, place: str) -> list[str]:
        folder = runtime.runtime_folder()
        enter = node_command(self._client.pid(), runtime.private_folder(), place)
        return [*enter, "env", f"HOPLAB_RUNTIME_DIR={folder}"] if place == NO_NODE else enter


def _words(command: Command) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    except ValueError as error:
        raise InputError(f"cannot split the command {command!r}: {error}") from None
    if not words or not words[0]:
        raise InputError("no command is given: write one, as in `-- ping -c 1 10.1.0.1`")
    return words


def _captured(arguments: list[str], keywords: dict[str, Any]) -> subprocess.CompletedProcess[str]:
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.run(arguments, **{**defaults, **keywords})


@dataclass(frozen=True)
class LabSummary(Record):
    """One lab in a list. One that is not `ready`, as while it starts, has only its name."""

    name: str
    ready: bool
    network: str | None = None
    routing: str | None = None
    datapath: str | None = None
    switches: int | None = None
    controller: str | None = None


@dataclass(frozen=True)
class Labs(Record):
    labs: tuple[LabSummary, ...]


def labs() -> Labs:
    """This user's labs."""
    found = []
    for name in runtime.lab_names():
        try:
            lab = Lab.attach(name).status()
            found.append(
                LabSummary(
                    name, True, lab.network, lab.routing, lab.datapath, lab.switches, lab.controller
                )
            )
        except HoplabError as error:
            if isinstance(error, OtherVersion):
                warn(str(error))
            if name in runtime.lab_names():
                found.append(LabSummary(name, False))
    return Labs(tuple(found))
