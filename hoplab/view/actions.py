"""All that the page may ask of a lab. Parts are given by number, and no text names a file."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hoplab.api.lab import Lab
from hoplab.common.errors import HoplabError, InputError
from hoplab.common.values import Choice, Flag, Quantity, Whole
from hoplab.common.wording import readable
from hoplab.emu.traffic.options import TrafficOptions
from hoplab.topo.analysis.patterns import PATTERNS
from hoplab.topo.topology import Topology
from hoplab.view.board import Board
from hoplab.view.tasks import Task
from hoplab.view.watcher import READING_SECONDS, Watcher

Request = Mapping[str, Any]

PAGE_PATTERNS = (*PATTERNS, "pair")
HOTSPOT_SHARE = 0.5
LOAD = Quantity({"%": 0.01}, 1e-4, 10, "a share of the links' rate, from 0.01% to 1000%")
TRAFFIC_SECONDS = Whole(1, 3600)
PING_SECONDS, PING_INTERVAL, IPERF_SECONDS = 600, 0.25, 20
PLOTTED_PINGS = 240
MAX_PROBED_PAIRS = 128 * 127


class Actions:
    """Carries out requests, and posts the sections `pair`, `traffic`, `meter` and `probe`."""

    def __init__(self, lab: Lab, topology: Topology, board: Board, watcher: Watcher) -> None:
        self._lab, self._topology, self._board, self._watcher = lab, topology, board, watcher
        self._tasks = {name: Task(name, lab.name, board) for name in ("traffic", "meter", "probe")}
        self._pair: tuple[int, int] | None = None
        self._tracing = threading.RLock()
        self._by_name: dict[str, Callable[[Request], object]] = {
            "fail": lambda request: lab.fail(*self._part(request)),
            "repair": lambda request: lab.repair(*self._part(request)),
            "repair-all": lambda _: lab.repair(),
            "trace": self._choose_pair,
            "clear": lambda _: self._set_pair(None),
            "ping": self._ping,
            "iperf": self._iperf,
            "traffic": self._traffic,
            "probe": self._probe,
            "stop": lambda request: self._tasks[_chosen(request, "task", self._tasks)].stop(),
        }

    def perform(self, request: Request) -> None:
        """Do what the request's `action` names."""
        if self._watcher.ended:
            raise InputError(f"the lab '{self._lab.name}' has ended")
        self._by_name[_chosen(request, "action", self._by_name)](request)
        self._watcher.hurry()

    def stop(self) -> None:
        """End all work that is going on."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(Task.stop, self._tasks.values()))

    def retrace(self) -> None:
        """Trace the chosen pair again, without waiting for it."""
        threading.Thread(target=self._trace, daemon=True).start()

    def _part(self, request: Request) -> tuple[Any, ...]:
        """The arguments of `fail` for a `link` or a `node` of the page. A host's link is a host."""
        topology, links = self._topology, self._topology.links
        if "link" in request:
            link = _number(request, "link", len(links) + topology.endpoints)
            return ("link", *links[link]) if link < len(links) else ("host", link - len(links))
        node = _number(request, "node", topology.nodes + topology.endpoints)
        return ("node", node) if node < topology.nodes else ("host", node - topology.nodes)

    def _choose_pair(self, request: Request) -> None:
        a, b = (
            _number(request, end, self._topology.endpoints) for end in ("source", "destination")
        )
        if a == b:
            raise InputError(f"both ends are {self._topology.host_name(a)}: choose two hosts")
        self._set_pair((a, b))

    def _set_pair(self, pair: tuple[int, int] | None) -> None:
        with self._tracing:
            if pair != self._pair:
                self._tasks["meter"].clear()
            self._pair = pair
            self._trace()

    def _trace(self) -> None:
        with self._tracing:
            if not self._pair:
                return self._board.post(pair=None)
            source, destination = self._pair
            pair: dict[str, object] = {"source": source, "destination": destination}
            try:
                pair["trace"] = self._lab.trace(source, destination).to_json()
            except HoplabError as error:
                pair["cause"] = str(error)
            self._board.post(pair={**pair, "at": time.time()})

    def _chosen_pair(self) -> tuple[int, int, str]:
        if not (pair := self._pair):
            raise InputError("no hosts are chosen: trace a pair first")
        return *pair, " → ".join(map(self._topology.host_name, pair))

    def _ping(self, _: Request) -> None:
        source, destination, names = self._chosen_pair()
        task = self._tasks["meter"]

        def work(lab: Lab) -> None:
            start, points = time.monotonic(), []
            while (at := time.monotonic() - start) < PING_SECONDS:
                points.append((round(at, 2), lab.ping(source, destination, count=1).rtt_ms))
                lost = sum(rtt is None for _, rtt in points)
                task.report(points=points[-PLOTTED_PINGS:], sent=len(points), lost=lost)
                task.pause(PING_INTERVAL)

        task.start(f"Ping {names}", work, tool="ping", points=[], sent=0, lost=0)

    def _iperf(self, _: Request) -> None:
        source, destination, names = self._chosen_pair()
        task, row = self._tasks["meter"], len(self._topology.links) + destination

        def plot_arrivals(done: threading.Event) -> None:
            """iperf3 reports only at its end, so the receiver's link is plotted meanwhile."""
            first = before = self._watcher.latest
            points = []
            while not done.wait(READING_SECONDS / 2):
                now = self._watcher.latest
                if (seconds := now.at_s - before.at_s) >= READING_SECONDS / 2:
                    bits = 8 * int(now.bytes[row, 0] - before.bytes[row, 0])
                    points.append((round(now.at_s - first.at_s, 2), round(bits / seconds)))
                    task.report(points=points)
                    before = now

        def work(lab: Lab) -> None:
            done = threading.Event()
            with ThreadPoolExecutor(1) as pool:
                pool.submit(plot_arrivals, done)
                try:
                    result = lab.iperf(source, destination, seconds=IPERF_SECONDS)
                finally:
                    done.set()
            summary = f"{readable(result.mbit_per_s)} Mbit/s, {result.retransmits:,} retransmits"
            points = [(each.at_s, 1e6 * each.mbit_per_s) for each in result.flows[0].timeline]
            task.report(summary=summary, points=points)
            self._board.add_event("note", f"iperf {names}", summary)

        plot = {"receiver": self._topology.host_name(destination), "seconds": IPERF_SECONDS}
        task.start(f"iperf {names}", work, tool="iperf", points=[], **plot)

    def _traffic(self, request: Request) -> None:
        pattern = _chosen(request, "pattern", PAGE_PATTERNS)
        title = f"{pattern.capitalize()} traffic"
        options: dict[str, Any] = {
            "pattern": pattern,
            "seconds": TRAFFIC_SECONDS.read("the time in seconds", request.get("seconds")),
            "tcp": Flag().read("tcp", request.get("tcp", False)),
        }
        if pattern == "pair":
            source, destination, names = self._chosen_pair()
            options |= {"pattern": None, "pairs": [(source, destination)]}
            title = f"Traffic {names}"
        elif pattern == "hotspot":
            host = self._pair[1] if self._pair else 0
            options["pattern"] = f"hotspot:{self._topology.host_name(host)},{HOTSPOT_SHARE}"
            title += f" to {self._topology.host_name(host)}"
        rate = str(request.get("rate", "")).strip()
        if rate.endswith("%"):
            if not ((shaping := self._watcher.latest.shaping) and shaping.unit_mbit_per_s):
                raise InputError("this lab's links have no rate: give a host's, as in 2mbit")
            options["load"] = LOAD.read("the rate", rate)
        elif rate:
            options["host_rate"] = TrafficOptions.options()["host_rate"].kind.read("the rate", rate)

        def work(lab: Lab) -> None:
            report = lab.traffic(**options)
            counts = f"{report.delivered:,} of {report.sent:,} packets delivered"
            self._board.add_event("note", f"{title} has ended", counts, *report.reasons)

        form = {"pattern": pattern, "rate": rate, "seconds": options["seconds"]}
        self._tasks["traffic"].start(title, work, tcp=options["tcp"], **form)

    def _probe(self, _: Request) -> None:
        task, hosts = self._tasks["probe"], self._topology.endpoints
        sample = MAX_PROBED_PAIRS if hosts * (hosts - 1) > MAX_PROBED_PAIRS else None

        def work(lab: Lab) -> None:
            report = lab.probe(pairs=sample)
            result = {
                "delivered": report.by_pair,
                "lost": report.lost,
                "unreachable": report.unreachable,
                "cut_off": report.unreachable_pairs[:MAX_PROBED_PAIRS],
                "latency_us": report.latency_us.to_json(),
                "sampled": bool(sample),
                "reasons": report.reasons,
            }
            task.report(result=result)
            counts = f"{report.delivered:,} of {report.pairs:,} pairs delivered"
            self._board.add_event("note", "The probe has ended", counts)

        task.start("The probe", work)


def _chosen(request: Request, key: str, choices: Any) -> str:
    return Choice(key, choices).read(key, request.get(key))


def _number(request: Request, key: str, count: int) -> int:
    return Whole(0, count - 1).read(key, request.get(key))
