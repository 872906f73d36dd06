"""Open MPI in a lab, and the same programs in SimGrid."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import hoplab
from tests.lab.helpers import HOPLAB, eventually, hoplab_process
from tests.lab.mpi import EXAMPLES, compiled, require, smpirun
from tests.lab.test_rootless import as_nobody

pytestmark = pytest.mark.lab

SIZES = {"allreduce": "5000", "alltoall": "5000", "fft": "5", "bfs": "8"}

# Rank 0 sends to rank 1 once the file `go` exists. Files are the only way round a cut network.
HANDOVER = """
#include "common.h"
#include <unistd.h>
int main(int argc, char **argv) {
    int word = start(argc, argv, "WORD", 0, 0, 0);
    start_clock();
    fclose(fopen(rank ? "ready" : "/dev/null", "w"));
    while (access("go", F_OK)) usleep(10000);
    if (rank) MPI_Recv(&word, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else MPI_Send(&word, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    fclose(fopen(rank ? "received" : "sent", "w"));
    return MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def lab():
    require("mpirun")
    with hoplab.Lab("path:3") as lab:
        yield lab


@pytest.mark.parametrize("program", SIZES)
def test_the_examples_run_in_a_lab_and_in_simgrid(lab, tmp_path, program):
    source, size, platform = EXAMPLES / f"{program}.c", SIZES[program], tmp_path / "p.xml"
    hoplab.export("petersen", platform, format="simgrid")
    real = lab.mpirun([compiled("mpicc", source, tmp_path), size], timeout=120)
    simulated = smpirun(platform, 10, compiled("smpicc", source, tmp_path), size)
    for done, ranks in (real, 3), (simulated, 10):
        assert done.returncode == 0, done.stderr
        assert [json.loads(done.stdout)[key] for key in ("ranks", "errors")] == [ranks, 0]


@pytest.mark.parametrize("program", ["alltoall", "fft", "bfs"])  # which send by `exchange`
def test_the_examples_notice_a_damaged_message(tmp_path, program):
    damage = "    free(requests);\n    memset(in[0].data, 0, in[0].bytes);"
    header = (EXAMPLES / "common.h").read_text().replace("    free(requests);", damage)
    (tmp_path / "common.h").write_text(f"#include <string.h>\n{header}")
    source = Path(shutil.copy(EXAMPLES / f"{program}.c", tmp_path / f"damaged_{program}.c"))
    hoplab.export("ring:3", tmp_path / "p.xml", format="simgrid")
    done = smpirun(tmp_path / "p.xml", 3, compiled("smpicc", source, tmp_path), SIZES[program])
    assert done.returncode == 1
    assert json.loads(done.stdout.splitlines()[0])["errors"] > 0


def test_messages_cross_the_links_even_if_shared_memory_is_asked_for(lab, tmp_path):
    def forwarded():
        counters = "cat /sys/class/net/s1-eth[23]/statistics/tx_bytes"
        return list(map(int, lab.exec("s1", ["sh", "-c", counters]).stdout.split()))

    before, size = forwarded(), 1_000_000
    command = [compiled("mpicc", EXAMPLES / "alltoall.c", tmp_path), str(size)]
    done = lab.mpirun(command, hosts=[0, 2], env={**os.environ, "OMPI_MCA_btl": "vader,self"})
    assert done.returncode == 0, done.stderr
    assert [after - old >= size for after, old in zip(forwarded(), before, strict=True)] == [1, 1]


def test_a_rank_in_each_host_of_a_file_with_its_own_names_and_addresses(tmp_path):
    require("mpirun")
    from mininet.topo import Topo

    addresses = {"db.a": "192.168.1.5/24", "db.b": "172.16.0.9/30", "web": "198.51.100.7/24"}
    topo = Topo()
    topo.addLink(topo.addSwitch("s1"), topo.addSwitch("s2"))
    for (name, ip), switch in zip(addresses.items(), ("s1", "s1", "s2"), strict=True):
        topo.addLink(topo.addHost(name, ip=ip), switch)
    program = compiled("mpicc", EXAMPLES / "alltoall.c", tmp_path)
    with hoplab.Lab(topo) as lab:
        done = lab.mpirun(["sh", "-c", f"hostname >&2; exec {program} 5000"], timeout=120)
    assert (done.returncode, sorted(done.stderr.split())) == (0, sorted(addresses))
    assert [json.loads(done.stdout)[key] for key in ("ranks", "errors")] == [3, 0]


def test_a_cut_network_holds_a_message_back_and_refuses_a_job(lab, tmp_path):
    (tmp_path / "handover.c").write_text(HANDOVER)
    command = [
        *HOPLAB,
        "mpirun",
        lab.name,
        "-n",
        "2",
        compiled("mpicc", tmp_path / "handover.c", tmp_path),
    ]
    with subprocess.Popen(command, cwd=tmp_path) as job:
        try:
            eventually((tmp_path / "ready").exists, 120)
            lab.fail("link", 0, 1)
            (tmp_path / "go").touch()
            eventually((tmp_path / "sent").exists)
            with pytest.raises(hoplab.NetworkError, match="no path joins hosts 0 and 1"):
                lab.mpirun("true")
            with pytest.raises(subprocess.TimeoutExpired):
                job.wait(0.5)
            assert not (tmp_path / "received").exists()
            lab.repair()
            assert job.wait(120) == 0 and (tmp_path / "received").exists()
        finally:
            job.kill()
            lab.repair()


def test_streams_arguments_and_the_exit_code_pass(lab):
    script = 'echo "$OMPI_COMM_WORLD_RANK $(hostname) $(cat) $*"; echo warned >&2'
    hosts = "--host", 2, "--host", "h0"
    arguments = "-n", "9", ":", "--help", "a 'b"
    done = hoplab_process(
        "mpirun", lab.name, *hosts, "sh", "-c", script, "sh", *arguments, input="hi"
    )
    words = " ".join(arguments)
    assert sorted(done.stdout.splitlines()) == [f"0 h2 hi {words}", f"1 h0  {words}"]
    assert (done.returncode, done.stderr) == (0, "warned\n" * 2)
    assert lab.mpirun("sh -c 'exit 42'", ranks=1).returncode == 42


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_a_signal(lab, ending):
    script = "trap '' INT TERM; setsid sleep 300 & echo started; sleep 300"
    command = [*HOPLAB, "mpirun", lab.name, "-n", "2", "sh", "-c", script]
    namespaces = "readlink /proc/[0-9]*/ns/pid | sort -u | wc -l"

    def pid_namespaces():
        return int(lab.exec("s0", ["sh", "-c", namespaces]).stdout)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        assert [job.stdout.readline(), job.stdout.readline()] == ["started\n"] * 2
        during = pid_namespaces()
        job.send_signal(ending)
    assert (during, job.returncode) == (2, 130 if ending == signal.SIGINT else -ending)
    eventually(lambda: pid_namespaces() == 1)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test here is rootless already")
@pytest.mark.ovs
def test_without_root():
    require("mpirun", "mpicc")
    script = f"""
        cd /mnt; mpicc {EXAMPLES}/alltoall.c -o alltoall
        hoplab up path:2 --name mine >/dev/null
        hoplab mpirun mine ./alltoall
    """
    done = as_nobody(script, "666")
    if "cannot make the lab's namespaces" not in done.stderr:  # this machine may forbid them
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["ranks"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-n 4 true", "only 3 live"),
        ("-n 0 true", "from 1 to"),
        ("--host 1 --host 1 true", "named 2 times"),
        ("--host 7 true", "no node '7'"),
        ("./absent", "no such program"),
        ("fft.c", "compile it first"),
    ],
)
def test_bad_input(lab, cli, arguments, message):
    outcome = cli("mpirun", lab.name, *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
