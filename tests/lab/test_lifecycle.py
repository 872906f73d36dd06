"""Labs start reliably, keep to themselves, and leave nothing behind."""

import json
import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import hoplab
from tests.lab.helpers import HOPLAB, REPEATS, eventually, hoplab_process

pytestmark = pytest.mark.lab


@pytest.fixture
def marked(monkeypatch):
    """Lists the names of the live processes that this test has started, at any depth."""
    mark = uuid.uuid4().hex
    monkeypatch.setenv("HOPLAB_TEST_MARK", mark)

    def names():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOPLAB_TEST_MARK") == mark:
                    found.append(process.name())
        return found

    return names


def machine_state():
    settings = "net/core/wmem_max net/core/rmem_max net/ipv6/conf/default/disable_ipv6 fs/file-max"
    paths = [Path("/proc/sys", name) for name in (*settings.split(), "kernel/pty/max")]
    return (
        sorted(psutil.net_if_addrs()),
        [path.read_text() for path in paths if path.exists()],
        Path("/proc/self/mounts").read_text(),
        sorted(Path("/run").glob("netns/*")) + sorted(Path("/run").glob("openvswitch/*")),
        os.uname().nodename,
    )


@pytest.mark.both
def test_the_first_packets_arrive_in_labs_that_start_at_once():
    """Starting together provokes the races that starts one after another rarely meet."""

    def first_pings(_):
        with hoplab.Lab("ring:5") as lab:
            return [lab.ping(host, (host + 2) % 5, count=1).received for host in range(5)]

    with ThreadPoolExecutor(4) as pool:
        assert all(each == [1] * 5 for each in pool.map(first_pings, range(REPEATS or 4)))


def test_two_labs_stand_at_once_and_the_machine_is_untouched(marked, runtime_folder):
    before = machine_state()
    up = json.loads(hoplab_process("up", "ring:4", "--name", "one", "--json", check=True).stdout)
    assert up["name"] == "one"
    assert up["hosts"][3].items() >= {"id": 3, "name": "h3", "ip": "10.1.0.3"}.items()
    hoplab_process("up", "path:4", "--name", "two", check=True)
    assert [lab.name for lab in hoplab.labs().labs] == ["one", "two"]
    one, two = hoplab.Lab.attach("one"), hoplab.Lab.attach("two")
    assert (one.trace(0, 3).path, two.trace(0, 3).path) == ((0, 3), (0, 1, 2, 3))
    assert machine_state() == before

    with subprocess.Popen(one.command("h0", "sleep 600")) as sleeper:
        eventually(lambda: "sleep" in marked())
        hoplab_process("down", "one", check=True)
    assert sleeper.returncode == 128 + signal.SIGKILL
    assert two.probe().passed
    two.down()
    assert not hoplab.labs().labs
    assert marked() == []
    assert [path for path in Path(runtime_folder).iterdir() if path.stem in ("one", "two")] == []
    assert os.listdir(Path(runtime_folder, "private")) == []
    assert machine_state() == before


STAGES = {
    "name claimed": lambda names: hoplab.emu.supervisor.runtime.lab_names(),
    "switches starting": lambda names: "ovsdb-server" in names(),
    "rules being installed": lambda names: names().count("ovs-vswitchd") == 16,
}


@pytest.mark.parametrize(
    ("command", "stage", "stop"),
    [
        ("run", "name claimed", signal.SIGKILL),
        ("run", "switches starting", signal.SIGINT),
        ("run", "rules being installed", signal.SIGKILL),
        ("up", "name claimed", signal.SIGINT),
        ("up", "switches starting", signal.SIGKILL),
    ],
)
@pytest.mark.ovs
def test_an_interrupted_start_leaves_nothing(marked, command, stage, stop):
    import hoplab.emu.supervisor.runtime

    with subprocess.Popen([*HOPLAB, command, "hypercube:4"], stderr=subprocess.PIPE) as process:
        eventually(lambda: STAGES[stage](marked))
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    eventually(lambda: not marked())
    assert not hoplab.labs().labs


SCRIPT = """
import hoplab
with hoplab.Lab("ring:3", name="script") as lab:
    print(lab.exec("h0", ["sh", "-c", "setsid sleep 600 >/dev/null 2>&1 &"]).returncode, flush=True)
    lab.ping(0, 1, count=600, interval=1)
"""


def test_a_killed_script_takes_its_lab_along_and_the_name_is_free(marked):
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE) as script:
        assert script.stdout.readline() == b"0\n"
        eventually(lambda: {"ping", "sleep"} <= set(marked()))
        script.kill()
    eventually(lambda: not marked())
    with hoplab.Lab("ring:3", name="script") as lab:
        assert lab.probe().passed


def test_a_killed_supervisor_takes_the_lab_along(marked):
    with hoplab.Lab("ring:3") as lab:
        os.kill(lab._client.pid(), signal.SIGKILL)
        eventually(lambda: not marked())
        with pytest.raises(hoplab.InputError, match="no lab is called"):
            lab.probe()


def test_an_interrupted_command_stops_its_program_and_the_lab_stays(marked):
    with hoplab.Lab("ring:3") as lab:
        with subprocess.Popen([*HOPLAB, "ping", lab.name, "0", "1", "-c", "3000"]) as command:
            eventually(lambda: "ping" in marked())
            command.send_signal(signal.SIGINT)
        eventually(lambda: "ping" not in marked())
        assert lab.probe().passed
