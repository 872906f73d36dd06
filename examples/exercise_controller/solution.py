"""A solution: a learning switch that keeps to a spanning tree of the links that LLDP finds."""

import networkx as nx
from ryu.base import app_manager
from ryu.controller import ofp_event
from ryu.controller.handler import CONFIG_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from ryu.lib.packet import ether_types, ethernet, packet
from ryu.ofproto import ofproto_v1_3 as ofp
from ryu.ofproto import ofproto_v1_3_parser as parser
from ryu.topology import event as topology

LEARNT = 1  # the cookie of the rules that a new tree makes wrong


class Switch(app_manager.RyuApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.switches = {}  # by datapath id
        self.links = nx.Graph()
        self.link_ports = set()  # (datapath id, port) of every link that was ever seen
        self.blocked = set()  # those of them that are not on the tree
        self.port_of = {}  # by (datapath id, MAC address)

    def add_rule(self, switch, priority, match, actions, cookie=0):
        apply = parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, actions)
        switch.send_msg(
            parser.OFPFlowMod(switch, cookie, priority=priority, match=match, instructions=[apply])
        )

    @set_ev_cls(ofp_event.EventOFPSwitchFeatures, CONFIG_DISPATCHER)
    def on_switch(self, event):
        self.switches[event.msg.datapath_id] = event.msg.datapath
        to_us = parser.OFPActionOutput(ofp.OFPP_CONTROLLER, ofp.OFPCML_NO_BUFFER)
        self.add_rule(event.msg.datapath, 0, parser.OFPMatch(), [to_us])

    @set_ev_cls([topology.EventLinkAdd, topology.EventLinkDelete])
    def on_link(self, event):
        a, b = event.link.src, event.link.dst
        ports = {(a.dpid, a.port_no), (b.dpid, b.port_no)}
        self.link_ports |= ports
        if isinstance(event, topology.EventLinkAdd):
            self.links.add_edge(a.dpid, b.dpid, ports=ports)
        else:
            self.links.remove_edges_from([(a.dpid, b.dpid)])
        tree = nx.minimum_spanning_tree(self.links).edges(data="ports")
        self.blocked = self.link_ports.difference(*(ports for _, _, ports in tree))
        self.forget()

    def forget(self):
        self.port_of.clear()
        for switch in self.switches.values():
            every = {"out_port": ofp.OFPP_ANY, "out_group": ofp.OFPG_ANY}
            switch.send_msg(
                parser.OFPFlowMod(switch, LEARNT, LEARNT, command=ofp.OFPFC_DELETE, **every)
            )

    @set_ev_cls(ofp_event.EventOFPPacketIn, MAIN_DISPATCHER)
    def on_packet(self, event):
        switch, port, data = event.msg.datapath, event.msg.match["in_port"], event.msg.data
        frame = packet.Packet(data).get_protocol(ethernet.ethernet)
        if frame.ethertype == ether_types.ETH_TYPE_LLDP or (switch.id, port) in self.blocked:
            return
        self.port_of[switch.id, frame.src] = port
        onward = self.port_of.get((switch.id, frame.dst))
        actions = [parser.OFPActionOutput(onward or ofp.OFPP_FLOOD)]
        if onward:
            match = parser.OFPMatch(in_port=port, eth_src=frame.src, eth_dst=frame.dst)
            self.add_rule(switch, 1, match, actions, LEARNT)
        switch.send_msg(parser.OFPPacketOut(switch, ofp.OFP_NO_BUFFER, port, actions, data))
