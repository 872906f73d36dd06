"""Everything in examples/ runs. A new file there fails the inventory until something runs it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hoplab
from tests.experiments.conftest import in_process, own_runtime_folder  # noqa: F401
from tests.experiments.helpers import rows
from tests.lab.helpers import SHORTEST_PATH
from tests.lab.test_mpi import SIZES as MPI_PROGRAMS_THAT_ARE_RUN
from tests.lab.test_tcp import EXAMPLES as TCP

EXAMPLES = Path(__file__).parents[1] / "examples"
TOPOLOGIES = [EXAMPLES / "campus.py", EXAMPLES / "my_topo.py"]
SCRIPTS = sorted({*EXAMPLES.glob("*.py")} - {*TOPOLOGIES})
EXPERIMENTS = sorted(EXAMPLES.glob("*.toml"))
GRADED = [EXAMPLES / "exercise" / name for name in ("router.py", "solution.py", "test_router.py")]


def test_no_example_is_left_out():
    mpi = [EXAMPLES / "mpi" / f"{name}.c" for name in MPI_PROGRAMS_THAT_ARE_RUN]
    present = {path for path in EXAMPLES.rglob("*") if path.suffix in (".py", ".toml", ".c", ".sh")}
    assert present == {*SCRIPTS, *TOPOLOGIES, *EXPERIMENTS, *GRADED, *mpi, SHORTEST_PATH, *TCP}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_scripts(script, tmp_path):
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr, bool(done.stdout)) == (0, "", True)


@pytest.mark.parametrize("file", TOPOLOGIES, ids=lambda path: path.name)
def test_mininet_topologies(file):
    verdict = hoplab.check(file)
    assert verdict.delivered == verdict.pairs > 0
    assert verdict.throughput_mbit_per_s > 0


def marked(path):
    marks = [pytest.mark.lab] if "[lab]" in path.read_text() else []
    return pytest.param(path, id=path.name, marks=marks)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("file", [marked(path) for path in EXPERIMENTS])
def test_experiments(file, tmp_path):
    copy = shutil.copytree(EXAMPLES, tmp_path / "examples") / file.name
    if file.name == "agreement.toml":  # benchmarks/agreement.py runs it at full length
        text = re.sub("networks = .*", 'networks = "path:3"', copy.read_text())
        copy.write_text(re.sub("seconds = .*", "seconds = 0.5\nsize = 200\nsteady = true", text))
    found = rows(copy)
    assert len({row["backend"] for row in found}) > 1
    assert {row["status"] for row in found} <= {"ok", "stable", "saturated"}
    if file.name == "failover.toml":
        assert hoplab.sweep(copy, copy.parent / "out").reused == len(found)
        assert [*copy.parent.glob("out/figures/timeline-*.svg")]


def grade(folder, submission, *more):
    """The numbers of the tasks that pass, in a copy of the folder as a class would get it."""
    shutil.copytree(EXAMPLES / "exercise", folder / "exercise")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-rp", "--tb=no", *more],
        cwd=folder / "exercise",
        env={**os.environ, **submission},
        capture_output=True,
        text=True,
    )
    return done.returncode, re.findall(r"PASSED \S+::test_(\d)", done.stdout)


def test_the_exercise_as_handed_out_passes_only_its_first_task(tmp_path):
    assert grade(tmp_path, {}, "-k", "not real_packets") == (1, ["1"])


@pytest.mark.lab
def test_the_solution_passes_every_task(tmp_path):
    assert grade(tmp_path, {"SUBMISSION": "solution.py"}) == (0, list("123456"))
