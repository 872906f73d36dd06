"""One network in each format that marks hosts: two hosts on one switch, and one on another."""

import json

from hoplab.topo.links import LinkProperties

TRUNK = LinkProperties(rate=8e9, delay=0.025)

MINIEDIT = {
    "application": {"ipBase": "10.5.0.0/16"},
    "hosts": [
        {"number": "3", "opts": {"hostname": "h3", "nodeNum": 3, "ip": "192.168.0.3/24"}},
        {"number": "1", "opts": {"hostname": "h1", "nodeNum": 1, "sched": "host"}},
        {"number": "2", "opts": {"hostname": "h2", "nodeNum": 2}},
    ],
    "switches": [
        {"number": "1", "opts": {"hostname": "s1", "switchType": "default"}, "x": "1", "y": "2"},
        {"number": "2", "opts": {"hostname": "s2", "dpid": "1f"}},
    ],
    "links": [
        {"src": "s1", "dest": "s2", "opts": {"bw": 8000, "delay": "25ms"}},
        {"src": "h1", "dest": "s1", "opts": {}},
        {"src": "h2", "dest": "s1", "opts": {}},
        {"src": "s2", "dest": "h3", "opts": {}},
    ],
}
P4 = {
    "hosts": {"h1": {"ip": "10.0.1.1/24", "mac": "08:00:00:00:01:11"}, "h2": {}, "h3": {}},
    "switches": {"s1": {}, "s2": {}},
    "links": [["h1", "s1-p4"], ["h2", "s1-p2"], ["s2-p1", "h3"], ["s1-p3", "s2-p7", 25, 8000]],
}
LISTS = {
    "hosts": ["h1", "h2", {"name": "h3"}],
    "switches": ["s1", "s2"],
    "links": [
        *(
            {"src": host, "dst": switch}
            for host, switch in [("h1", "s1"), ("h2", "s1"), ("h3", "s2")]
        ),
        {"src": "s1", "dst": "s2", "bw": 8000, "delay": "25ms", "src_port": 9},
    ],
}
NS3_LINKS = "0 3 1Gbps 1us 0\n1 3 1Gbps 1us 0\n2 4 1Gbps 1us 0.001\n3 4 8Gbps 25ms 0.000000\n"
IBNET = """# Topology file
vendid=0x2c9
switchguid=0xa(a)
Switch\t36 "S-a"\t\t# "MF0;left:MQM8700/U1" enhanced port 0 lid 1 lmc 0
[1]\t"H-1"[1](11) \t\t# "node1 mlx5_0" lid 5 4xHDR
[2]\t"H-2"[1](21) \t\t# "node2 mlx5_0" lid 6 4xEDR
[35]\t"S-b"[7]\t\t# "right" lid 3 4xSDR

Switch\t36 "S-b"\t\t# "right" base port 0 lid 3 lmc 0
[7]\t"S-a"[35]\t\t# "MF0;left:MQM8700/U1" lid 1 4xSDR
[8]\t"H-3"[2](32) \t\t# "node3 HCA-1" lid 7 1xQDR

Ca\t1 "H-1"\t\t# "node1 mlx5_0"
[1](11) \t"S-a"[1]\t\t# lid 5 lmc 0 "MF0;left:MQM8700/U1" lid 1 4xHDR
Ca\t1 "H-2"\t\t# "node2 mlx5_0"
Hca\t2 "H-3"\t\t# "node3 HCA-1"
"""
SNDLIB = """?SNDlib native format; type: network; version: 1.0
# <node_id> [(<longitude>, <latitude>)]
NODES (
  Aa ( 1.0 2.0 )
  Bb (2.0 1.0)
  Cc
)
LINKS (
  L1 ( Aa Bb ) 155.00 0.00 0.00 0.00 ( 40.00 1.00 )
  L2 ( Bb Cc ) 0.00 0.00 0.00 0.00 ( )
)
DEMANDS (
  D1 ( Aa Cc ) 1 7.00 UNLIMITED
)
ADMISSIBLE_PATHS (
  D1 (
    P_0 ( L1 L2 )
  )
)
"""
DOT = """graph { node [type=host]; h1; h2; h3; node [type=switch]
  {h1 h2} -- s1; h3 -- s2; s1 -- s2 [bandwidth="8 Gbit/s", latency="25 ms"] }"""

WITH_HOSTS = {
    "editor.mn": json.dumps(MINIEDIT),
    "p4.json": json.dumps(P4),
    "lists.json": json.dumps(LISTS),
    "ns3.txt": f"5 2 4\n3 4\n{NS3_LINKS}",
    "simai": f"5 1 1 1 4 H100\n3 4\n{NS3_LINKS}",
    "fabric.topo": IBNET,
    "typed.dot": DOT,
}
