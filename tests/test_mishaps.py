"""Mishaps end in one line and the right exit code, and cost neither results nor files."""

import os
import resource
import signal
import subprocess
import sys

import pytest

import hoplab
from hoplab.api import broadcasting
from hoplab.common.writing import replacing
from hoplab.topo.scenario import Scenario
from hoplab.topo.switches import SwitchGraph


def command(*arguments, **keywords):
    done = subprocess.run(
        [sys.executable, "-m", "hoplab", *arguments], stderr=subprocess.PIPE, text=True, **keywords
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_is_the_machines_fault(unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    failure = command("export", "ring:4", "-o", "/dev/full", "--format", "gml")
    assert failure == (3, "hoplab: No space left on device\n")
    with open("/dev/full", "w") as full:
        assert command("route", "ring:4", "0", "1", "--json", stdout=full) == failure


def test_running_out_of_memory_is_the_machines_fault():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    code, message = command("check", "hypercube:14", preexec_fn=limit, env=env)
    assert (code, message.count("\n"), "out of memory" in message) == (3, 1, True)


def test_an_overwritten_file_keeps_its_mode(tmp_path):
    (file := tmp_path / "net.gml").touch(0o640)
    hoplab.export("ring:4", file)
    assert (file.stat().st_mode & 0o777, hoplab.network(file).nodes) == (0o640, 4)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_under_sudo_only_a_new_file_goes_to_the_caller(tmp_path, monkeypatch):
    monkeypatch.setenv("SUDO_UID", "1234")
    (old := tmp_path / "old.gml").touch()
    for file in old, tmp_path / "new.gml":
        hoplab.export("ring:4", file)
    assert [file.stat().st_uid for file in sorted(tmp_path.iterdir())] == [1234, 0]


def test_the_next_run_removes_the_draft_of_a_killed_one_but_not_of_a_live_one(tmp_path):
    killed = (
        "import os, sys; from hoplab.common.writing import replacing\n"
        "with replacing(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    with replacing(tmp_path / "live.txt") as live:
        subprocess.run([sys.executable, "-c", killed, tmp_path / "killed.txt"])
        assert len([*tmp_path.iterdir()]) == 2
        assert command("export", "ring:4", "-o", tmp_path / "net.gml") == (0, "")
        assert {*tmp_path.iterdir()} == {live, tmp_path / "net.gml"}


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param("run path:2 --report", marks=pytest.mark.lab),
        "embed hypercube:2 mesh:2x2 --picture",
    ],
)
def test_a_full_disk_does_not_cost_the_result(cli, tmp_path, arguments):
    (file := tmp_path / "result.svg").symlink_to("/dev/full")
    outcome = cli(*arguments.split(), file, "--json")
    assert (outcome.code, outcome.err.endswith("No space left on device\n")) == (3, True)
    assert outcome.json["network"] == arguments.split()[1]


# Each would first take a gigabyte, or many seconds.
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("route hypercube:18 0 5 --fail-link random:3", "cannot choose among 2,359,296 links"),
        ("collective petersen:6 allreduce --rate 1mbit", "a collective takes at most"),
        ("embed petersen:6 mesh:2x2 --fail-link random:3", "too many for this embedding"),
        ("broadcast hypercube:16 -o steps.jpg", "end the name in .svg"),
        ("broadcast hypercube:16 --on sim", "a forwarding table holds"),
        ("sim hypercube:13 --load 0.1 -o /proc/curve.png", "cannot write /proc/curve.png"),
        ("draw hypercube:12 --loads -o /proc/loads.png", "cannot write /proc/loads.png"),
    ],
)
def test_refusals_come_before_the_work(cli, monkeypatch, arguments, cause):
    monkeypatch.setattr(SwitchGraph, "links", property(lambda _: pytest.fail("it listed links")))
    monkeypatch.setattr(Scenario, "unproved_plan", property(lambda _: pytest.fail("it routed")))
    monkeypatch.setattr(broadcasting, "build_schedule", lambda *_, **__: pytest.fail("it planned"))
    outcome = cli(*arguments.split())
    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err


# Ctrl-C comes as the module is imported: plainly, as NumPy's C code passes it on, or lost.
INTERRUPTING = """
import signal, sys, time
from hoplab.cli.main import main
def plain():
    signal.raise_signal(signal.SIGINT)
def disguised():
    try:
        plain()
    except KeyboardInterrupt:
        pass
    raise ImportError("could not import module")
def swallowed():
    type("Doomed", (), {{"__del__": lambda self: plain()}})()
    for _ in range(600):
        time.sleep(0.1)
sys.addaudithook(lambda event, about: event == "import" and about[0] == "{}" and {}())
main()
"""


@pytest.mark.parametrize(
    ("module", "way"), [("typer", "plain"), ("numpy", "disguised"), ("typer", "swallowed")]
)
def test_ctrl_c_during_start_up_is_quiet(module, way):
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTING.format(module, way), "info", "ring:4"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        capture_output=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")
