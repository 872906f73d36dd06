"""The files by which a lab's nodes resolve names. `enter` lays them over those in /etc."""

import re
import socket
from pathlib import Path

from hoplab.controller.addressing import Addressing
from hoplab.emu.linux.enter import ETC_FOLDER

_SOURCES = Path("/etc/nsswitch.conf")


def write_name_files(addressing: Addressing, private: Path) -> None:
    """Hosts know each other's names, and any other lookup fails at once.

    The machine's name servers and daemons cannot be reached from a lab, or would answer for the
    machine. A node asks only a name server of its own, if the user runs one.
    """
    hosts = ["127.0.0.1 localhost", "::1 localhost ip6-localhost"]
    hosts += [f"{host.ip} {host.name}" for host in addressing.hosts]
    if socket.gethostname() not in (host.name for host in addressing.hosts):
        hosts.append(f"127.0.1.1 {socket.gethostname()}")
    sources = _SOURCES.read_text(errors="replace").splitlines() if _SOURCES.exists() else []
    sources = [line for line in sources if not re.match(r"\s*hosts\s*:", line)]
    (private / ETC_FOLDER).mkdir()
    for name, lines in {
        "hosts": hosts,
        "nsswitch.conf": [*sources, "hosts: files dns"],
        "resolv.conf": ["nameserver 127.0.0.1"],
    }.items():
        file = private / ETC_FOLDER / name
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        file.chmod(0o644)  # for servers that drop their rights
