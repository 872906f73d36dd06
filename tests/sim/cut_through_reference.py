"""Cut-through switching, slowly: every buffer is looked at in every cycle, with exact fractions.

It shares no code with the kernel. A link is a pair of ends; host h is the end `("host", h)`.
"""

from collections import Counter, defaultdict, deque
from fractions import Fraction
from itertools import cycle, islice
from math import ceil, floor
from types import SimpleNamespace


class Reference:
    """Networks whose hosts have plain links, under tables that take the first hop with room."""

    def __init__(self, table, router):
        self.table, self.router, self.topology = table, router, table.topology
        self.speedup = Fraction(router.speedup or 1)
        self.buffers = defaultdict(deque)  # by link and virtual channel
        self.used, self.returning = Counter(), defaultdict(list)  # credits
        self.busy = Counter()  # until when, for each part of a switch
        self.arrived = {}
        classes = range(max(table.vc_class) + 1)
        others = cycle(each for each in classes if each not in table.escape_classes)
        self.classes = sorted([*classes, *islice(others, router.vcs - len(classes))])  # by channel

    def run(self, offers, cycles):
        """The cycle in which each packet arrived, by its `salt`."""
        for now in range(cycles):
            for channel, flits in self.returning.pop(now, ()):
                self.used[channel] -= flits
            for offer in offers[offers["created"] == now]:
                packet = SimpleNamespace(**{name: int(offer[name]) for name in offer.dtype.names})
                packet.flits, packet.hops = self.router.packet_flits - packet.short, None
                packet.head = now + self.router.startup
                self.buffers[(None, ("host", packet.source)), 0].append(packet)
            while self.round(now):
                pass
        return self.arrived

    def round(self, now):
        requests = []
        for channel, packets in self.buffers.items():
            if packets and packets[0].head <= now and self.free(("buffer", channel), now):
                packet = packets[0]
                packet.hops = packet.hops or self.choose(packet, channel[0][1])
                for escapes, hop in enumerate(packet.hops):
                    if self.roomiest(*hop):
                        requests.append(((packet.created, escapes, order(channel)), channel, hop))
                        break
        granted, accepted = {}, {}
        for _, channel, hop in sorted(requests):
            if self.free(("input", channel[0]), now) and self.free(("output", hop[0]), now):
                granted.setdefault(hop[0], (channel, hop))
        for channel, hop in granted.values():
            accepted.setdefault(channel[0], (channel, hop))
        for channel, hop in accepted.values():
            self.move(channel, *hop, now)
        return bool(accepted)

    def choose(self, packet, at):
        """A hop, and perhaps an escape hop: each a link and a tag."""
        table, goal = self.table, self.topology.switch_of[packet.destination]
        if is_host(at):
            return [((at, int(self.topology.switch_of[at[1]])), packet.tag)]
        if at == goal:
            return [((at, ("host", packet.destination)), packet.tag)]
        state = packet.tag, at, goal
        hops = [
            ((at, int(self.topology.adjacency[at, port])), int(tag))
            for port, tag in zip(table.port[state], table.next_tag[state], strict=True)
            if port >= 0
        ]
        hops.sort(key=lambda hop: not self.roomiest(*hop))
        escapes = [hop for hop in hops if table.vc_class[hop[1]] in table.escape_classes]
        return [hop for hop in hops if hop not in escapes][:1] + escapes[:1]

    def roomiest(self, link, tag):
        """The emptiest channel that a packet may take, if the largest packet fits in it."""
        if is_host(link[1]):
            return link, 0
        vcs, lanes = self.router.vcs, ceil(self.width(link))
        own = [
            (link, vc)
            for vc in range(vcs * lanes)
            if is_host(link[0]) or self.classes[vc // lanes] == self.table.vc_class[tag]
        ]
        best = min(own, key=self.used.__getitem__)
        return best if self.used[best] + self.router.packet_flits <= self.router.buffer else None

    def move(self, channel, link, tag, now):
        router, busy, packet = self.router, self.busy, self.buffers[channel].popleft()
        flits, width, came_by = packet.flits, self.width(link), channel[0]
        pace = 1 if is_host(link[0]) else self.speedup
        self.occupy(("input", came_by), now, Fraction(flits) / pace / ceil(self.width(came_by)))
        self.occupy(("buffer", channel), now, Fraction(flits) / pace)
        if is_host(link[0]):
            busy["buffer", channel] += router.startup
        else:
            tail_in = packet.head + flits - 1
            busy["buffer", channel] = max(busy["buffer", channel], tail_in + 1 / pace)
            back = max(1, router.hop_delay - 1) + self.cycles(came_by) - 1
            self.returning[ceil(busy["buffer", channel]) - 1 + back].append((channel, flits))

        start = self.occupy(("wire", link), now, flits / width)
        self.occupy(("output", link), now, flits / max(width, 1) / pace)
        queue = ceil(width) * router.vcs * router.buffer / width if pace > 1 else 0
        busy["output", link] = max(busy["output", link], busy["wire", link] - queue)
        delay = router.injection_delay if is_host(link[0]) else router.hop_delay
        tail = max(floor(start) + flits - 1, ceil(busy["wire", link]) - 1)
        tail += delay + self.cycles(link) - 1
        if is_host(link[1]):
            self.arrived[packet.salt] = tail
        else:
            onward = self.roomiest(link, tag)
            packet.head, packet.tag, packet.hops = tail - flits + 1, tag, None
            self.used[onward] += flits
            self.buffers[onward].append(packet)

    def free(self, part, now):
        return self.busy[part] < now + 1

    def occupy(self, part, now, cycles):
        start = max(self.busy[part], now)
        self.busy[part] = start + cycles
        return start

    def width(self, link):
        if any(map(is_host, link)):
            return Fraction(1)
        properties = self.topology.link(*link)
        return Fraction(properties.rate / self.topology.unit_rate if properties.rate else 1)

    def cycles(self, link):
        return 1 if any(map(is_host, link)) else int(self.topology.link(*link).cycles or 1)


def is_host(end):
    return isinstance(end, tuple)


def order(channel):
    """Ties go to links between switches, then to those from hosts, and then to hosts' queues."""
    (tail, head), vc = channel
    if tail is None:
        return 2, head[1], 0, vc
    return (1, tail[1], 0, vc) if is_host(tail) else (0, tail, head, vc)
