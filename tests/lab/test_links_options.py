"""The settings that a lab gives its links, which are checked before anything starts."""

import warnings

import pytest

import hoplab
from hoplab.api.lab_options import LabOptions
from hoplab.emu.links import qdiscs
from hoplab.emu.links.planning import plan_shaping
from hoplab.emu.links.settings import LinkSettings
from hoplab.topo.graph import Graph
from hoplab.topo.links import HOST_CLASS, LinkProperties, bundle
from hoplab.topo.topology import Host


def shaping(net="mh:3,8", **given):
    options = LabOptions(net, **given)
    return plan_shaping(options.topology, options.slowdown, top_rate=200e6)


def file_with(link, other=None):
    """A network as a file gives it: a path whose first link, and maybe second, has properties."""
    properties = {(0, 1): link} | ({(1, 2): other} if other else {})
    return Graph("net.gml", 3, [(0, 1), (1, 2)], labels=["a", "b", "c"], properties=properties)


@pytest.mark.parametrize("rate", ["10mbit", "10 Mbit/s", "10Mbps", "10M", "10000kbit", "0,01gbit"])
def test_rates_as_people_write_them(rate):
    assert shaping(rate=rate).of(0, 1).mbit_per_s == 10


def test_a_link_keeps_the_common_settings_that_it_does_not_change():
    common = {"rate": "10mbit", "delay": "500us", "loss": 0.01, "queue": 8}
    as_text = shaping(**common, links=["1,000-1,001:rate=1mbit,delay=5ms", "id:0-id:2:rate=none"])
    as_dict = shaping(**common, links={(1, 0): "rate=1mbit,delay=5ms", "0-2": {"rate": None}})
    assert as_text == as_dict
    assert as_text.of(1, 0) == LinkSettings(1, 5, 0.01, 8)
    assert as_text.of(0, 2) == LinkSettings(None, 0.5, 0.01, None)
    assert as_text.of(0, 4) == LinkSettings(10, 0.5, 0.01, 8)


def test_default_queues_share_what_a_switch_holds():
    assert shaping(rate="1mbit").of(0, 1).queue == 88 // 5
    assert shaping("ring:4", rate="1mbit", links=["0-1:queue=80"]).of(0, 3).queue == 8
    assert not shaping(delay="0", loss="0%")


def test_a_networks_own_links_are_shaped_and_its_hosts_too():
    cable = LinkProperties(rate=10e6, delay=0.002, loss=0.01, queue=30)
    hosts = [Host(0, link=LinkProperties(HOST_CLASS, rate=4e6, delay=0.005)), Host(1), Host(0)]
    net = Graph("net", 2, [(0, 1)], hosts=hosts, properties={(0, 1): bundle([cable] * 3)})
    planned = shaping(net, links=["h1:loss=5%"])
    assert planned.common == planned.of(1, 0) == LinkSettings(30, 2, 0.01, 90)
    assert planned.hosts == {0: LinkSettings(4, 5, 0, 88), 1: LinkSettings(loss=0.05)}
    assert planned.unit_rate == 4e6 and planned.flight_seconds == pytest.approx(0.007)


def test_a_slowdown_divides_rates_and_multiplies_delays():
    slowed = shaping(rate="100gbit", delay="150ns", links=["host:rate=25gbit"], slowdown=10_000)
    assert slowed.of(0, 1) == LinkSettings(10, 1.5, 0, 17)
    assert slowed.of_host(23).mbit_per_s == 2.5 and slowed.unit_rate == 2.5e6
    assert shaping(delay="100cy", cycle_time="1ns", slowdown=1e4).of(0, 1).delay_ms == 1


@pytest.mark.parametrize(
    ("given", "slowdown"),
    [
        ({"net": file_with(LinkProperties(rate=100e9))}, 1000),
        ({"links": ["host:rate=1gbit"]}, 10),
        ({"rate": "400gbit", "slowdown": 100}, 10_000),
        ({"delay": "150ns"}, 10_000),
    ],
)
def test_links_too_fast_for_a_lab_get_a_slowdown_that_ends_the_warning(given, slowdown):
    with pytest.warns(hoplab.HoplabWarning, match=f"slowdown={slowdown} divides"):
        assert shaping(**given)
    with warnings.catch_warnings(action="error"):
        assert shaping(**given | {"slowdown": slowdown})


@pytest.mark.parametrize(
    ("link", "warning", "settings"),
    [
        (LinkProperties(queue=10), "nothing without a rate", LinkSettings()),
        (LinkProperties(cycles=5), "cycle_time", LinkSettings()),
        (LinkProperties(rate=300), "raised to 10kbit", LinkSettings(0.01, queue=88)),
        (LinkProperties(delay=600), "cut to 10s", LinkSettings(delay_ms=10_000)),
    ],
)
def test_what_a_file_asks_and_no_lab_can_do_is_a_warning(link, warning, settings):
    with pytest.warns(hoplab.HoplabWarning, match=f"link a-b: .*{warning}.*FILE:plain"):
        assert shaping(file_with(link)).of(0, 1) == settings


def test_a_slowdown_is_not_advised_blindly():
    net = file_with(LinkProperties(rate=100e9), LinkProperties(delay=0.05))
    with pytest.warns(hoplab.HoplabWarning, match="once you have changed"):
        shaping(net)
    with pytest.raises(hoplab.InputError, match="link b-c has a delay of 50s after slowdown=1000"):
        shaping(net, slowdown=1000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--rate 10", "give bits a second"),
        ("--rate 10MB/s", "give bits a second"),
        ("--rate 1,000kbit", "give bits a second"),
        ("--rate 0mbit", "give bits a second"),
        ("--rate 1kbit", "out of range"),
        ("--rate 1mbit --slowdown 1000", "1kbit after --slowdown 1000"),
        ("--slowdown 10", "have neither"),
        ("--rate 1mbit --slowdown 0", "a number from 1"),
        ("--delay 5", "with its unit"),
        ("--delay -1ms", "give a time"),
        ("--delay 60s", "too long"),
        ("--delay 100cy", "add --cycle-time"),
        ("--link host:delay=3cy", "the link of h0 has a delay in cycles"),
        ("--loss 1", "a share below 100%"),
        ("--loss 100%", "a share below 100%"),
        ("--link host:rate=1mbit --queue 10", "only behind a rate"),
        ("--rate 1mbit --link host:queue=10", "only behind a rate"),
        ("--queue 10", "only behind a rate"),
        ("--rate 1mbit --queue 0", "whole number"),
        ("--link 0-1:queue=5", "only behind a rate"),
        ("--link 0-3:rate=1mbit", "no link 0-3"),
        ("--link 0-1:rat=1mbit", "did you mean 'rate'"),
        ("--link 0-1", "0-1:rate=1mbit"),
    ],
)
def test_refusals(cli, arguments, cause):
    outcome = cli("run", "mh:3,8", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_netem_takes_the_delay_and_loss_and_leaves_the_queue_to_the_rate():
    settings = LinkSettings(8, 2.5, 0.01, 20)
    netem, bucket, queue = qdiscs.commands("x", settings, netem=True)
    assert "root handle 1: netem" in netem and "delay 2500us loss 1.0" in netem
    assert "parent 1:1 handle 2: tbf rate 8000000bit" in bucket
    assert queue.endswith("parent 2:1 handle 3: pfifo limit 20")
    assert "root handle 2: tbf" in qdiscs.commands("x", settings, netem=False)[0]
