"""The arrays that hold a wormhole network.

A *port* is a wire that carries one flit a cycle. Ports are numbered: the directed links, then
the hosts' injection ports, their ejection ports, and a sink for each link, which absorbs the
worms that end there. Port `p` has the virtual *channels* `p*vcs` to `p*vcs + vcs - 1`. A channel
is the buffer at the port's far end together with the credits at its near end. Flits are only
counted: they keep their order, so a buffer needs no more than the queue of its packets.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.sim.compiled import NONE, Records, layout, records
from hoplab.sim.packets import Pool, empty_pool
from hoplab.sim.routes import Routes, directed_links, links_between, routes_of
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_CHANNELS = 8_000_000
MAX_WHEEL_ENTRIES = 64_000_000

PORT = layout(
    read="i8",  # the last cycle in which one of its buffers asked for the switch
    written="i8",  # the last cycle in which a flit entered it
    carried="i8",  # flits so far
    node="i4",  # the router at its far end
    exit="i4",  # the ejection port for the packets that end there
)
CHANNEL = layout(
    flits="i4",  # in the buffer
    credits="i4",
    port="i4",
    packet="i4",  # the one at the front, once routed
    left="i4",  # its flits that have not left yet
    out="i4",  # the channel that it holds at the next port
    first="i4",  # the queue of the packets behind it
    last="i4",
    options="i2",  # how many hops it may choose from
    turn="i2",  # where its search for a free channel starts
    held="?",  # a packet is being sent into the buffer
    keeps="?",  # the front packet is a worm that leaves a copy here
)
OPTION = layout(channel="i4", count="i2", tag="i2")  # a hop, as a range of channels
VC_RANGE = layout(start="i4", count="i4")
HOST = layout(first="i4", last="i4")  # the queue of its packets that wait for a port
INJECTOR = layout(
    wake="i8",  # when it leaves the queue of those in start-up; `start` may be a hop later
    start="i8",
    next="i4",
    packet="i4",
    left="i4",
    channel="i4",
    turn="i4",
)
COUNTS = layout(
    now="i8",
    quiet_from="i8",  # no flit or credit is on a wire from this cycle on
    sending="i8",  # these three are the lengths of the lists of the same names
    heads="i8",
    moving="i8",
    created="i8",  # flits
    first="i4",  # the queue of the injectors in start-up, which is in order of `wake`
    last="i4",
)
BROADCAST = layout(message="i4", missing="i4", used="?")
RELAY = layout(  # a node's part in a broadcast
    arrival="i8",  # of its first copy
    copies="i4",
    send="i4",  # its next send
    end="i4",
    unsent="i4",  # the sends of its current step that have not left yet
)
SEND = layout(destination="i4", tag="i4", leg="i4", ends_step="?")
LEG = layout(link="i4", keeps="?")  # a node on a worm's path; the last has the link NONE


@dataclass(frozen=True)
class Hardware(Record):
    """The routers and hosts. Delays are in cycles; `ports` is None for all-port nodes."""

    vcs: int
    buffer: int
    packet_flits: int
    hop_delay: int
    injection_delay: int
    startup: int
    ports: int | None

    def zero_load_latency(self, hops: float) -> float:
        """From a packet's creation to its tail's arrival, over `hops` links of an idle network."""
        windows, rest = divmod(self.packet_flits - 1, self.buffer)
        round_trip = max(self.hop_delay, self.injection_delay) + self.credit_delay
        tail = windows * max(self.buffer, round_trip) + rest
        return self.startup + self.injection_delay + self.hop_delay * (hops + 1) + tail

    @property
    def credit_delay(self) -> int:
        """A credit goes back over the wire but through no allocator."""
        return max(1, self.hop_delay - 1)


class Constants(NamedTuple):
    """What the kernel needs of `Hardware`, and where each kind of port begins."""

    vcs: int
    packet_flits: int
    hop_delay: int
    credit_delay: int
    injection_delay: int
    startup: int
    host_ports: int
    first_injection: int
    first_ejection: int
    first_sink: int


class Wheel(NamedTuple):
    """The channels that get a flit, or a credit, in cycle `t`: row `t` modulo the rows."""

    channels: Ints
    filled: Ints


class Broadcasts(NamedTuple):
    """The broadcasts under way. Each has a slot, which is the first index of every array."""

    slots: Records
    relays: Records
    sends: Records
    legs: Records


class Network(NamedTuple):
    """Everything that the kernel reads and writes."""

    constants: Constants
    routes: Routes
    vc_range: Records  # by tag
    pool: Pool
    broadcasts: Broadcasts
    counts: Records
    ports: Records
    channels: Records
    options: Records  # by channel and choice
    hosts: Records
    injectors: Records
    flits: Wheel
    credits: Wheel
    sending: Ints  # the injectors that are past their start-up
    heads: Ints  # the channels whose front packet needs a next channel, longest waiting first
    moving: Ints  # the channels whose front packet has one, least recently served first
    served: Ints  # scratch space for reordering `moving`


def vc_classes(table: ForwardingTable) -> int:
    """The fewest virtual channels that the table works with."""
    return max(table.vc_class) + 1


def build_network(table: ForwardingTable, hardware: Hardware) -> Network:
    """An empty network at cycle 0."""
    hosts = table.topology.endpoints
    constants = _constants(table, hardware)
    ports = _ports(table, constants)
    buffers = constants.first_ejection * hardware.vcs
    rows = 1 << max(hardware.hop_delay, hardware.injection_delay).bit_length()
    _require_room(table, len(ports) * hardware.vcs, rows * constants.first_ejection)
    flits, credits = (
        Wheel(np.zeros((rows, constants.first_ejection), np.int32), np.zeros(rows, np.int32))
        for _ in range(2)
    )
    return Network(
        constants=constants,
        routes=routes_of(table),
        vc_range=_vc_ranges(table, hardware.vcs),
        pool=empty_pool(),
        broadcasts=Broadcasts(
            records(0, BROADCAST), *(records((0, 0), kind) for kind in (RELAY, SEND, LEG))
        ),
        counts=records(1, COUNTS, first=NONE),
        ports=ports,
        channels=_channels(len(ports), hardware),
        options=records((buffers, table.port.shape[3] if table.mode != "hashed" else 1), OPTION),
        hosts=records(hosts, HOST, first=NONE),
        injectors=records(hosts * constants.host_ports, INJECTOR, packet=NONE, channel=NONE),
        flits=flits,
        credits=credits,
        sending=np.zeros(hosts * constants.host_ports, np.int32),
        heads=np.zeros(buffers, np.int32),
        moving=np.zeros(buffers, np.int32),
        served=np.zeros(buffers, np.int32),
    )


def host_ports(table: ForwardingTable, ports: int | None) -> int:
    """An all-port host has as many ports as the best-connected host's switch has links."""
    links = (table.topology.adjacency[: table.topology.endpoints] >= 0).sum(axis=1)
    most = max(1, int(links.max()))
    return min(ports or most, most)


