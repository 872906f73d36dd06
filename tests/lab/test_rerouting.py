"""The routings whose paths round a fault are not the healthy table's, in real switches."""

import pytest

import hoplab

pytestmark = pytest.mark.lab


def test_a_lab_routes_anew_as_planned_and_restores_its_table():
    with hoplab.Lab("torus:3x4", reroute="all") as lab:
        lab.fail("link", "random:20%")
        report = lab.probe()
        assert report.passed and report.routing == "balanced-links"
        traffic = lab.traffic("worst-case", packets=2)
        assert traffic.delivered == traffic.sent >= 22
        lab.repair()
        report = lab.probe()
        assert report.passed and report.routing == "dimension-order"


def test_a_lab_reroutes_over_the_least_delay():
    network = "complete:5"
    slow = ["0-2:delay=3ms", "0-3:delay=3ms", "1-4:delay=3ms"]
    with hoplab.Lab(network, routing="least-delay", links=slow) as lab:
        lab.fail("link", 0, 1)
        path = lab.trace(0, 1).path
        assert (
            path
            == hoplab.route(
                network, 0, 1, routing="least-delay", links=slow, fail_links=["0-1"]
            ).path
        )
        assert len(path) == 4 and path[1] == 4 and lab.probe().passed
