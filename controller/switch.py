"""The controller's view of one connected switch."""

from collections.abc import Iterable
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from os_ken.ofproto import ofproto_v1_3 as ofp
from os_ken.ofproto import ofproto_v1_3_parser as parser

from hoplab.common.errors import NetworkError
from hoplab.controller.addressing import Addressing
from hoplab.controller.changes import Phase
from hoplab.controller.openflow import bundle, read_group, read_rule
from hoplab.controller.rules import Rule, SwitchRules

REPLY_SECONDS = 60


class SwitchGone(Exception):
    """The switch disconnected while we waited for its answer."""


class Switch:
    """Requests are sent to all switches first and awaited afterwards, so they overlap.

    `held` is what the switch is known to hold, or None if it has to be asked. `dead_ports` are
    those of the network's ports that the switch lacks or reports down.
    """

    def __init__(self, datapath: Any, node: int, addressing: Addressing) -> None:
        self.datapath = datapath
        self.node = node
        self.name = addressing.switches[node].name
        self.held: SwitchRules | None = None
        self._ports = tuple(addressing.interfaces(node))
        self.dead_ports = frozenset(self._ports)
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._xids = count(1)
        self._xid = 0
        for port in datapath.ports.values():
            self.update_port(port)

    def hear_only_ports(self) -> None:
        """Ask for no packets and no removed flows, which are for a user's controller."""
        every_change = 1 << ofp.OFPPR_ADD | 1 << ofp.OFPPR_DELETE | 1 << ofp.OFPPR_MODIFY
        request = parser.OFPSetAsync(self.datapath, [0, 0], [every_change] * 2, [0, 0])
        request.set_xid(0)  # no request's, so that a refusal is ignored
        self.datapath.send_msg(request)

    def update_port(self, port: Any, deleted: bool = False) -> None:
        """A port is live while it has carrier and, where BFD runs, its far end answers."""
        if port.state & ofp.OFPPS_LIVE and not deleted:
            self.dead_ports -= {port.port_no}
        elif port.port_no in self._ports:
            self.dead_ports |= {port.port_no}

    def receive(self, reply: Any) -> None:
        """Takes a reply from the connection's thread; None when the connection has ended."""
        self._replies.put(reply)

    def send_phase(self, phase: Phase) -> None:
        self._xid = next(self._xids)
        self.datapath.send(bundle(phase, self._xid))

    def confirm_phase(self) -> None:
        """Returns when the switch has committed the phase; raises if it refused any of it."""
        while self._next_reply().type != ofp.ONF_BCT_COMMIT_REPLY:
            pass

    def ask_rules(self) -> None:
        self._xid = next(self._xids)
        for kind in parser.OFPFlowStatsRequest, parser.OFPGroupDescStatsRequest:
            request = kind(self.datapath)
            request.set_xid(self._xid)
            self.datapath.send_msg(request)

    def read_rules(self) -> tuple[SwitchRules, dict[Rule, tuple[int, int]]]:
        """The answer to `ask_rules`: rules and groups, and each rule's packets and bytes."""
        counters = {read_rule(s): (s.packet_count, s.byte_count) for s in self._multipart()}
        groups = frozenset(map(read_group, self._multipart()))
        return SwitchRules(frozenset(counters), groups), counters

    def _multipart(self) -> Iterable[Any]:
        more = True
        while more:
            reply = self._next_reply()
            more = reply.flags & ofp.OFPMPF_REPLY_MORE
            yield from reply.body

    def _next_reply(self) -> Any:
        while True:
            try:
                reply = self._replies.get(timeout=REPLY_SECONDS)
            except Empty:
                raise NetworkError(
                    f"switch {self.name} did not answer the controller in {REPLY_SECONDS} s"
                ) from None
            if reply is None:
                self._replies.put(None)
                raise SwitchGone
            if reply.xid != self._xid:
                continue  # left over from a refused bundle
            if isinstance(reply, parser.OFPErrorMsg):
                if reply.type == ofp.OFPET_EXPERIMENTER:
                    reason = f"bundle error {reply.exp_type}"
                else:
                    reason = ofp.ofp_error_code_to_str(reply.type, reply.code)
                raise NetworkError(f"switch {self.name} refused a rule: {reason}")
            return reply
