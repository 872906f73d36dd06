"""What a user asks of `traffic`, and what that comes to on a given lab."""

import math
from dataclasses import dataclass

import numpy as np

from hoplab.common.errors import InputError
from hoplab.emu.links.settings import FRAME_OVERHEAD, Shaping
from hoplab.emu.traffic.script import Line
from hoplab.topo.analysis.loads import Floats, loads
from hoplab.topo.analysis.patterns import share_among
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology

DEFAULT_SECONDS = 5.0
AFTER_SCRIPT_SECONDS = 2.0
DEFAULT_PACKETS_PER_SECOND = 1000  # from all hosts together
DEFAULT_UTILISATION = 0.5  # of the busiest link
DEFAULT_EXCHANGE = 10_000  # packets in all; from 1 to 10 a pair
MAX_PACKETS = 5_000_000


@dataclass(frozen=True, eq=False)
class Request:
    """The checked arguments of `Lab.traffic`. At most one of the three rates is given."""

    pattern: str
    matrix: Floats
    load: float | None
    host_bits_per_s: float | None
    host_packets_per_s: float | None
    seconds: float | None
    packets: int | None
    size: int
    tcp: bool
    steady: bool
    script: tuple[Line, ...]
    seed: int

    @property
    def frame_bits(self) -> int:
        return 8 * (self.size + FRAME_OVERHEAD)

    @property
    def paced(self) -> bool:
        return bool(self.load or self.host_bits_per_s or self.host_packets_per_s)

    @property
    def is_exchange(self) -> bool:
        """Whether a fixed amount is sent as fast as the network takes it."""
        by_default = self.pattern == "all-to-all" and not self.paced and not self.script
        return self.packets is not None or by_default

    @property
    def duration(self) -> float:
        """How long hosts may send."""
        if self.seconds or self.is_exchange:
            return self.seconds or math.inf
        return max([DEFAULT_SECONDS, *(line.at + AFTER_SCRIPT_SECONDS for line in self.script)])


def connected_matrix(request: Request, table: ForwardingTable) -> Floats:
    """The request's matrix without the pairs that are cut off. Hosts keep their rates."""
    matrix = request.matrix.copy()
    if request.is_exchange:
        matrix *= table.first_tag >= 0
    else:
        share_among(matrix, table.first_tag >= 0)
    if not matrix.any():
        raise InputError("no pair of this pattern is connected: choose another, or repair faults")
    return matrix


def link_rates(topology: Topology, shaping: Shaping) -> Floats:
    """Bits a second by node and port; infinite where there is no limit."""
    rates = np.full(topology.adjacency.shape, math.inf)
    for (a, b), settings in shaping.links.items():
        if settings.mbit_per_s:
            rates[a, topology.port(a, b)] = settings.mbit_per_s * 1e6
            rates[b, topology.port(b, a)] = settings.mbit_per_s * 1e6
    return rates


def gentle_rate(
    table: ForwardingTable, shaping: Shaping, matrix: Floats, frame_bits: int, utilisation: float
) -> float:
    """Packets a second from the busiest host: the default, or less to spare the busiest link."""
    busiest = (loads(table, matrix).link * frame_bits / link_rates(table.topology, shaping)).max()
    rate = DEFAULT_PACKETS_PER_SECOND / matrix.sum()
    return float(min(rate, utilisation / busiest) if busiest else rate)


def host_rate(request: Request, table: ForwardingTable, shaping: Shaping, matrix: Floats) -> float:
    """Packets a second from the busiest host."""
    if request.load:
        if not shaping.common.mbit_per_s:
            raise InputError(
                "--load is a share of the links' rate, and this lab has none: "
                "start it with --rate, or give --host-rate"
            )
        return request.load * shaping.common.mbit_per_s * 1e6 / request.frame_bits
    if request.host_bits_per_s:
        return request.host_bits_per_s / request.frame_bits
    return request.host_packets_per_s or gentle_rate(
        table, shaping, matrix, request.frame_bits, DEFAULT_UTILISATION
    )


def exchange_counts(request: Request, matrix: Floats) -> Floats:
    """The packets of each pair: `packets` for the heaviest, and for the others in proportion."""
    most = request.packets or min(max(DEFAULT_EXCHANGE // int(np.count_nonzero(matrix)), 1), 10)
    counts: Floats = np.rint(matrix / matrix.max() * most)
    require_few(counts.sum(), "lower --packets")
    return counts


def require_few(packets: float, mend: str) -> None:
    if packets > MAX_PACKETS:
        raise InputError(
            f"that is {packets:,.0f} packets, and one run sends {MAX_PACKETS:,} at most: {mend}"
        )
