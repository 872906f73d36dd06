"""Random OpenFlow tables in `ovs-ofctl`'s words, and frames that meet their rules."""

from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether

HOSTS = 4  # on ports 1 to 4
DEAD_PORT, NO_PORT = 5, 77
TABLES = 0, 1, 2, 7
PUSHING_GROUPS = 4, 5  # the groups 0 to 3 lead to those before them
# Few values, so that frames and rules often agree.
MACS = "02:00:00:00:00:01", "02:00:00:00:01:02", "06:ff:00:00:00:03"
ADDRESSES = [f"{a}.0.{b}.{c}" for a in (192, 198) for b in (2, 130) for c in (1, 6)]
VLANS, PRIORITIES, L4_PORTS = (1, 2, 258, 2048, 4094), (0, 5), (7, 8, 40000)


def shape(rng):
    """Makes matches that all have the same fields and masks, and so do not overlap."""
    tagged, protocol = rng.choice([None, False, False, True, True]), rng.choice([0, 0, 1, 1, 2])
    fields = [
        lambda: f"in_port={rng.randint(1, HOSTS)}",
        lambda mask=rng.choice(["", "/02:00:00:00:01:00"]): f"dl_dst={rng.choice(MACS)}{mask}",  # noqa: B008
        lambda: f"dl_src={rng.choice(MACS)}",
    ]
    always = []
    if tagged is not None:
        mask = rng.choice([0x1FFF, 0x1800, 0x1003, 0x1000]) if tagged else 0x1FFF
        ids = [(0x1000 | vlan) & mask for vlan in VLANS] if tagged else [0]
        always.append(lambda: f"vlan_vid={rng.choice(ids)}/{mask}")
        fields += [lambda: f"vlan_pcp={rng.choice(PRIORITIES)}"] if tagged else []
    if protocol:
        always.append(lambda: rng.choice(["tcp", "udp"]) if protocol == 2 else "ip")
        fields.append(lambda: f"ip_dscp={rng.choice([0, 46])}")
        for name in "nw_src", "nw_dst", "nw_dst":
            bits = rng.choice(["32", "8", "0.0.128.4", "4.0.0.1"])
            fields.append(lambda name=name, bits=bits: f"{name}={rng.choice(ADDRESSES)}/{bits}")
    if protocol == 2:
        fields += [lambda end=end: f"tp_{end}={rng.choice(L4_PORTS)}" for end in ("src", "dst")]
    chosen = always + rng.sample(fields, rng.randint(0, 2))
    return lambda: ",".join(field() for field in chosen), tagged, bool(protocol)


def output(rng):
    return rng.choice([*map("output:{}".format, [1, 2, 3, 4, 4, DEAD_PORT, NO_PORT]), "in_port"])


def actions(rng, tags, room, ip, groups, most=5):
    """For a frame that has at least `tags` VLAN tags, and certainly has `room` for more."""
    chosen = []
    for _ in range(rng.randint(0, most)):
        choices = [output(rng), output(rng), rng.choice(["all", "flood", output(rng)])]
        choices.append(f"set_field:{rng.choice(MACS)}->{rng.choice(['eth_dst', 'eth_src'])}")
        choices.append(f"set_field:{rng.choice([0, 0, 2])}->in_port")
        usable = [f"group:{number}" for number in groups if room or number not in PUSHING_GROUPS]
        if usable := sorted({*usable} - {*chosen}):  # Open vSwitch cannot delete one used twice
            choices += [rng.choice(usable)] * 2
        if room:
            choices += [f"push_vlan:{rng.choice([0x8100, 0x8100, 0x88A8])}"] * 4
        if tags:
            choices += "pop_vlan", f"set_field:{0x1000 | rng.choice(VLANS)}->vlan_vid"
            choices += "pop_vlan", f"set_field:{rng.choice(PRIORITIES)}->vlan_pcp"
        if ip:
            choices += [f"set_field:{rng.choice(ADDRESSES)}->ip_{end}" for end in ("src", "dst")]
        chosen.append(rng.choice(choices))
        pushed = chosen[-1].startswith("push") - (chosen[-1] == "pop_vlan")
        tags, room = tags + pushed, room - pushed
    return chosen


