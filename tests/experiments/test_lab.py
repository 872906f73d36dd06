"""The lab as a back end, and the report of a single run."""

import pytest

from hoplab.experiments.backends.lab import SEARCH, find_saturation
from hoplab.report.measurements import Measurement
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
