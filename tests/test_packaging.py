"""Hoplab installed outside the checkout. Offline: the libraries are those of this environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.checkout import CHECKOUT, SOURCE_FOLDERS, snapshot

OFFLINE = ("-q", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
SITE = Path("lib", f"python3.{sys.version_info.minor}", "site-packages")
# Written so that this file does not name them either.
REGISTRY_HOST = re.compile(
    rb"(pypi|pythonhosted|pypi\.python|anaconda|npmjs|(deb|ftp|security|snapshot)\.debian)[.]org"
    rb"|(archive|security|ports)\.ubuntu[.]com|--(extra-)?index[-]url|--trusted[-]host"
)


def run(*command, **keywords):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=300, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A repository of the project, and its files."""
    folder = tmp_path_factory.mktemp("repository")
    return folder, snapshot(folder)


def environment(folder):
    """A virtual environment that sees this one's libraries, but not its Hoplab."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    ours = Path(sysconfig.get_path("purelib"))
    (folder / SITE / "0-libraries.pth").write_text(f"{ours}\n")
    for hook in ours.glob("*.pth"):
        if "hoplab" not in hook.name:
            shutil.copy(hook, folder / SITE)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, project, tmp_path_factory):
    repository, _ = project
    venv = environment(tmp_path_factory.mktemp(request.param))
    pip = [venv / "bin/python", "-m", "pip"]
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run(*pip, "wheel", *OFFLINE, "-w", venv, repository, cwd=venv)
        (source,) = venv.glob("hoplab-*.whl")
    run(*pip, "install", *OFFLINE, "--ignore-installed", "--no-compile", source, cwd=venv)
    return venv


@pytest.fixture
def users_folder(tmp_path):
    """As Mininet users keep it. Importing any of these files is a failure."""
    for name in "topo", "controller", "emu", "sim":
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('the user\\'s {name}.py ran')\n")
    return tmp_path


def test_the_package_holds_every_source_and_data_file_and_nothing_else(installed, project):
    repository, files = project
    sources = [f for f in files if f.parts[0] in SOURCE_FOLDERS and (repository / f).is_file()]
    expected = {file if file.parts[0] == "hoplab" else "hoplab" / file for file in sources}
    site = installed / SITE
    found = {
        file.relative_to(site)
        for file in site.glob("*/**/*")
        if file.is_file() and file.suffix != ".pyc" and ".dist-info" not in str(file)
    }
    assert found == expected
    assert {".html", ".css", ".lua", ".typed"} <= {file.suffix for file in found}


def test_a_users_script_imports_the_installation(installed, users_folder):
    code = "import hoplab.controller, hoplab.topo; print(hoplab.topo.__file__)"
    where = run(installed / "bin/python", "-c", code, cwd=users_folder)
    assert Path(where.strip()).is_relative_to(installed)


@pytest.mark.lab
def test_a_lab_runs_beside_the_users_own_topo_and_controller(installed, users_folder):
    before = set(users_folder.iterdir())
    report = json.loads(run(installed / "bin/hoplab", "run", "ring:3", "--json", cwd=users_folder))
    assert (report["pairs"], report["delivered"], report["paths_as_planned"]) == (6, 6, 6)
    assert set(users_folder.iterdir()) == before


def test_no_file_names_a_registry_host(project):
    repository, files = project
    texts = {
        file: (repository / file).read_bytes() for file in files if not (repository / file).is_dir()
    }
    assert Path("constraints.txt") in texts
    assert [file for file, text in texts.items() if REGISTRY_HOST.search(text)] == []


def test_every_dependency_has_a_pin_that_it_allows():
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    for need in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["test"]
    ):
        assert need.specifier.contains(pins[canonicalize_name(need.name)], prereleases=True), need
