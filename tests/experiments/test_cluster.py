"""Real Dask processes on loopback: interruptions, lost workers, and files that must travel."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

import hoplab
from hoplab.experiments import cluster
from hoplab.experiments.experiment import load_experiment
from hoplab.experiments.local import LocalWorkers
from tests.experiments.helpers import read_csv, rows, wait_until, write

# Workers log each point that they begin. The third one waits for as long as `hold` exists.
LOGGING_ROUTER = """
    import os, time
    from pathlib import Path

    def route(topology, node, destination, tag):
        if (node, destination) == (0, 1):
            with open({log!r}, "a") as log:
                print(topology.nodes, os.getpid(), file=log)
            while topology.nodes == 5 and os.path.exists({hold!r}):
                time.sleep(0.02)
        return (node + 1) % topology.nodes

    def crash(topology, node, destination, tag):
        os._exit(1)
    """


class Study:
    """Four rings, of which ring:5 does not finish until it is released."""

    def __init__(self, folder):
        self.log, self.hold, self.out = folder / "log", folder / "hold", folder / "out"
        self.log.touch()
        self.hold.touch()
        write(folder, LOGGING_ROUTER.format(log=str(self.log), hold=str(self.hold)), "my.py")
        text = 'networks = ["ring:3", "ring:4", "ring:5", "ring:6"]\nrouters = "my.py:route"'
        self.file = write(folder, text)

    def command(self, *more):
        return [sys.executable, "-m", "hoplab", "sweep", self.file, "--out", self.out, *more]

    def begun(self, ring):
        """The workers that began that ring."""
        lines = map(str.split, self.log.read_text().splitlines())
        return [int(pid) for nodes, pid in lines if int(nodes) == ring]

    def stored(self):
        return len([*self.out.glob("points/[0-9a-f]*.json")])

    def networks(self):
        return [(row["network"], row["status"]) for row in read_csv(self.out / "results.csv")]


ALL_RINGS = [(f"ring:{nodes}", "ok") for nodes in (3, 4, 5, 6)]


@contextmanager
def started(command, **keywords):
    with subprocess.Popen(command, start_new_session=True, text=True, **keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ctrl_c_and_kill_9_lose_nothing_and_leave_no_worker(tmp_path, in_process):
    study = Study(tmp_path)
    for attempt, stop in enumerate((signal.SIGINT, signal.SIGKILL), 1):
        with started(study.command("--workers", "1"), stderr=subprocess.PIPE) as sweep:
            wait_until(lambda n=attempt: len(study.begun(5)) == n and study.stored() == 2)
            family = psutil.Process(sweep.pid).children(recursive=True)
            listening = [
                connection.laddr.ip
                for process in (psutil.Process(sweep.pid), *family)
                for connection in process.net_connections()
                if connection.status == psutil.CONN_LISTEN
            ]
            assert listening == ["127.0.0.1"] * 2  # the scheduler and the worker: no web servers
            os.killpg(sweep.pid, stop)
            errors = sweep.communicate(timeout=60)[1]
        wait_until(lambda processes=family: not any(map(alive, processes)))
        assert "Traceback" not in errors
        if stop == signal.SIGINT:
            assert (sweep.returncode, "the same command resumes" in errors) == (130, True)
    study.hold.unlink()
    result = hoplab.sweep(study.file, study.out)
    assert (result.reused, result.computed, study.networks()) == (2, 2, ALL_RINGS)
    assert [len(study.begun(ring)) for ring in (3, 4, 6)] == [1, 1, 1]


def test_the_local_cluster_serves_only_those_with_its_key():
    from distributed import Client

    local = LocalWorkers()
    try:
        with Client(local.address, security=local.security, set_as_default=False) as client:
            assert client.scheduler_info()["type"] == "Scheduler"
        with pytest.raises(OSError, match=r"(?i)connect|closed"):
            Client(local.address.replace("tls:", "tcp:"), timeout=1, set_as_default=False)
    finally:
        local.close()


def test_a_point_that_ends_its_workers_fails_alone(tmp_path):
    Study(tmp_path)
    file = write(tmp_path, 'networks = "ring:3"\nrouters = ["my.py:crash", "my.py:route"]')
    crashed, fine = rows(file)
    assert (crashed["error"], fine["status"]) == (cluster.KILLED, "ok")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """`dask scheduler` and two `dask worker`s, in a folder that holds none of the users' files."""
    folder = tmp_path_factory.mktemp("cluster")
    card = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", card]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    with ExitStack() as stack:
        for words in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *words, *common]
            stack.enter_context(started(command, cwd=folder, stderr=subprocess.DEVNULL))
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        yield json.loads(card.read_text())["address"]


def test_files_reach_workers_that_cannot_see_them_and_edits_are_seen(tmp_path, scheduler):
    write(tmp_path, "from steps import STEP\nroute = lambda t, n, d, tag: (n + STEP) % 3", "my.py")
    text = 'networks = "net.edges"\nrouters = "my.py:route"\nseeds = [0, 1, 2, 3]'
    for step in (1, 2):
        files = write(tmp_path, "0 1\n1 2\n2 0", "net.edges"), tmp_path / "steps.py"
        files[1].write_text(f"STEP = {step}")
        tasks = load_experiment(write(tmp_path, text)).tasks
        for file in files:
            file.unlink()
        with cluster.Cluster(scheduler) as workers:
            for result in workers.run(tasks):
                assert (0, step, 1.5) in result.measurements[0].links


@pytest.mark.lab
def test_a_lab_has_its_machine_to_itself(tmp_path, scheduler):
    log = tmp_path / "log"
    code = f"""
        import hoplab
        def route(topology, node, destination, tag):
            with open({str(log)!r}, "a") as log:
                print(len(hoplab.labs().labs), file=log)
            return destination
        """
    write(tmp_path, code, "my.py")
    text = 'networks = ["path:2", "ring:3"]\nrouters = "my.py:route"\n[lab]'
    with cluster.Cluster(scheduler) as workers:
        results = [*workers.run(load_experiment(write(tmp_path, text)).tasks)]
    assert [result.point.backend for result in results] == ["analysis"] * 2 + ["lab"] * 2
    assert [result.rows()[0]["delivered"] for result in results[2:]] == [2, 6]
    assert results[2].rows()[0]["datapath"] in ("bpf", "user", "kernel")
    assert max(map(int, log.read_text().split())) <= 1  # no lab but the one that is being planned


def test_a_lost_worker_costs_only_its_point(tmp_path, scheduler):
    study = Study(tmp_path)
    command = study.command("--scheduler", scheduler, "--json")
    with started(command, stdout=subprocess.PIPE) as sweep:
        wait_until(lambda: study.begun(5) and study.stored() == 3)
        os.kill(study.begun(5)[0], signal.SIGKILL)
        study.hold.unlink()
        summary = json.loads(sweep.communicate(timeout=120)[0])
    assert (sweep.returncode, summary["computed"], study.networks()) == (0, 4, ALL_RINGS)
    assert [len(set(study.begun(ring))) for ring in (3, 4, 5, 6)] == [1, 1, 2, 1]


def test_a_scheduler_that_does_not_answer_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    file = write(tmp_path, 'networks = "ring:3"')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        outcome = cli("sweep", file, "--out", tmp_path / "out", "--scheduler", address)
    assert (outcome.code, f"no Dask scheduler answers at {address}" in outcome.err) == (3, True)
