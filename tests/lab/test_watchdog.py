"""A lab's status is true whatever happens to its links and processes.

HOPLAB_TEST_REPEATS=200 makes the random test long, and runs it on every kind of lab.
HOPLAB_TEST_SEED chooses other mishaps.
"""

import os
import random
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import networkx as nx
import psutil
import pytest

import hoplab
from hoplab.emu.linux.workers import MAX_MISSES, Worker, is_stopped
from tests.lab.helpers import REPEATS, SHORTEST_PATH, controller_stopped, eventually, processes

SEED = int(os.environ.get("HOPLAB_TEST_SEED", 1))
KINDS = {
    "user": {"datapath": "user"},
    "user-bfd": {"datapath": "user", "bfd": True},
    "user-app": {"datapath": "user", "controller": SHORTEST_PATH},
    "bpf": {"datapath": "bpf"},
    "bpf-app": {"datapath": "bpf", "controller": SHORTEST_PATH},
}
RELAYED = ["0-1:delay=1ms"]


def beside(lab, switch, script):
    lab.exec(switch, ["sh", "-c", f'cd "$OVS_RUNDIR" && {script}'], check=True)


def delivered(lab, hosts):
    """The pairs between which `ping` works. It asks neither the controller nor the status."""

    def reached(source):
        pings = (f"ping -qc1 -W0.4 {h.ip} >/dev/null && echo {h.id} &" for h in hosts)
        said = lab.exec(source.name, ["sh", "-c", " ".join([*pings, "wait"])]).stdout
        return {(source.id, int(word)) for word in said.split() if int(word) != source.id}

    with ThreadPoolExecutor(len(hosts)) as pool:
        return set().union(*pool.map(reached, hosts))


def promised(status):
    graph, faults = nx.Graph(status.topology.links), status.faults
    graph.remove_edges_from(faults.links)
    graph.remove_nodes_from(faults.nodes)
    live = set(graph) - faults.hosts
    return {(a, b) for a in live for b in live if a != b and nx.has_path(graph, a, b)}


def is_true(lab):
    """Whether the status has come to rest, and says what arrives or else why less may."""
    try:
        status = lab.status()
    except hoplab.NetworkError as error:
        return "controller keeps stopping" in str(error) or "controller is stopped" in str(error)
    waiting = [problem for problem in status.process_problems if problem.endswith("is stopped")]
    if any(re.search("ovs|agent|relay", problem) for problem in waiting):
        return False
    excused = waiting or any(str(SHORTEST_PATH) in each for each in status.process_problems)
    if status.undetected.nodes and not excused:
        return False
    arrived = delivered(lab, status.hosts)
    if excused or status.undetected:
        return arrived <= promised(status)
    return arrived == promised(status)


def mishap(lab, rng, links):
    """Does one random thing, and returns what it was."""
    (a, b), node = rng.choice(links), rng.randrange(4)
    kind = rng.choice(["link", "silent", "by hand", "node", "host", "kill", "kill", "stop", "stop"])
    try:
        if kind in ("link", "silent"):
            lab.fail("link", a, b, silent=kind == "silent")
        elif kind == "by hand":
            lab.exec(f"s{a}", f"ip link set s{a}-eth{rng.choice([2, 3])} down", check=True)
        elif kind in ("node", "host"):
            lab.fail(kind, node)
        else:
            kinds = {}
            for process in processes(lab):
                module = re.search(r"from (\S+) import main", " ".join(process.cmdline()))
                kinds.setdefault(module[1] if module else process.name(), []).append(process)
            name = rng.choice(sorted(kinds))
            victim, kind = kinds[name][node % len(kinds[name])], f"{kind} {name}"
            victim.send_signal(signal.SIGKILL if kind.startswith("kill") else signal.SIGSTOP)
    except hoplab.NetworkError as error:
        assert "controller" in str(error) and lab.repair().revived
    return kind


@pytest.mark.lab
@pytest.mark.ovs
@pytest.mark.filterwarnings("ignore:nothing will detect")
@pytest.mark.parametrize("kind", KINDS if REPEATS else ["user"])
def test_the_status_agrees_with_ping_after_every_random_mishap(kind):
    rng, story = random.Random(SEED), []
    with hoplab.Lab("ring:4", links=RELAYED, **KINDS[kind]) as lab:
        healthy = lab.status()
        for step in range(REPEATS or 4):
            story.append(mishap(lab, rng, healthy.topology.links))
            start = time.monotonic()
            eventually(lambda: is_true(lab))
            print(f"{step}: {story[-1]}: true after {time.monotonic() - start:.1f} s")
            harmed = sum(each.startswith(("node", "kill", "stop")) for each in story)
            with suppress(hoplab.NetworkError):
                assert harmed or not lab.status().faults.nodes
            if len(story) == 4 or rng.random() < 0.2:
                lab.repair()
                eventually(lambda: delivered(lab, healthy.hosts) == promised(healthy))
                eventually(lambda: is_well(lab.status()))
                story.clear()


