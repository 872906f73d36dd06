"""A course's kind of app: a subclass of the learning switch, with threads, a helper and bugs."""

import os
import time

from monitor_ports import CRASH, EXIT, REFUSED
from ryu.app import simple_switch_13
from ryu.app.wsgi import ControllerBase  # noqa: F401
from ryu.controller import event, ofp_event
from ryu.controller.handler import MAIN_DISPATCHER, set_ev_cls
from ryu.lib import hub
from ryu.lib.packet import packet, udp
from ryu.topology.api import get_switch


class Question(event.EventBase):
    pass


class Monitor(simple_switch_13.SimpleSwitch13):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        hub.spawn(self.use_the_hub)
        sum(range(10**6))  # a thread that did not wait its turn would have run by now
        self.steps = ["made"]

    def use_the_hub(self):
        steps = self.steps
        steps.append(f"wait {hub.Event().wait(timeout=0.01)}")
        try:
            with hub.Timeout(0.01):
                time.sleep(1000)
        except hub.Timeout:
            steps.append("timeout")
        sleeper, timer = hub.spawn(hub.sleep, 1000), hub.spawn_after(0.01, steps.append, "wrong")
        timer.cancel()
        hub.sleep(0)
        hub.kill(sleeper)
        hub.joinall([sleeper])
        steps.append(hub.spawn_after(0.02, str, "timer").wait())
        while len(get_switch(self)) < 2:  # importing the API is all that starts the discovery
            hub.sleep(0.05)
        self.send_event(self.name, Question())
        while "answered" not in steps:
            hub.sleep(0.05)
        print("hub:", ", ".join(steps), "\N{CHECK MARK}")
        raise ValueError("from a thread")

    @set_ev_cls(Question)
    def ask_with_a_full_queue(self, ev):
        for _ in range(1000):
            self.send_event(self.name, event.EventBase())
        get_switch(self)
        self.steps.append("answered")

    @set_ev_cls(ofp_event.EventOFPPacketIn, MAIN_DISPATCHER)
    def obey(self, ev):
        switch, datagram = ev.msg.datapath, packet.Packet(ev.msg.data).get_protocol(udp.udp)
        order = datagram and switch.id == 1 and datagram.dst_port
        if order == CRASH:
            self.mac_to_port["nobody"]
        elif order == REFUSED:
            self.add_flow(switch, 5, switch.ofproto_parser.OFPMatch(tcp_dst=80), [])
        elif order == EXIT:
            os._exit(7)
