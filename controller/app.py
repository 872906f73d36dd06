"""The os-ken application: OpenFlow 1.3 events in, a `Watcher`'s work out."""

import socket
import threading
from contextlib import closing
from typing import Any

from os_ken.base import app_manager
from os_ken.controller import controller, ofp_event, ofp_handler
from os_ken.controller.handler import DEAD_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from os_ken.ofproto import ofproto_v1_3

from hoplab.controller.switch import Switch
from hoplab.controller.watcher import Watcher


class HoplabApp(app_manager.OSKenApp):  # type: ignore[misc]
    """Keeps the watcher's picture of the switches and their ports up to date."""

    OFP_VERSIONS = (ofproto_v1_3.OFP_VERSION,)

    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self.watcher = watcher
        self.known = {
            switch.datapath_id: (node, switch.name)
            for node, switch in enumerate(watcher.addressing.switches)
        }
        self.switches: dict[Any, Switch] = {}

    @set_ev_cls(  # type: ignore[untyped-decorator]
        ofp_event.EventOFPStateChange, [MAIN_DISPATCHER, DEAD_DISPATCHER]
    )
    def on_connection(self, event: Any) -> None:
        if event.state == MAIN_DISPATCHER and event.datapath.id in self.known:
            self.switches[event.datapath] = Switch(event.datapath, *self.known[event.datapath.id])
            self.switches[event.datapath].hear_only_ports()
            self.watcher.connected(self.switches[event.datapath])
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
    """os-ken's greeting of switches, without its listener on every TCP address."""

    def start(self) -> None:
        app_manager.OSKenApp.start(self)


class _UnixSocket(socket.socket):
    """Ignores the TCP_NODELAY that os-ken sets on every connection."""

    def setsockopt(self, level: int, *rest: Any) -> None:
        if level != socket.IPPROTO_TCP:
            super().setsockopt(level, *rest)


class _Datapath(controller.Datapath):  # type: ignore[misc]
    """Wakes its sending thread on disconnection, without which no death is reported."""

    def _recv_loop(self) -> None:
        self.socket.settimeout(None)
        try:
            super()._recv_loop()
        finally:
            self.send(b"", close_socket=True)


def serve_switches(listener: socket.socket, watcher: Watcher) -> None:
    """Run the application for every switch that connects to `listener`, for ever."""
    manager = app_manager.AppManager.get_instance()
    for app in [manager.instantiate(_Handshake), manager.instantiate(HoplabApp, watcher)]:
        app.start()
    while True:
        connection, _ = listener.accept()
        threading.Thread(target=_serve_switch, args=(connection,), daemon=True).start()


def _serve_switch(connection: socket.socket) -> None:
    with (
        _UnixSocket(fileno=connection.detach()) as unix,
        closing(_Datapath(unix, ("unix", 0))) as datapath,
    ):
        datapath.serve()
