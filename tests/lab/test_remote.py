"""Controllers that run outside the lab, on the machine's loopback."""

import http.client
import json
import os
import socket
import subprocess
from contextlib import closing, suppress

import pytest

import hoplab
from tests.lab.flooding_controller import flooding_controller
from tests.lab.helpers import eventually

pytestmark = [pytest.mark.lab, pytest.mark.ovs]

RYU_MANAGER = os.environ.get("RYU_MANAGER")


def test_every_switch_reaches_it_and_calls_again_after_its_restart():
    with flooding_controller() as (port, greeted):
        lab = hoplab.Lab("path:3", controller=f"remote:localhost:{port}", name="remote")
        assert lab.up().controller_errors == ()
        assert greeted == {1, 2, 3}
        assert lab.ping(0, 2, count=1).received == 1
    try:
        eventually(lambda: "Connection refused" in str(lab.status().controller_errors))
        with flooding_controller(port) as (_, greeted):
            eventually(lambda: greeted == {1, 2, 3} and not lab.status().controller_errors)
    finally:
        lab.down()


def test_one_that_never_connects_is_an_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        name = f"remote:{closed.getsockname()[1]}"
        with pytest.raises(hoplab.NetworkError, match=f"no connection to {name}: Connection ref"):
            hoplab.run("single:2", controller=name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.skipif(not RYU_MANAGER, reason="set RYU_MANAGER to the ryu-manager of Ryu 4.34")
def test_ryu_itself_with_its_rest_api():
    openflow, web = free_port(), free_port()

    def rest(path, body=None):
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", web)) as api:
            api.request("POST" if body else "GET", f"/stats/{path}", body and json.dumps(body))
            return json.loads(api.getresponse().read() or "null")

    command = [RYU_MANAGER, "ryu.app.simple_switch_13", "ryu.app.ofctl_rest"]
    command += ["--ofp-listen-host=127.0.0.1", f"--ofp-tcp-listen-port={openflow}"]
    with subprocess.Popen([*command, "--wsapi-host=127.0.0.1", f"--wsapi-port={web}"]) as ryu:
        try:
            eventually(lambda: rest("switches") == [])
            with hoplab.Lab("tree:2,2", controller=f"remote:{openflow}") as lab:
                assert sorted(rest("switches")) == [1, 2, 3]
                assert lab.probe().delivered == 12
                assert len(rest("flow/1")["1"]) == 1 + 8  # the miss, and the pairs that cross s1
                rest("flowentry/add", {"dpid": 1, "priority": 9, "match": {}, "actions": []})
                eventually(lambda: len(rest("flow/1")["1"]) == 10)
                assert lab.probe(wait=0).delivered == 4
        finally:
            ryu.terminate()
