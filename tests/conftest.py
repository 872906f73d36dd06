"""Settings and fixtures for all tests."""

import json
import os
import sys
from dataclasses import dataclass
from functools import cache

import pytest
from hypothesis import settings

pytest_plugins = ["tests.back_ends"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs the command line in this process: `cli("info", "mh:3,8", "--json").json`."""
    from hoplab.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["hoplab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run


@cache
def lacking_for_labs():
    import hoplab

    return [check.detail for check in hoplab.doctor(quick=True).checks if check.blocks_labs]


def pytest_runtest_setup(item):
    if item.get_closest_marker("lab") and (lacking := lacking_for_labs()):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no lab can run here: {lacking[0]}")
