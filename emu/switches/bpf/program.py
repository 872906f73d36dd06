"""Compiles pipeline.c and loads it, or says why this machine cannot."""

import errno
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from os import close, geteuid
from pathlib import Path
from tempfile import TemporaryDirectory

from hoplab.common.errors import MachineError
from hoplab.common.kernels import private_cache
from hoplab.emu.linux.programs import Need, check_program, run
from hoplab.emu.switches.bpf import libbpf, links
from hoplab.emu.switches.bpf.maps import MAX_SEGMENTS, MapFiles

PROGRAMS = {"clang": ("clang", "the bpf datapath")}
SOURCE = Path(__file__).with_name("pipeline.c")
FLAGS = "-O2", "-g", "-Wall", "-target", "bpfel"  # with -g, since libbpf reads the maps' types


def needs() -> Iterator[Need]:
    """The compiler, and a trial, since kernels and containers refuse programs in many ways."""
    compiler = check_program("clang", PROGRAMS)
    yield Need(compiler.name, compiler.ok, not compiler.ok, compiler.detail)
    if compiler.ok:
        try:
            program, maps = load(1, 1)
        except MachineError as error:
            yield Need("eBPF", False, True, str(error))
        else:
            for descriptor in program, *maps.descriptors:
                close(descriptor)
            yield Need("eBPF", True, False, "the kernel takes the switches' program")
            if not links.can_attach():
                cause = "the bpf datapath needs the kernel's modules sch_ingress and cls_bpf"
                yield Need("tc filters", False, True, cause)


def load(interfaces: int, switches: int) -> tuple[int, MapFiles]:
    """The descriptors of the program and its maps, for indexes below these two numbers."""
    if geteuid() != 0:
        raise MachineError("the bpf datapath needs root: run it with sudo")
    try:
        libbpf.library()
    except OSError:
        raise MachineError(
            f"the bpf datapath needs {libbpf.LIBRARY}: sudo apt-get install libbpf1"
        ) from None
    entries = {"ports": interfaces, "images": switches, "segments": MAX_SEGMENTS}
    try:
        program, ports, images, segments = libbpf.load(compiled(), entries)
    except OSError as error:
        need = "Linux 5.17 or later"
        if error.errno == errno.EPERM:
            need = "the machine's own root; in a container, start it with --privileged"
        raise MachineError(
            f"the kernel refuses the switches' eBPF program ({error.strerror}): "
            f"the bpf datapath needs {need}"
        ) from None
    return program, MapFiles(ports, images, segments, interfaces, switches)


def compiled() -> bytes:
    """The object file, which is kept for the next time if there is a place for it."""
    digest = hashlib.sha256(SOURCE.read_bytes() + repr(FLAGS).encode()).hexdigest()
    with suppress(OSError):
        return _compiled_at(Path(private_cache(), f"pipeline-{digest[:16]}.o"))
    with TemporaryDirectory() as folder:
        return _compiled_at(Path(folder, "pipeline.o"))


def _compiled_at(path: Path) -> bytes:
    if not path.exists():  # clang gives the file its name only when it is whole
        run(["clang", *FLAGS, "-c", str(SOURCE), "-o", str(path)], programs=PROGRAMS)
    return path.read_bytes()
