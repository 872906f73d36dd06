"""A learning switch for OpenFlow 1.3. It floods what it does not know, so it needs a tree.

It also stands in for Ryu's `simple_switch_13`, and so has the names that its subclasses use.
"""

from typing import Any

from os_ken.base.app_manager import OSKenApp
from os_ken.controller.handler import CONFIG_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from os_ken.controller.ofp_event import EventOFPPacketIn, EventOFPSwitchFeatures
from os_ken.lib.packet.ether_types import ETH_TYPE_LLDP
from os_ken.lib.packet.ethernet import ethernet
from os_ken.ofproto import ofproto_v1_3 as ofp
from os_ken.ofproto import ofproto_v1_3_parser as parser


class SimpleSwitch13(OSKenApp):  # type: ignore[misc]
    """Learns each sender's port, and gives a pair of hosts a rule once it knows both."""

    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.mac_to_port: dict[int, dict[str, int]] = {}

    def add_flow(
        self, datapath: Any, priority: int, match: Any, actions: Any, buffer_id: int | None = None
    ) -> None:
        """Install a rule that applies `actions`."""
        rule = parser.OFPFlowMod(
            datapath,
            priority=priority,
            match=match,
            instructions=[parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, actions)],
            buffer_id=buffer_id or ofp.OFP_NO_BUFFER,
        )
        datapath.send_msg(rule)

    @set_ev_cls(EventOFPSwitchFeatures, CONFIG_DISPATCHER)  # type: ignore[untyped-decorator]
    def switch_features_handler(self, ev: Any) -> None:
        """Have a new switch send us every packet that no other rule takes."""
        to_us = parser.OFPActionOutput(ofp.OFPP_CONTROLLER, ofp.OFPCML_NO_BUFFER)
        self.add_flow(ev.msg.datapath, 0, parser.OFPMatch(), [to_us])

    @set_ev_cls(EventOFPPacketIn, MAIN_DISPATCHER)  # type: ignore[untyped-decorator]
    def _packet_in_handler(self, ev: Any) -> None:
        switch, arrival, data = ev.msg.datapath, ev.msg.match["in_port"], ev.msg.data
        frame = ethernet.parser(data)[0]
        if frame.ethertype == ETH_TYPE_LLDP:  # another app's discovery, for one link only
            return
        ports = self.mac_to_port.setdefault(switch.id, {})
        if frame.src not in ports:
            self.logger.info("switch %d has %s on port %d", switch.id, frame.src, arrival)
        ports[frame.src] = arrival
        onward = [parser.OFPActionOutput(ports.get(frame.dst, ofp.OFPP_FLOOD))]
        if frame.dst in ports:
            pair = parser.OFPMatch(in_port=arrival, eth_src=frame.src, eth_dst=frame.dst)
            self.add_flow(switch, 1, pair, onward)
        switch.send_msg(parser.OFPPacketOut(switch, ofp.OFP_NO_BUFFER, arrival, onward, data))
