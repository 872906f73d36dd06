"""A full disk or too little memory ends in one line, and an overwritten file keeps its rights."""

import os
import resource
import subprocess
import sys

import pytest

import hoplab


def command(*arguments, **keywords):
    done = subprocess.run(
        [sys.executable, "-m", "hoplab", *arguments], stderr=subprocess.PIPE, text=True, **keywords
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_is_the_machines_fault(unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    failure = command("export", "ring:4", "-o", "/dev/full", "--format", "gml")
    assert failure == (3, "hoplab: No space left on device\n")
    with open("/dev/full", "w") as full:
        assert command("route", "ring:4", "0", "1", "--json", stdout=full) == failure


def test_running_out_of_memory_is_the_machines_fault():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    code, message = command("check", "hypercube:14", preexec_fn=limit, env=env)
    assert (code, message.count("\n"), "out of memory" in message) == (3, 1, True)


def test_an_overwritten_file_keeps_its_mode(tmp_path):
    (file := tmp_path / "net.gml").touch(0o640)
    hoplab.export("ring:4", file)
    assert (file.stat().st_mode & 0o777, hoplab.network(file).nodes) == (0o640, 4)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_under_sudo_only_a_new_file_goes_to_the_caller(tmp_path, monkeypatch):
    monkeypatch.setenv("SUDO_UID", "1234")
    (old := tmp_path / "old.gml").touch()
    for file in old, tmp_path / "new.gml":
        hoplab.export("ring:4", file)
    assert [file.stat().st_uid for file in sorted(tmp_path.iterdir())] == [1234, 0]