def _constants(table: ForwardingTable, hardware: Hardware) -> Constants:
    links = 2 * len(table.topology.links)
    per_host = host_ports(table, hardware.ports)
    injection_ports = table.topology.endpoints * per_host
    return Constants(
        vcs=hardware.vcs,
        packet_flits=hardware.packet_flits,
        hop_delay=hardware.hop_delay,
        credit_delay=hardware.credit_delay,
        injection_delay=hardware.injection_delay,
        startup=hardware.startup,
        host_ports=per_host,
        first_injection=links,
        first_ejection=links + injection_ports,
        first_sink=links + 2 * injection_ports,
    )


def _ports(table: ForwardingTable, constants: Constants) -> Records:
    """The inputs of a router share its host's ejection ports in rotation."""
    per_host = constants.host_ports
    ports = records(constants.first_sink + constants.first_injection, PORT, read=NONE, written=NONE)
    injectors = np.arange(table.topology.endpoints * per_host)
    tail, head = directed_links(table.topology)
    node = np.concatenate([head, injectors // per_host])
    side = np.concatenate([links_between(table.topology, head, tail), injectors]) % per_host
    ports["node"][: len(node)] = node
    ports["exit"][: len(node)] = constants.first_ejection + node * per_host + side
    return ports


def _channels(ports: int, hardware: Hardware) -> Records:
    port = np.arange(ports * hardware.vcs) // hardware.vcs
    return records(
        len(port), CHANNEL, port=port, credits=hardware.buffer, packet=NONE, out=NONE, first=NONE
    )


def _vc_ranges(table: ForwardingTable, vcs: int) -> Records:
    """The channels are divided evenly among the classes; the lower classes get the remainder."""
    classes = vc_classes(table)
    bounds = -(-np.arange(classes + 1) * vcs // classes)
    of_tag = np.array(table.vc_class)
    return records(table.tags, VC_RANGE, start=bounds[of_tag], count=np.diff(bounds)[of_tag])


def _require_room(table: ForwardingTable, channels: int, wheel_entries: int) -> None:
    if channels > MAX_CHANNELS or wheel_entries > MAX_WHEEL_ENTRIES:
        mend = "fewer virtual channels or ports" if channels > MAX_CHANNELS else "shorter delays"
        raise InputError(f"{table.topology.name} would not fit in memory like this: give {mend}")
