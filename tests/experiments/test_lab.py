"""The lab as a back end, and the report of a single run."""

from types import SimpleNamespace

import pytest

import hoplab
from hoplab.api.lab_options import LabOptions
from hoplab.common.errors import collecting_warnings
from hoplab.emu.links.planning import plan_shaping
from hoplab.emu.traffic.results import LinkTraffic
from hoplab.experiments.backends.lab_search import (
    SEARCH,
    find_saturation,
    warn_of_backlog,
    with_short_queues,
)
from hoplab.report.measurements import Measurement
from tests.checkout import CHECKOUT
from tests.experiments.helpers import rows, write
from tests.experiments.test_report import Page


def network_that_saturates_at(limit, valid=True):
    def offer(load):
        status = "stable" if load <= limit else "saturated"
        doubt = {"valid": valid, "reasons": None if valid else "busy", "datapath": "user"}
        return Measurement(values={"load": load, "status": status, **doubt})

    return offer


@pytest.mark.parametrize("limit", [0.11, 0.6, 0.97, 1.0, 1.04, 2.5, 9])
def test_the_search_finds_saturation_wherever_it_was_predicted(limit):
    found = find_saturation(network_that_saturates_at(limit), 1.0)[-1].values
    assert limit * (1 - SEARCH.precision) <= found["saturation_throughput"] <= limit
    assert found["valid"]


@pytest.mark.parametrize(
    "offer", [network_that_saturates_at(1e9), network_that_saturates_at(1, False)]
)
def test_a_search_without_an_end_or_on_a_busy_machine_is_invalid(offer):
    assert find_saturation(offer, 1.0)[-1].values["valid"] is False


@pytest.mark.lab
def test_traffic_below_and_beyond_saturation(tmp_path, in_process):
    text = """
        networks = "path:3"
        loads = [0.2, 2.0]
        lab = { rate = "500kbit", queue = 20, seconds = 1, steady = true }
        """
    predicted, light, heavy = rows(write(tmp_path, text))
    assert predicted["saturation_throughput"] == 1
    assert (light["status"], light["loads_as_predicted"]) == ("stable", True)
    assert light["hops"] == pytest.approx(predicted["hops"], abs=0.3)
    assert (heavy["status"], heavy["drops_queues"] > 0) == ("saturated", True)


@pytest.mark.lab
def test_the_report_of_a_run_sets_measurement_beside_prediction(cli, tmp_path):
    file = tmp_path / "new" / "run.html"
    outcome = cli("run", "ring:4", "--fail-link", "0-1", "--report", file, "--json")
    assert (outcome.code, outcome.json["delivered"]) == (0, 12)
    text = Page(file).text
    assert "ring:41.667" in text  # the hops of a path of four
    assert "measured vs predicted" in text and "1 of 1" in text and "dead links 0-1" in text


def test_a_report_that_cannot_be_written_is_refused_first(cli, tmp_path):
    outcome = cli("run", "ring:4", "--report", tmp_path)
    assert (outcome.code, "it is a folder" in outcome.err) == (2, True)


@pytest.mark.lab
def test_the_search_finds_the_narrow_link_of_a_network_with_rates(tmp_path, in_process):
    """Host 0's own link limits the first network; [lab] makes another one of the second."""
    text = """
        networks = "dumbbell:2"
        links = ["host:rate=8mbit", "h0:rate=2mbit", "bottleneck:rate=4mbit"]
        [[lab]]
        slowdown = 2
        size = 200
        seconds = 1
        steady = true
        saturation = true
        [[lab]]
        rate = "1mbit"
        links = "bottleneck:rate=1mbit"
        probe = true
        """
    predicted, *_, search, probe = hoplab.sweep(write(tmp_path, text), tmp_path).rows
    assert predicted["saturation_throughput"] == 0.25
    assert search["saturation_throughput"] == pytest.approx(0.25, rel=0.15)
    assert not search["warnings"]
    assert (search["comparable"], probe["comparable"]) == (None, False)
    assert "Left out here: 1 lab point" in Page(tmp_path / "report.html").text


@pytest.mark.lab
def test_the_report_of_a_run_on_a_mininet_file(cli, tmp_path):
    net = f"{CHECKOUT}/examples/campus.py:campus,2,uplink=5"
    more = "--link", "s1-s2:rate=1mbit", "--fail-host", "h6", "--report", tmp_path / "run.html"
    assert cli("run", net, *more).code == 0
    text = Page(tmp_path / "run.html").text
    assert "dead hosts h6, s1-s2:rate=1mbit" in text and "1 of 1" in text
    # Three hosts send half of their traffic over a tenth of their rate. A busy CPU adds a dagger.
    assert "15150%" in "".join(text.replace("†", "").split())


@pytest.mark.parametrize(("queue", "warned"), [(None, False), (100, True)])
def test_a_search_shortens_default_queues_and_warns_of_long_given_ones(queue, warned):
    topology = LabOptions("dumbbell:2", rate="1mbit", queue=queue).topology
    shaping = plan_shaping(with_short_queues(topology, plan_shaping(topology)))
    assert shaping.of(0, 1).queue == (queue or 20)
    run = SimpleNamespace(links=[LinkTraffic(0, 1, 400, 400, 400, 0.99)], host_links=[])
    with collecting_warnings() as warnings:
        warn_of_backlog(run, shaping)
    assert bool(warnings) == warned
