"""The view's server and the lab's counters, without a browser."""

import json
import signal
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

import hoplab
from hoplab.view.routes import MAX_ACTIONS
from tests.lab.helpers import HOPLAB

pytestmark = pytest.mark.lab


def request(url, path="", body=None, **headers):
    """The status and the text of the answer. A request with a `body` is the page's own POST."""
    parts = urlsplit(url)
    if body is not None:
        headers = {"Origin": f"http://{parts.netloc}", **headers}
        body = body if isinstance(body, str) else json.dumps(body)
    connection = HTTPConnection(parts.netloc, timeout=60)
    whole = path if path.startswith("/") else parts.path + path
    given = {name: value for name, value in headers.items() if value}
    connection.request("GET" if body is None else "POST", whole, body, given)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_counters_agree_with_a_run_of_traffic(lab):
    before = lab.counters()
    report = lab.traffic(pairs=[(0, 1), (5, 3)], host_rate="2mbit", seconds=0.5)
    after = lab.counters()
    links = lab.status().topology.links
    crossed = np.zeros_like(after.packets)
    for link in report.links:
        ends = min(link.a, link.b), max(link.a, link.b)
        crossed[links.index(ends), int(link.a > link.b)] = link.packets
    for link in report.host_links:
        crossed[len(links) + link.host, int(link.direction == "up")] = link.packets
    assert (after.packets - before.packets == crossed).all()
    assert ((after.bytes - before.bytes) // 1500 >= crossed).all()
    drops = after.drops - before.drops
    assert np.argwhere(drops).tolist() == [[links.index((0, 1)), 0], [links.index((3, 5)), 1]]
    assert drops[links.index((3, 5)), 1] == report.drops.links
    # A userspace switch discards the rest of a batch after one refusal, which no queue counts.
    assert drops[links.index((0, 1)), 0] <= report.drops.queues
    assert json.loads(json.dumps(after.to_json()))["drops"] == after.drops.tolist()


def test_counters_have_a_silent_fault_and_its_drops(lab):
    before = lab.counters()
    with pytest.warns(hoplab.HoplabWarning):
        lab.fail("link", 1, 2, silent=True)
    assert not lab.trace(1, 2).delivered
    after = lab.counters()
    assert after.silent == after.faults.links == after.changes[-1].changed.links == {(1, 2)}
    assert (after.drops - before.drops)[lab.status().topology.links.index((1, 2)), 0] > 0


def test_every_request_needs_the_token_and_the_views_own_site(lab, view):
    fail = {"action": "fail", "link": 0}
    for path in "", "main.js", "rules/0", "history/0":
        assert request(view.url, path)[0] == 200
        assert request(view.url, path, Host="localhost:8000")[0] == 200
        assert request(view.url, f"/{path}")[0] == 403
        assert request(view.url, f"/wrong/{path}")[0] == 403
        assert request(view.url, path, Host="localhost.example.org")[0] == 403
        assert request(view.url, path, Origin="http://example.org")[0] == 403
    assert request(view.url, "/wrong/state")[0] == 403
    assert request(view.url, "/wrong/action", fail)[0] == 403
    for origin in None, "null", "http://127.0.0.1:1":
        assert request(view.url, "action", fail, Origin=origin)[0] == 403
    assert request(view.url, "../routes.py")[0] == 404
    assert not lab.status().faults


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"action": "exec"}, 400, "unknown action 'exec'"),
        ({"action": "fail", "node": "random:2"}, 400, "from 0 to 11"),
        ({"action": "fail", "link": -1}, 400, "from 0 to 11"),
        ({"action": "traffic", "pattern": __file__, "seconds": 1}, 400, "unknown pattern"),
        ({"action": "traffic", "pattern": "uniform", "seconds": 1e9}, 400, "from 1 to 3,600"),
        ({"action": "trace", "source": 1, "destination": 1}, 400, "choose two hosts"),
        ({"action": "ping"}, 400, "no hosts are chosen"),
        ("[1]", 400, "one JSON object"),
        ({"action": "clear", "more": "x" * 600}, 413, "512 bytes"),
    ],
)
def test_a_wrong_action_is_refused_with_its_cause(view, body, status, cause):
    code, text = request(view.url, "action", body)
    assert code == status and cause in text


def test_actions_are_limited_in_rate(view, monkeypatch):
    monkeypatch.setattr("hoplab.view.routes.ACTION_SECONDS", 3600)
    codes = [request(view.url, "action", {"action": "clear"})[0] for _ in range(MAX_ACTIONS + 1)]
    assert codes == [204] * MAX_ACTIONS + [429]


def test_a_port_in_use_is_refused(lab, view):
    with pytest.raises(hoplab.InputError, match="already in use"):
        hoplab.View(lab, port=urlsplit(view.url).port)


def test_the_command_serves_on_loopback_until_it_is_interrupted(lab):
    command = [*HOPLAB, "view", lab.name, "--read-only", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            listening = [each.laddr for each in psutil.Process(process.pid).net_connections()]
            assert listening == [("127.0.0.1", urlsplit(url).port)]
            refusal = request(url, "action", {"action": "fail", "link": 0})
            assert refusal == (403, "this view is read-only")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert b"Traceback" not in process.stderr.read()
    assert not lab.status().faults
