"""scripts/hoplab and scripts/test, in a skeleton checkout with stand-ins for Python and apt."""

import os
import shutil
import signal
import subprocess

import pytest

from hoplab.emu.linux.programs import PROGRAMS
from hoplab.emu.switches.bpf import program
from hoplab.emu.switches.ovs import daemons
from tests.checkout import CHECKOUT, SOURCE_FOLDERS
from tests.lab.helpers import eventually

# Logs its arguments. `venv` copies it, `pip` runs $ON_PIP, and `hoplab` shows what it was given.
PYTHON = """#!/bin/sh
echo "$*" >>"$LOG"
case $* in
*realpath*) echo "$0" ;;
*"-m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && touch "$4/pyvenv.cfg" ;;
*"-m pip"*) echo noise && mkdir -p hoplab.egg-info && eval "${ON_PIP:-}" ;;
*"-m compileall"*) mkdir -p topo/__pycache__ && eval "${ON_COMPILE:-}" ;;
*"-m mypy"*) mkdir -p .mypy_cache && exit "${MYPY_CODE:-0}" ;;
*"-m pytest"*) echo "1 passed" && exit "${PYTEST_CODE:-0}" ;;
*/bin/hoplab*) shift && printf '%s\\n' "$PWD" "$@" && exit 7 ;;
esac
"""


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.checkout = folder / "my checkout"
        self.log = folder / "log"
        shutil.copytree(CHECKOUT / "scripts", self.checkout / "scripts")
        for name in SOURCE_FOLDERS:
            (self.checkout / name).mkdir()
        (self.checkout / "hoplab/topo").symlink_to("../topo")
        for name in "constraints.txt", "pyproject.toml", "topo/faults.py":
            (self.checkout / name).touch()
        self.program("python", PYTHON)
        self.program("apt-get", '#!/bin/sh\necho "apt-get $*" >>"$LOG"\n')
        self.need("")
        self.env = {
            "PATH": f"{folder}:/usr/bin:/bin",
            "HOPLAB_PYTHON": str(folder / "python"),
            "LOG": str(self.log),
        }

    def program(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def need(self, needs, mpi=""):
        """Replace the lists of needs, and keep the scripts away from this machine's services."""
        with (self.checkout / "scripts/lib/setup.sh").open("a") as setup:
            setup.write(f"LAB_NEEDS='{needs}' MPI_NEEDS='{mpi}' TEST_NEEDS= SERVICES=\n")
            setup.write(f"POLICY='{self.folder}/policy-rc.d'\n")

    def start(self, script, *arguments, **env):
        return subprocess.Popen(
            [self.checkout / "scripts" / script, *arguments],
            cwd=self.folder,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, script, *arguments, **env):
        process = self.start(script, *arguments, **env)
        streams = process.communicate(timeout=60)
        return subprocess.CompletedProcess(process.args, process.returncode, *streams)

    def count(self, text):
        return self.log.read_text().count(text) if self.log.exists() else 0


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_hoplab_runs_in_the_callers_folder_also_through_a_link(machine):
    link = machine.folder / "link"
    link.symlink_to(machine.checkout / "scripts/hoplab")
    done = machine.run(link, "info", "a b", "*")
    assert (done.returncode, done.stdout) == (7, f"{machine.folder}\ninfo\na b\n*\n")
    assert "installing" in done.stderr


def test_a_later_run_starts_nothing_but_hoplab(machine):
    machine.run("hoplab", "info")
    machine.log.unlink()
    assert machine.run("hoplab", "info").stderr == ""
    assert machine.count("\n") == 1


def test_a_changed_source_is_compiled_again(machine):
    machine.run("hoplab", "info")
    os.utime(machine.checkout / ".venv/compiled", (0, 0))
    machine.run("hoplab", "info")
    assert (machine.count("compileall -qq hoplab"), machine.count("-m pip")) == (2, 1)


def test_new_pins_are_installed_and_a_moved_checkout_is_set_up_afresh(machine):
    machine.run("hoplab", "info")
    (machine.checkout / "constraints.txt").write_text("six==1.17.0\n")
    machine.run("hoplab", "info")
    assert (machine.count("-m venv"), machine.count("-m pip")) == (1, 2)
    machine.checkout = machine.checkout.rename(machine.folder / "moved")
    assert machine.run("hoplab", "info").returncode == 7
    assert (machine.count("-m venv"), machine.count("-m pip")) == (2, 3)


def test_a_failed_installation_says_why_and_is_tried_again(machine):
    done = machine.run("hoplab", "info", ON_PIP="echo no network; false")
    assert (done.returncode, done.stdout, "no network" in done.stderr) == (3, "", True)
    assert machine.run("hoplab", "info").returncode == 7


def test_a_killed_first_run_is_begun_again(machine):
    first = machine.start("hoplab", "info", ON_PIP="sleep 60")
    eventually(lambda: machine.count("-m pip"))
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()
    assert machine.run("hoplab", "info").returncode == 7
    assert machine.count("-m venv") == 2


def test_first_runs_at_once_install_once(machine):
    runs = [machine.start("hoplab", "info", ON_PIP="sleep 0.3") for _ in range(3)]
    for run in runs:
        run.communicate(timeout=60)
    assert [run.returncode for run in runs] == [7, 7, 7]
    assert machine.count("-m pip") == 1


def test_the_users_own_environment_is_left_alone(machine):
    theirs = machine.checkout / ".venv"
    theirs.mkdir()
    (theirs / "pyvenv.cfg").touch()
    assert machine.run("hoplab", "info").returncode == 7
    assert os.listdir(theirs) == ["pyvenv.cfg"]


def test_a_wrong_python_and_lost_links_are_refused(machine):
    done = machine.run("hoplab", "info", HOPLAB_PYTHON="/bin/false")
    assert (done.returncode, "no Python 3.11" in done.stderr) == (3, True)
    (machine.checkout / "hoplab/topo").unlink()
    done = machine.run("hoplab", "info")
    assert (done.returncode, "symbolic links" in done.stderr) == (3, True)


def test_only_root_installs_packages_and_only_the_missing_ones(machine):
    machine.need("sh:dash no-such-program:lab-package")
    machine.program("id", "#!/bin/sh\necho 1000\n")
    done = machine.run("hoplab", "route")
    assert (done.returncode, "lab-package" in done.stderr) == (7, False)
    done = machine.run("test")
    assert (done.returncode, "(lab-package)" in done.stderr) == (3, True)
    assert machine.count("apt-get") == 0
    machine.program("id", "#!/bin/sh\necho 0\n")
    assert machine.run("hoplab", "-v", "run").returncode == 7
    update, install = (line for line in machine.log.read_text().splitlines() if "apt-get" in line)
    assert update == "apt-get update"
    assert (install.endswith(" lab-package"), "dash" in install) == (True, False)


def test_no_service_may_start_while_packages_are_installed(machine):
    machine.need("no-such-program:lab-package")
    machine.program("id", "#!/bin/sh\necho 0\n")
    machine.program("apt-get", '#!/bin/sh\npolicy-rc.d; echo "policy $?" >>"$LOG"\n')
    machine.run("hoplab", "run")
    assert machine.count("policy 101") == 2
    assert not (machine.folder / "policy-rc.d").exists()


def test_under_sudo_new_files_go_to_the_caller(machine):
    user = os.geteuid() or 4321  # only root can give files away
    before = set(machine.checkout.rglob("*"))
    assert machine.run("test", SUDO_UID=str(user), SUDO_GID=str(user)).returncode == 0
    made = set(machine.checkout.rglob("*")) - before
    assert {".venv", ".mypy_cache", "__pycache__", "hoplab.egg-info"} <= {f.name for f in made}
    assert {file.lstat().st_uid for file in made} == {user}
    assert {file.lstat().st_uid for file in before} == {os.geteuid()}


def test_ruff_comes_first_and_pytest_has_the_last_word(machine):
    done = machine.run("test", "-k", "lab")
    assert (done.returncode, done.stdout) == (0, "1 passed\n")
    *_, check, layout, third, fourth = machine.log.read_text().splitlines()
    assert (check, layout) == ("-m ruff check", "-m ruff format --check")
    assert {third, fourth} == {"-m mypy", "-m pytest -n 3 --dist loadfile -k lab"}


def test_each_of_the_steps_that_overlap_can_fail_the_tests(machine):
    machine.program("id", "#!/bin/sh\necho 0\n")
    assert machine.run("test", ON_PIP="false").returncode == 3
    assert machine.run("test", MYPY_CODE="2").returncode == 1
    assert machine.run("test", PYTEST_CODE="5").returncode == 5
    machine.need("no-such-program:lab-package")
    for name in "apt-get", "dpkg":
        machine.program(name, "#!/bin/sh\nexit 100\n")
    done = machine.run("test")
    assert (done.returncode, done.stdout) == (3, "")


@pytest.mark.parametrize("script", ["hoplab", "test"])
@pytest.mark.parametrize("step", ["PIP", "COMPILE"])
def test_ctrl_c_while_setting_up_is_quiet_and_the_next_run_goes_on(machine, script, step):
    done = machine.run(script, **{f"ON_{step}": "echo Traceback >&2; kill -INT 0"})
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (130, "", 1), done.stderr
    assert machine.run("hoplab", "info").returncode == 7


def test_help_installs_no_mpi(machine):
    machine.need("", mpi="no-such-program:mpi-package")
    machine.program("id", "#!/bin/sh\necho 0\n")
    machine.run("hoplab", "mpirun", "--help")
    assert machine.count("mpi-package") == 0
    machine.run("hoplab", "mpirun", "lab", "--", "program", "--help")
    assert machine.count("mpi-package") == 1


def test_hoplab_needs_only_the_tools_of_macos(machine):
    (tools := machine.folder / "bin").mkdir()
    for name in "cat chmod cksum cp cut dirname find mkdir mv rm tail touch".split():  # noqa: SIM905
        (tools / name).symlink_to(shutil.which(name))
    machine.program("bin/id", "#!/bin/sh\necho 501\n")
    machine.program("bin/env", "#!/bin/sh\necho illegal option >&2; exit 1\n")
    machine.program("bin/readlink", f'#!/bin/sh\n[ $# = 1 ] && {shutil.which("readlink")} "$1"\n')
    (link := tools / "hoplab").symlink_to("../my checkout/scripts/hoplab")
    done = machine.run(link, "info", PATH=str(tools))
    assert (done.returncode, done.stderr.count("\n")) == (7, 1), done.stderr


def test_the_scripts_install_every_package_that_hoplab_asks_for():
    lists = '. "$checkout/scripts/lib/setup.sh"; echo $LAB_NEEDS; echo $MPI_NEEDS $TEST_NEEDS'
    env = {**os.environ, "checkout": str(CHECKOUT)}
    lines = subprocess.check_output(["sh", "-c", lists], env=env, text=True).splitlines()
    lab, others = ({need.partition(":")[2] for need in line.split()} for line in lines)
    for package, use in (PROGRAMS | daemons.PROGRAMS | program.PROGRAMS).values():
        assert package in (lab | others if "optional" in use else lab)
