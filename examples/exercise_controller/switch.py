"""Your controller. So far it is a hub: it sends every packet out of all other ports."""

from ryu.base import app_manager
from ryu.controller import ofp_event
from ryu.controller.handler import CONFIG_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from ryu.ofproto import ofproto_v1_3 as ofp
from ryu.ofproto import ofproto_v1_3_parser as parser


class Switch(app_manager.RyuApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def add_rule(self, switch, priority, match, actions):
        apply = parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, actions)
        switch.send_msg(
            parser.OFPFlowMod(switch, priority=priority, match=match, instructions=[apply])
        )

    @set_ev_cls(ofp_event.EventOFPSwitchFeatures, CONFIG_DISPATCHER)
    def on_switch(self, event):
        to_us = parser.OFPActionOutput(ofp.OFPP_CONTROLLER, ofp.OFPCML_NO_BUFFER)
        self.add_rule(event.msg.datapath, 0, parser.OFPMatch(), [to_us])

    @set_ev_cls(ofp_event.EventOFPPacketIn, MAIN_DISPATCHER)
    def on_packet(self, event):
        switch, port, data = event.msg.datapath, event.msg.match["in_port"], event.msg.data
        actions = [parser.OFPActionOutput(ofp.OFPP_FLOOD)]
        switch.send_msg(parser.OFPPacketOut(switch, ofp.OFP_NO_BUFFER, port, actions, data))
