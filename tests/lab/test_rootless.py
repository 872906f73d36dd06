"""Labs of an ordinary user. Under root, a private mount namespace stands for a user's machine."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import hoplab
from tests.lab.flooding_controller import flooding_controller
from tests.lab.helpers import HOPLAB

pytestmark = [
    pytest.mark.lab,
    pytest.mark.ovs,
    pytest.mark.skipif(os.geteuid() != 0, reason="every other lab test is rootless already"),
]

NOBODY = 65534


def opened(folder, scratch):
    """Commands that let anyone reach `folder`, by covering a closed parent such as /root."""
    closed = [parent for parent in folder.parents if not parent.stat().st_mode & 0o001]
    spare, there = (shlex.quote(str(path)) for path in (scratch / str(folder).lstrip("/"), folder))
    keep = f"mkdir -p {spare}; mount --bind {there} {spare}"
    cover = [f"mount -t tmpfs -o mode=755 none {shlex.quote(str(p))}" for p in closed[-1:]]
    return keep, cover, f"mkdir -p {there}; mount --bind {spare} {there}"


def as_nobody(script, tun_mode, niceness=0):
    """Runs a shell script, in which `hoplab` is the command line, as the user nobody."""
    needed = {Path(sys.prefix), Path(sys.base_prefix), Path(hoplab.__file__).parent.parent}
    keep, cover, restore = zip(*(opened(f, Path("/mnt")) for f in sorted(needed)), strict=True)
    user = f"nice -n {niceness} setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
    script = f'set -e; hoplab() {{ {shlex.join(HOPLAB)} "$@"; }}; {script}'
    setup = [
        "set -e; umask 022; mount -t tmpfs none /mnt",
        *keep,
        *{line for lines in cover for line in lines},
        *restore,
        f"mknod -m {tun_mode} /mnt/tun c 10 200; mount --bind /mnt/tun /dev/net/tun",
        f"exec {user} env HOME=/mnt HOPLAB_RUNTIME_DIR=/mnt/labs sh -c {shlex.quote(script)}",
    ]
    command = [
        "unshare",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        "sh",
        "-c",
        "\n".join(setup),
    ]
    return subprocess.run(command, capture_output=True, text=True, cwd="/", timeout=600)


def test_without_root_a_lab_works_or_doctor_says_why():
    script = """
        hoplab doctor --json
        hoplab up ring:4 --name mine --json
        hoplab fail mine node 1 --json
        hoplab probe mine --json
        hoplab exec mine h0 -- ping -c 1 10.1.0.2 >/dev/null
        echo 'h0 ping -c 1 h2' | hoplab shell mine | grep -q '1 received'
        hoplab shape mine h0 --delay 1ms --rate 1mbit >/dev/null
        hoplab exec mine h0 -- ping -c 1 h2 >/dev/null
        hoplab down mine --json
    """
    done = as_nobody(script, "666")
    doctor, *rest = map(json.loads, done.stdout.splitlines())
    allowed = as_nobody("unshare -Urnm mount -t tmpfs none /tmp", "666").returncode == 0
    assert doctor["ok"] == allowed
    if allowed:
        assert doctor["datapath"] in [trial["name"] for trial in doctor["datapaths"] if trial["ok"]]
        assert done.returncode == 0, done.stderr
        assert (rest[2]["paths_as_planned"], rest[3]["labs"]) == (6, [])


def test_without_root_apps_and_remote_controllers_work():
    if as_nobody("unshare -Urnm mount -t tmpfs none /tmp", "666").returncode:
        pytest.skip("this machine allows no user namespaces")
    with flooding_controller() as (port, _):
        runs = (
            f"hoplab run single:2 --json --controller {c}" for c in ("learning", f"remote:{port}")
        )
        done = as_nobody("; ".join(runs), "666")
    assert [json.loads(run)["delivered"] for run in done.stdout.splitlines()] == [2, 2], done.stderr


def test_missing_privileges_are_refused_with_the_mend():
    done = as_nobody("hoplab route mh:3,8 0 23; hoplab run ring:3 --datapath user", "600")
    assert (done.returncode, "3,111" in done.stdout) == (3, True)
    assert "run it with sudo" in done.stderr
