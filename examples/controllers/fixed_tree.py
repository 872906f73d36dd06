"""A learning switch for ring:N that avoids the storm by never using one link. It cannot reroute.

sudo hoplab run ring:4 --controller examples/controllers/fixed_tree.py --fail-link 0-1
"""

from ryu.app import simple_switch_13
from ryu.controller import ofp_event
from ryu.controller.handler import MAIN_DISPATCHER, set_ev_cls

UNUSED_PORT = 3  # of the first switch, s0: it leads to the last


class FixedTree(simple_switch_13.SimpleSwitch13):
    @set_ev_cls(ofp_event.EventOFPStateChange, MAIN_DISPATCHER)
    def block(self, event):
        switch = event.datapath
        if switch.id == 1:
            ofp, parser = switch.ofproto, switch.ofproto_parser
            mute = ofp.OFPPC_NO_RECV | ofp.OFPPC_NO_FWD
            address = switch.ports[UNUSED_PORT].hw_addr
            switch.send_msg(parser.OFPPortMod(switch, UNUSED_PORT, address, mute, mute))
