"""Choosing a user's controller, and what is said of an app that cannot start."""

import subprocess
from multiprocessing.connection import Pipe
from textwrap import dedent

import pytest

import hoplab
from hoplab.controller.apps.choice import Apps, Remote, choose_controller
from hoplab.controller.apps.messages import Launch
from hoplab.emu.linux.sandbox import python_command


@pytest.mark.parametrize(
    ("name", "ip", "port"),
    [
        ("remote", "127.0.0.1", 6653),
        ("remote:6633", "127.0.0.1", 6633),
        ("remote:127.0.0.2:7", "127.0.0.2", 7),
        ("remote:[::1]:6653", "::1", 6653),
    ],
)
def test_remote_addresses(name, ip, port):
    assert choose_controller([name]) == Remote(name, ip, port)


def test_a_file_may_be_called_as_a_controller_is():
    assert choose_controller(["remote.py", "learning.py"]).names == ("remote.py", "learning.py")
    assert choose_controller(["hoplab"]) is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"controller": "learning", "routing": "ecmp"},
            "`routing` means nothing.*learning chooses",
        ),
        ({"controller": "learning", "deadlock_free": True}, "`deadlock_free` means nothing"),
        ({"controller": "remote:6653", "reroute": "all"}, "`reroute` means nothing"),
        ({"controller": ["remote:6653", "learning"]}, "runs alone"),
        ({"controller": "remote:0"}, "port of remote:0 is '0'"),
        ({"controller": "remote:127.0.0.1"}, "write remote:PORT or remote:HOST:PORT"),
        ({"controller": "remote,ip=127.0.0.1,port=6633"}, "write remote:PORT"),
        ({"controller": [3]}, "names of files or modules"),
        ({"controller": ""}, "names of files or modules"),
        ({"controller": "nowhere.py"}, "nowhere.py"),
        ({"ipv6": True}, "`ipv6` needs your own controller"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        hoplab.run("ring:3", **options)


def failure_of(folder, *names, **files):
    """Starts the apps' process as a lab does. It fails before it listens."""
    for stem, text in files.items():
        (folder / f"{stem}.py").write_text(dedent(text))
    ours, theirs = Pipe()
    command = python_command("hoplab.controller.apps.__main__", theirs.fileno())
    with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()]) as process:
        theirs.close()
        ours.send(Launch(Apps(names, str(folder)), 1, "command"))
        failure = ours.recv().failure
        process.kill()
    return failure


APP = "from ryu.base.app_manager import RyuApp\n{}\nclass App(RyuApp):\n    {}\n"
REMOTE_ROUTE = "run the app in ryu-manager on Python 3.9, and give --controller remote:6653"


@pytest.mark.parametrize(
    ("before", "body", "parts"),
    [
        ("print 'old'", "pass", ["app.py: SyntaxError at line 2", "this is Python 2"]),
        ("import helper", "pass", ["helper.py: ZeroDivisionError at line 1: division by zero"]),
        ("", "def __init__(self): self.x", ["app.py: AttributeError at line 4"]),
        ("", "def __init__(self, **contexts): contexts['wsgi']", ["KeyError", REMOTE_ROUTE]),
        ("import tinyrpc", "pass", ["ModuleNotFoundError at line 2", REMOTE_ROUTE]),
        ("from ryu.app import ofctl_rest", "pass", ["ImportError at line 2", REMOTE_ROUTE]),
        ("from ryu.app import wsgi", "_CONTEXTS = {'w': wsgi.WSGIApplication}", [REMOTE_ROUTE]),
        ("from ryu.cmd import manager; manager.main()", "pass", ["cmd.manager", REMOTE_ROUTE]),
        ("import ryu.app.simple_switch_stp", "pass", ["only simple_switch_13 is built in"]),
    ],
)
def test_an_app_that_fails_is_named_with_its_line(tmp_path, before, body, parts):
    failure = failure_of(tmp_path, "app.py", app=APP.format(before, body), helper="1 / 0")
    assert [part for part in parts if part not in failure] == []


def test_what_is_no_app_is_refused(tmp_path):
    assert failure_of(tmp_path, "topo.py", topo="x = 1").startswith("topo.py defines no app")
    assert "names no file and no module" in failure_of(tmp_path, "ovsc")


def test_two_apps_cannot_share_a_name(tmp_path):
    failure = failure_of(
        tmp_path, "a.py", "b.py", a=APP.format("", "x = 1"), b=APP.format("", "x = 2")
    )
    assert failure == "a.py and b.py both call their app App: rename one"


def test_files_may_have_any_name_and_need_a_common_version(tmp_path):
    old = APP.format("", "OFP_VERSIONS = [1]")
    assert "version in common" in failure_of(tmp_path, "ryu.py", "learning", ryu=old)
