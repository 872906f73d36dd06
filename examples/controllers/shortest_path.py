"""A Ryu app that discovers the network, and gives each pair of hosts a shortest path.

It works on networks with cycles, and reroutes when a link or a switch dies.

    sudo hoplab run ring:5 --controller examples/controllers/shortest_path.py
    ryu-manager --observe-links examples/controllers/shortest_path.py   # for Mininet
"""

import networkx as nx
from ryu.base import app_manager
from ryu.controller import ofp_event
from ryu.controller.handler import CONFIG_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from ryu.lib.packet import ether_types, ethernet, packet
from ryu.ofproto import ofproto_v1_3 as ofp
from ryu.ofproto import ofproto_v1_3_parser as parser
from ryu.topology import api, event

PATH_COOKIE = 1  # marks the rules of paths, so that they can be deleted together


class ShortestPath(app_manager.RyuApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.switches = {}  # by datapath id
        self.graph = nx.DiGraph()  # of datapath ids; a link has the port that it leaves by
        self.hosts = {}  # the datapath id and the port of each MAC address
        self.rules = {}  # the port for each datapath id, source and destination

    @set_ev_cls(ofp_event.EventOFPSwitchFeatures, CONFIG_DISPATCHER)
    def ask_for_packets(self, ev):
        add_rule(ev.msg.datapath, 0, parser.OFPMatch(), ofp.OFPP_CONTROLLER)

    @set_ev_cls([event.EventSwitchEnter, event.EventSwitchReconnected, event.EventSwitchLeave])
    @set_ev_cls([event.EventLinkAdd, event.EventLinkDelete])
    def network_changed(self, ev):
        """Draw the graph again, and delete all paths. Each pair's next packet finds a new one."""
        switches = {switch.dp.id: switch.dp for switch in api.get_all_switch(self)}
        graph = nx.empty_graph(switches, nx.DiGraph)
        for link in api.get_all_link(self):
            if link.src.dpid in switches and link.dst.dpid in switches:
                graph.add_edge(link.src.dpid, link.dst.dpid, port=link.src.port_no)
        if switches != self.switches or graph.edges != self.graph.edges:
            self.switches, self.graph, self.rules = switches, graph, {}
            for switch in switches.values():
                delete_paths(switch)
            self.logger.info("%d switches, %d one-way links", len(graph), graph.size())

    @set_ev_cls(ofp_event.EventOFPPacketIn, MAIN_DISPATCHER)
    def packet_in(self, ev):
        frame = packet.Packet(ev.msg.data).get_protocol(ethernet.ethernet)
        here = ev.msg.datapath.id, ev.msg.match["in_port"]
        if frame.ethertype == ether_types.ETH_TYPE_LLDP or here[0] not in self.switches:
            return
        # No switch passes a frame on unasked, so a host is where its first frame was seen.
        home = self.hosts.setdefault(frame.src, here)
        if frame.dst in self.hosts:
            rule = here[0], frame.src, frame.dst
            if rule not in self.rules:  # else the packet came before its rule did
                self.install_path(*rule)
            if rule in self.rules:
                send(ev.msg.datapath, [self.rules[rule]], ev.msg.data)
        elif here == home:  # else it is our own copy, back over a link that we do not know yet
            self.broadcast(home, ev.msg.data)

    def install_path(self, start, source, destination):
        """Install a pair's rules from the switch `start` on, if a path leads from there."""
        last, host_port = self.hosts[destination]
        if last not in self.graph or not nx.has_path(self.graph, start, last):
            return
        path = nx.shortest_path(self.graph, start, last)
        ports = [self.graph[a][b]["port"] for a, b in nx.utils.pairwise(path)] + [host_port]
        pair = parser.OFPMatch(eth_src=source, eth_dst=destination)
        for step in reversed(range(len(path))):
            add_rule(self.switches[path[step]], 1, pair, ports[step], PATH_COOKIE)
            self.rules[path[step], source, destination] = ports[step]
        self.logger.info("%s to %s: %s", source, destination, path)

    def broadcast(self, home, data):
        """Send a frame out of every port that is no link, since flooding would go round cycles."""
        taken = {home} | {(dpid, port) for dpid, _, port in self.graph.edges(data="port")}
        for dpid, switch in self.switches.items():
            ports = [p for p in switch.ports if p <= ofp.OFPP_MAX and (dpid, p) not in taken]
            send(switch, ports, data)


def add_rule(switch, priority, match, port, cookie=0):
    output = parser.OFPActionOutput(port, ofp.OFPCML_NO_BUFFER)
    instructions = [parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, [output])]
    switch.send_msg(
        parser.OFPFlowMod(switch, cookie, priority=priority, match=match, instructions=instructions)
    )


def delete_paths(switch):
    anywhere = {"out_port": ofp.OFPP_ANY, "out_group": ofp.OFPG_ANY}
    switch.send_msg(
        parser.OFPFlowMod(switch, PATH_COOKIE, PATH_COOKIE, command=ofp.OFPFC_DELETE, **anywhere)
    )


def send(switch, ports, data):
    outputs = [parser.OFPActionOutput(port) for port in ports]
    switch.send_msg(
        parser.OFPPacketOut(switch, ofp.OFP_NO_BUFFER, ofp.OFPP_CONTROLLER, outputs, data)
    )
