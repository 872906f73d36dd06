"""The sizes of packets and frames in a lab, in bytes."""

HOST_MTU = 1500
LINK_MTU = HOST_MTU + 8  # room for the routing's tag and a detour's
ETHERNET_HEADER = 14
FRAME_OVERHEAD = ETHERNET_HEADER + 4  # round an IP packet between switches, with the tag
LARGEST_FRAME = LINK_MTU + ETHERNET_HEADER
UDP_HEADERS = 20 + 8
TCP_HEADERS = 20 + 32  # with the timestamp option
