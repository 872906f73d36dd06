"""The probe as a Scapy layer."""

from typing import Any, ClassVar

from scapy.fields import IntField, LongField, ShortField
from scapy.packet import Packet


class Probe(Packet):
    """The payload of a probe's UDP packet. `tag` is the first tag; the VLAN id has the current."""

    name = "Hoplab probe"
    fields_desc: ClassVar[list[Any]] = [
        ShortField("source", 0),
        ShortField("destination", 0),
        ShortField("tag", 0),
        IntField("sequence", 0),
        LongField("sent_ns", 0),
    ]

    def mysummary(self) -> str:
        return self.sprintf("Probe %source% > %destination% tag %tag% #%sequence%")
