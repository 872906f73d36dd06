"""Collectives as real packets, and `ring` in SimGrid."""

import json

import pytest

import hoplab
from hoplab.api.workload_options import OPERATIONS
from tests.lab.mpi import EXAMPLES, compiled, smpirun

# Links are as given, and acknowledgements take no bandwidth.
PLAIN_SIMGRID = "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0"
NET = "ring:3,hosts=2"


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab(NET, rate="4mbit") as lab:
        yield lab


@pytest.mark.lab
@pytest.mark.parametrize("operation", OPERATIONS)
def test_hosts_end_with_the_right_bytes_no_sooner_than_the_links_allow(lab, operation):
    result = hoplab.collective(NET, operation, bytes="120kB", on="emu", lab=lab)
    assert result.correct and result.completion_us > 0.8 * result.bound_us > 0


@pytest.mark.lab
def test_a_link_that_loses_everything_leaves_wrong_bytes(lab, cli):
    with pytest.warns(UserWarning, match="silent"):
        lab.fail("link", 0, 1, silent=True)
    flags = "--bytes", 600, "--on", "emu", "--lab", lab.name, "--json"
    outcome = cli("collective", NET, "allgather", *flags)
    lab.repair()
    assert (outcome.code, outcome.json["correct"], outcome.json["completion_us"]) == (
        1,
        False,
        None,
    )


@pytest.mark.lab
def test_lost_packets_are_sent_again():
    options = {"algorithm": "tree", "bytes": "200kB", "loss": "3%", "fail_hosts": [1]}
    result = hoplab.collective("path:3", "allreduce", on="emu", **options)
    assert result.correct and result.resent > 0 and result.bound_us is None


@pytest.mark.parametrize("net", ["petersen", "mesh:3x3"])
def test_the_model_times_a_ring_as_simgrid_does(net, tmp_path):
    links = {"rate": "10mbit", "delay": "10us", "routing": "floyd-warshall"}
    hoplab.export(net, tmp_path / "p.xml", format="simgrid", **links)
    model = hoplab.collective(net, "allreduce", algorithm="ring", bytes=90_000, **links)
    program = compiled("smpicc", EXAMPLES / "allreduce.c", tmp_path)
    done = smpirun(tmp_path / "p.xml", model.hosts, *PLAIN_SIMGRID, program, "90000")
    result = json.loads(done.stdout)
    assert (result["errors"], result["seconds"]) == (
        0,
        pytest.approx(model.model_us / 1e6, rel=0.03),
    )