def group(rng, number):
    """Switches hash differently, so a select group has one live bucket, wherever that stands."""
    kind = rng.choice(["all", "ff", "ff", "select", "indirect"])
    watched = rng.choices([1, 3, DEAD_PORT, DEAD_PORT, NO_PORT], k=rng.randint(1, 3))
    if kind == "select":
        watched = rng.sample([2, DEAD_PORT, NO_PORT], 3)
    pushes, buckets = number in PUSHING_GROUPS, []
    for port in watched[: 1 if kind == "indirect" else None]:
        watch = f"watch_port:{port}," if kind in ("ff", "select") else ""
        own = actions(rng, 0, int(pushes), False, () if pushes else range(number), 3)
        buckets.append(f"bucket={watch}actions={','.join([*own, output(rng)])}")
    return f"group add group_id={number},type={kind},{','.join(buckets)}"


def rules(rng):
    """A bundle of groups and rules, then changes to the rules, and changes to the groups.

    In a bundle, Open vSwitch 3.1 would miss some of the changes and crash on others.
    """
    groups = range(6)
    lines, changes = [group(rng, number) for number in groups], []
    for table in TABLES:
        for priority in rng.sample(range(1000), 5):
            match, tagged, ip = shape(rng)
            for _ in range(rng.choice([1, 2, 9])):
                own = actions(rng, int(bool(tagged)), 2 * (tagged is False), ip, groups)
                later = [f"goto_table:{other}" for other in TABLES if other > table]
                own += rng.sample(later, bool(later) and rng.random() < 0.7)
                loose = f"table={table},{match()}"
                rule = f"priority={priority},{loose}"
                lines.append(f"flow add cookie={rng.randrange(4)},{rule},actions={','.join(own)}")
                changes += f"delete_strict {rule}", f"modify_strict {rule},actions={output(rng)}"
                changes.append(f"modify {loose},cookie=1/1,actions={output(rng)}")
                changes.append(f"delete {loose},out_port={rng.randint(1, HOSTS)}")
    of_groups = [group(rng, rng.choice(groups)).replace("group add", "modify")]
    of_groups += [f"delete group_id={rng.choice(groups)}"] * (rng.random() < 0.3)
    return ["\n".join(part) + "\n" for part in (lines, rng.sample(changes, 6), of_groups)]


def frame(rng, number):
    """A host and a frame for it to send, which has `number` in its data."""
    packet = Ether(dst=rng.choice(MACS), src=rng.choice(MACS))
    for tag in rng.choice([[], [], [Dot1Q], [Dot1Q], [Dot1Q, Dot1Q], [Dot1AD, Dot1Q]]):
        packet /= tag(vlan=rng.choice(VLANS), prio=rng.choice(PRIORITIES))
    if rng.random() < 0.1:
        packet.lastlayer().type = 0x88B6
    else:
        packet /= IP(src=rng.choice(ADDRESSES), dst=rng.choice(ADDRESSES), tos=rng.choice([1, 184]))
        ports = {"sport": rng.choice(L4_PORTS), "dport": rng.choice(L4_PORTS)}
        packet /= rng.choice([TCP(**ports), UDP(**ports), UDP(chksum=0, **ports), ICMP()])
        if rng.random() < 0.15:
            packet[IP].flags = "MF"
            # Open vSwitch 3.1 would mend a checksum in the data of TCP's or UDP's later fragments.
            packet[IP].frag = 9 * (ICMP in packet)
        elif rng.random() < 0.15:
            packet[IP].options = b"\x01" * 4
    return rng.randrange(HOSTS), bytes(packet / (b"%040d" % number)).hex()
