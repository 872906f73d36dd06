"""What tests of real labs share."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

HOPLAB = [sys.executable, "-m", "hoplab"]
SHORTEST_PATH = Path(__file__).parents[2] / "examples" / "controllers" / "shortest_path.py"
FIXED_TREE = SHORTEST_PATH.with_name("fixed_tree.py")
MEASUREMENTS = 5
REPEATS = int(os.environ.get("HOPLAB_TEST_REPEATS", 0))  # makes the tests that repeat a thing long


def hoplab_process(*arguments, **keywords):
    """Runs the command line as a user would, in a process of its own."""
    command = [*HOPLAB, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **keywords)


def eventually(condition, seconds=30):
    """The condition's first true value. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def assert_measured(measure, holds):
    """The first report that `holds`. One that does not is a failure, unless it blames the machine.

    Then it is measured again, and the test fails if the machine never lets it hold.
    """
    for _ in range(MEASUREMENTS):
        if holds(report := measure()):
            return report
        reasons = report["reasons"] if isinstance(report, dict) else report.reasons
        assert reasons, f"a valid measurement is wrong: {report}"
    pytest.fail(f"wrong in {MEASUREMENTS} measurements, the last because {reasons}: {report}")


def processes(lab, word=""):
    """The lab's own processes whose command has the word."""
    found = []
    for process in psutil.Process(lab._client.pid()).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE and word in " ".join(process.cmdline()):
                found.append(process)
    return found


@contextmanager
def paused(lab, switch, pid_file):
    """Stops a process of the lab meanwhile. Its file is in or beside the switch's run folder."""

    def send(signal):
        kill = f'kill -{signal} "$(cat "$OVS_RUNDIR/{pid_file}")"'
        lab.exec(switch, ["sh", "-c", kill], check=True)

    send("STOP")
    try:
        yield
    finally:
        send("CONT")


def controller_stopped(lab):
    """The controller stays connected, but does nothing."""
    return paused(lab, "s0", "../controller.pid")
