"""An OpenFlow 1.0 hub that floods along stplib's spanning tree, with short timers."""

from ryu.base import app_manager
from ryu.controller.handler import MAIN_DISPATCHER, set_ev_cls
from ryu.lib import stplib
from ryu.ofproto import ofproto_v1_0 as ofp
from ryu.ofproto import ofproto_v1_0_parser as parser

TIMERS = {"hello_time": 1, "fwd_delay": 2, "max_age": 5}


class SpanningHub(app_manager.RyuApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)
    _CONTEXTS = {"stplib": stplib.Stp}  # noqa: RUF012

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        kwargs["stplib"].set_config({dpid: {"bridge": TIMERS} for dpid in (1, 2, 3)})

    @set_ev_cls(stplib.EventPacketIn, MAIN_DISPATCHER)
    def flood(self, ev):
        switch, flood = ev.msg.datapath, [parser.OFPActionOutput(ofp.OFPP_FLOOD)]
        switch.send_packet_out(ev.msg.buffer_id, ev.msg.in_port, flood, ev.msg.data)
