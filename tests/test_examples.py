"""Everything in examples/ runs. A new file there fails the inventory until something runs it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hoplab
from hoplab.experiments.experiment import load_experiment
from tests.experiments.conftest import in_process, own_runtime_folder  # noqa: F401
from tests.experiments.helpers import rows
from tests.lab.helpers import FIXED_TREE, SHORTEST_PATH
from tests.lab.test_mpi import SIZES as MPI_PROGRAMS_THAT_ARE_RUN
from tests.lab.test_tcp import EXAMPLES as TCP
from tests.manual import swept

EXAMPLES = Path(__file__).parents[1] / "examples"
TOPOLOGIES = [EXAMPLES / "campus.py", EXAMPLES / "my_topo.py"]
SCRIPTS = sorted({*EXAMPLES.glob("*.py")} - {*TOPOLOGIES})
EXPERIMENTS = sorted(EXAMPLES.glob("*.toml"))
# At full size these take minutes. They run on another network, without seeds or networks' labels.
SMALLER = {
    "evaluation.toml": 'networks = "dragonfly:2,1,hosts=2"',
    "resilience.toml": 'networks = "torus:3x3"',
}
APPS = [SHORTEST_PATH, FIXED_TREE]
GRADED = [
    EXAMPLES / folder / name
    for folder, start in (("exercise", "router.py"), ("exercise_controller", "switch.py"))
    for name in (start, "solution.py", f"test_{start}")
]


def test_no_example_is_left_out():
    mpi = [EXAMPLES / "mpi" / f"{name}.c" for name in MPI_PROGRAMS_THAT_ARE_RUN]
    present = {path for path in EXAMPLES.rglob("*") if path.suffix in (".py", ".toml", ".c", ".sh")}
    assert present == {*SCRIPTS, *TOPOLOGIES, *EXPERIMENTS, *GRADED, *mpi, *APPS, *TCP}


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
@pytest.mark.parametrize("file", [marked(path) for path in EXPERIMENTS if path not in swept()])
def test_experiments(file, tmp_path):
    copy = shutil.copytree(EXAMPLES, tmp_path / "examples") / file.name
    load_experiment(copy)  # every name in it is right, also where a smaller one runs
    if file.name == "agreement.toml":  # at full length it takes minutes
        text = re.sub("networks = .*", 'networks = "path:3"', copy.read_text())
        copy.write_text(re.sub("seconds = .*", "seconds = 0.5\nsize = 200\nsteady = true", text))
    if file.name in SMALLER:
        text = re.sub(r"(?s)networks = \[.*?\]", SMALLER[file.name], copy.read_text())
        copy.write_text(re.sub(r"(?m)^(seeds|\"[\w-]+:\d.*\") = .*", "", text))
    if file.name == "allreduce.toml":
        copy.write_text(re.sub("bytes = .*", 'bytes = "64MB"', copy.read_text()))
    found = rows(copy)
    assert {row["backend"] for row in found} == {*load_experiment(copy).file.tables}
    assert {row["status"] for row in found} <= {"ok", "stable", "saturated"}
    if file.name == "failover.toml":
        assert hoplab.sweep(copy, copy.parent / "out").reused == len(found)
        assert [*copy.parent.glob("out/figures/timeline-*.svg")]


@pytest.fixture
def clone(tmp_path):
    """The scripts and examples, with an environment that is set up already: this one."""
    for folder in "scripts", "examples":
        shutil.copytree(EXAMPLES.parent / folder, tmp_path / folder)
    for name in "constraints.txt", "pyproject.toml":
        shutil.copy(EXAMPLES.parent / name, tmp_path)
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    pins = subprocess.getoutput(f"cd '{tmp_path}' && cat constraints.txt pyproject.toml | cksum")
    (tmp_path / ".venv/hoplab-stamp").write_text(f"<{tmp_path}> <{pins}> <run> <test>\n")
    return tmp_path


def grade(folder, start, more=""):
    """Runs the README's command that has `start`, and gives the numbers of the tasks that pass."""
    command = re.search(f"{start}[^`\n]*", (folder / "README.md").read_text())[0]
    done = subprocess.run(
        f"{command} {more}", shell=True, cwd=folder, capture_output=True, text=True
    )
    return done.returncode, "".join(re.findall(r"::test_(\d)\S* PASSED", done.stdout))


def test_the_exercise_as_handed_out_passes_only_its_first_task(clone):
    assert grade(clone / "examples/exercise", "../../scripts/grade", "-k 'not real'") == (1, "1")


@pytest.mark.lab
def test_the_hub_passes_only_the_first_task_of_its_exercise(clone):
    assert grade(clone / "examples/exercise_controller", "../../scripts/grade") == (1, "1")


@pytest.mark.lab
@pytest.mark.parametrize(
    ("name", "tasks"), [("exercise", "123456"), ("exercise_controller", "12345")]
)
def test_the_solution_passes_every_task(clone, name, tasks):
    assert grade(clone / "examples" / name, "SUBMISSION=") == (0, tasks)
    assert (clone / "examples" / name / "marks.xml").exists()
