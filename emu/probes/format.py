"""The probe on the wire, for the loops that cannot afford Scapy. `layer.Probe` is the same."""

import struct
from pathlib import Path

DISSECTOR = Path(__file__).with_name("hoplab.lua")  # the same for Wireshark

# Each job that sends probes takes one of these UDP ports, so that jobs can overlap.
PROBE_PORTS = range(25400, 25416)

# Source, destination, first tag, sequence number, send time in nanoseconds since 1970.
PROBE = struct.Struct("!HHHIQ")
LEADER = (1 << 32) - 1  # the sequence number of a probe that only warms the path for the next
PROBE_FIELDS = [  # the same, as a NumPy type
    ("source", ">u2"),
    ("destination", ">u2"),
    ("tag", ">u2"),
    ("sequence", ">u4"),
    ("sent_ns", ">i8"),
]
AFTER_SOURCE = struct.Struct("!HHIQ")  # what differs between the probes of one host
AFTER_SOURCE_OFFSET = PROBE.size - AFTER_SOURCE.size
