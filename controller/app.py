"""The os-ken application: OpenFlow 1.3 events in, a `Watcher`'s work out."""

import socket
from typing import Any

from os_ken.base import app_manager
from os_ken.controller import ofp_event, ofp_handler
from os_ken.controller.handler import DEAD_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from os_ken.ofproto import ofproto_v1_3

from hoplab.controller.connections import serve
from hoplab.controller.switch import Switch
from hoplab.controller.watcher import Watcher


class HoplabApp(app_manager.OSKenApp):  # type: ignore[misc]
    """Keeps the watcher's picture of the switches and their ports up to date."""

    OFP_VERSIONS = (ofproto_v1_3.OFP_VERSION,)

    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self.watcher = watcher
        switches = watcher.addressing.switches
        self.known = {switch.datapath_id: node for node, switch in enumerate(switches)}
        self.switches: dict[Any, Switch] = {}

    @set_ev_cls(  # type: ignore[untyped-decorator]
        ofp_event.EventOFPStateChange, [MAIN_DISPATCHER, DEAD_DISPATCHER]
    )
    def on_connection(self, event: Any) -> None:
        if event.state == MAIN_DISPATCHER and event.datapath.id in self.known:
            node = self.known[event.datapath.id]
            new = Switch(event.datapath, node, self.watcher.addressing)
            self.switches[event.datapath] = new
            new.hear_only_ports()
            self.watcher.connected(new)
        elif switch := self.switches.pop(event.datapath, None):
            switch.receive(None)
            self.watcher.disconnected(switch)

    @set_ev_cls(ofp_event.EventOFPPortStatus, MAIN_DISPATCHER)  # type: ignore[untyped-decorator]
    def on_port_status(self, event: Any) -> None:
        if switch := self.switches.get(event.msg.datapath):
            switch.update_port(event.msg.desc, event.msg.reason == ofproto_v1_3.OFPPR_DELETE)
            self.watcher.wake()

    @set_ev_cls(  # type: ignore[untyped-decorator]
        [
            ofp_event.EventONFBundleCtrlMsg,
            ofp_event.EventOFPErrorMsg,
            ofp_event.EventOFPFlowStatsReply,
            ofp_event.EventOFPGroupDescStatsReply,
        ],
        MAIN_DISPATCHER,
    )
    def on_reply(self, event: Any) -> None:
        if switch := self.switches.get(event.msg.datapath):
            switch.receive(event.msg)


class _Handshake(ofp_handler.OFPHandler):  # type: ignore[misc]
    """os-ken's greeting of switches. It is never started, since it would listen on TCP."""

    def send_event(self, name: str, event: Any, state: str | None = None) -> None:
        """Call an application's handlers at once. They never wait, so they need no thread."""
        for handler in app_manager.lookup_service_brick(name).get_handlers(event, state):
            handler(event)


def serve_switches(listener: socket.socket, watcher: Watcher) -> None:
    """Run the application for every switch that connects to `listener`, for ever."""
    manager = app_manager.AppManager.get_instance()
    manager.instantiate(_Handshake)
    manager.instantiate(HoplabApp, watcher)
    serve(listener)
