"""Random networks with hosts and link properties, and all that can be said of one."""

from hypothesis import strategies as st

from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Host


def properties(classes):
    timed = st.builds(dict, delay=st.sampled_from([0.0, 1.5e-7, 0.025, 2.0]))
    clocked = st.builds(dict, cycles=st.integers(2, 500))
    return st.builds(
        lambda delay, **rest: LinkProperties(**delay, **rest),
        timed | clocked,
        link_class=st.sampled_from(classes),
        rate=st.sampled_from([None, 64e3, 1.544e6, 4e11]),
        loss=st.sampled_from([0.0, 1e-6, 0.015]),
        queue=st.none() | st.integers(1, 5000),
        cables=st.sampled_from([1, 1, 3]),
    )


@st.composite
def networks(draw):
    nodes = draw(st.integers(2, 6))
    pairs = [(a, b) for b in range(nodes) for a in range(b)]
    links = draw(st.lists(st.sampled_from(pairs), unique=True, min_size=1))
    places = draw(st.lists(st.integers(0, nodes - 1), min_size=1, max_size=8))
    first_seen = list(dict.fromkeys(places))
    addressed = draw(st.booleans())
    hosts = [
        Host(first_seen.index(place), f"pc{number}", draw(properties(["host"])))
        for number, place in enumerate(places)
    ]
    if addressed:
        hosts = [
            Host(h.switch, h.name, h.link, f"10.1.0.{n}/24", f"02:00:00:00:00:{n:02x}", 20 + n, n)
            for n, h in enumerate(hosts, 1)
        ]
    classes = ["link", "global", '=far, "very"']
    return Graph(
        "random",
        nodes,
        links,
        labels=[f"r{node}" for node in range(nodes)],
        hosts=hosts,
        properties={link: draw(properties(classes)) for link in links},
        datapath_ids={node: 16 + node for node in range(nodes) if addressed},
        port_numbers={(a, b): b + 1 for link in links for a, b in (link, link[::-1]) if addressed},
    )


def facts(network):
    """By the part of a network that a format may hold."""
    links = [network.link(a, b) for a, b in network.links]
    hosts = [network.host(host) for host in range(network.endpoints)]
    fields = {
        "classes": "link_class",
        "rates": "rate",
        "delays": "delay",
        "cycles": "cycles",
        "losses": "loss",
        "queues": "queue",
        "parallel links": "cables",
    }
    return {
        "graph": (network.nodes, network.links),
        "hosts": [host.switch for host in hosts],
        "labels": (network.labels, [host.name for host in hosts]),
        "addresses": (
            [(host.ip, host.mac) for host in hosts],
            [network.datapath_id(node) for node in range(network.nodes)],
        ),
        "ports": (
            [(host.port, host.own_port) for host in hosts],
            [(network.port_number(a, b), network.port_number(b, a)) for a, b in network.links],
        ),
        **{part: [getattr(link, field) for link in links] for part, field in fields.items()},
        "hosts' links": [network.host_link(host) for host in range(network.endpoints)],
    }
