"""Importing this makes Scapy decode probes in any capture. A lab does without its slow imports."""

from scapy.layers.inet import UDP
from scapy.packet import bind_bottom_up, bind_top_down

from hoplab.emu.probes.format import PROBE_PORTS
from hoplab.emu.probes.layer import Probe as Probe

bind_top_down(UDP, Probe, sport=PROBE_PORTS[0], dport=PROBE_PORTS[0])
for _port in PROBE_PORTS:
    bind_bottom_up(UDP, Probe, dport=_port)
