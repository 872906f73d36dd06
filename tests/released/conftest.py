"""Each test works in a copy of `files/`, and its labs and sweeps in a runtime folder apart."""

import shutil

import pytest

from tests.experiments.conftest import own_runtime_folder  # noqa: F401
from tests.released.pins import HERE


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "files", tmp_path / "files"))