def is_well(status):
    return not (status.faults or status.undetected or status.process_problems or status.loops)


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab("complete:6", links=RELAYED, datapath="user") as running:
        yield running


@pytest.mark.lab
@pytest.mark.ovs
def test_switches_that_stop_answering_are_dead_until_they_are_repaired(lab, cli):
    processes(lab, "relay_process")[0].suspend()
    beside(lab, "s2", "kill -STOP $(cat ovs-vswitchd.pid)")
    beside(lab, "s3", "kill -STOP $(cat ovsdb-server.pid)")
    beside(lab, "s4", "kill -KILL $(cat ovsdb-server.pid)")
    beside(lab, "s5", "mkfifo key && ovs-vsctl --no-wait set-ssl $PWD/key $PWD/key $PWD/key")
    eventually(lambda: lab.status().faults.nodes == {2, 3, 4, 5})
    eventually(lambda: lab.probe().delivered == 2)
    shown = cli("status", lab.name).out
    assert "ovs-vswitchd of s5 stopped answering" in shown
    assert "ovsdb-server of s4 has ended" in shown
    beside(lab, "s5", "ovs-vsctl --no-wait del-ssl")
    assert not lab.repair().faults
    assert lab.probe().delivered == 30 and lab.status().process_problems == ()


@pytest.mark.lab
@pytest.mark.ovs
def test_repair_does_not_wait_for_the_watchdog(lab):
    beside(lab, "s1", "ovs-vsctl del-controller s1")
    eventually(lambda: lab.status().faults.nodes == {1})
    beside(lab, "s2", "kill -STOP $(cat ovs-vswitchd.pid)")
    beside(lab, "s3", "kill -KILL $(cat ovsdb-server.pid)")
    assert not lab.repair().faults
    assert lab.probe().delivered == 30 and lab.status().process_problems == ()


@pytest.mark.lab
@pytest.mark.ovs
def test_a_stopped_controller_and_a_stopped_supervisor_are_named(lab, cli):
    with controller_stopped(lab):
        assert lab.status().process_problems == ("Hoplab's controller is stopped",)
        lab.exec("s2", "ip link set s2-eth2 down", check=True)
        report = lab.repair()
        assert (report.revived, report.changed.links) == (("Hoplab's controller",), {(0, 2)})
    supervisor = psutil.Process(lab._client.pid())
    supervisor.suspend()
    outcome = cli("status", lab.name)
    supervisor.resume()
    assert outcome.code == 3 and f"kill -CONT {supervisor.pid}" in outcome.err


@pytest.mark.lab
@pytest.mark.bpf
def test_repair_resumes_both_processes_of_the_ebpf_agent_and_replaces_a_killed_one():
    with hoplab.Lab("ring:3", datapath="bpf") as lab:
        agent = processes(lab, "bpf.agent")
        for process in agent:
            process.suspend()
        eventually(lambda: all(map(is_stopped, agent)))
        lab.repair()
        assert len(agent) == 2 and not any(map(is_stopped, agent))
        agent[0].kill()
        eventually(lambda: lab.status().faults.nodes == {0, 1, 2})
        assert not lab.repair().faults and lab.probe().delivered == 6


DEAF = """
import socket, sys, threading, time
door = socket.socket(socket.AF_UNIX); door.bind(sys.argv[1]); door.listen()
if sys.argv[2] == "busy":
    import hashlib
    threading.Thread(target=hashlib.pbkdf2_hmac, args=["sha256", b"", b"", 10**9]).start()
print(flush=True)
time.sleep(60)
"""


@pytest.mark.parametrize("state", ["busy", "asleep"])
def test_a_process_that_does_not_answer_is_spared_while_any_thread_has_work(state, tmp_path):
    command = [sys.executable, "-c", DEAF, tmp_path / "door", state]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        worker = Worker("deaf", process, door=tmp_path / "door")
        try:
            if state == "asleep":
                eventually(lambda: worker.look() or worker.failure)
            else:
                for _ in range(5 * MAX_MISSES):
                    time.sleep(0.01)
                    worker.look()
                assert worker.running
        finally:
            worker.end()
            worker.look()
