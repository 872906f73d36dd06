"""The pipeline's maps, as the agent keeps them. It writes and reads them as shared memory."""

import mmap
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hoplab.emu.switches.bpf import libbpf
from hoplab.emu.switches.bpf.linker import COUNTS, Linker
from hoplab.emu.switches.bpf.protocol import Error, Refusal
from hoplab.emu.switches.bpf.tables import Counter

SEGMENT_BYTES = 1 << 22
MAX_SEGMENTS = 1024
MAX_RULES = 37_000  # about as many fill a segment, and a switch's image must fit one

_MARGIN = (
    128  # unused at both ends of a segment: 0 is no image, and any step is read as the longest
)
_PORT = struct.Struct("=IHH")  # the switch, the port's number, whether it is live
_ENTRY_BYTES = 8  # of the maps `ports` and `images`


class MapFiles(NamedTuple):
    """The descriptors of the pipeline's maps, and the entries of the first two."""

    ports: int
    images: int
    segments: int
    interfaces: int
    switches: int

    @property
    def descriptors(self) -> tuple[int, int, int]:
        return self.ports, self.images, self.segments


@dataclass(slots=True)
class _Image:
    address: int
    size: int
    counters: Sequence[Counter]
    places: Sequence[int]


class Maps:
    """A switch's rules change by one store, which makes a new image its current one.

    Frames may still be walking the old image. It is kept, and its counters are read, until memory
    runs short. Then one wait for the kernel frees all old images together.
    """

    def __init__(self, files: MapFiles) -> None:
        self._outer = files.segments
        self._ports = mmap.mmap(files.ports, files.interfaces * _ENTRY_BYTES)
        addresses = mmap.mmap(files.images, files.switches * _ENTRY_BYTES)
        addresses[:] = bytes(len(addresses))  # an earlier agent may have left its own
        self._addresses = memoryview(addresses).cast("I")[::2]
        self._segments: list[mmap.mmap] = []
        self._newest = self._used = 0  # the last segment's descriptor, and its bytes in use
        self._free: dict[int, list[int]] = defaultdict(list)
        self._current: dict[int, _Image] = {}
        self._old: dict[int, list[_Image]] = defaultdict(list)
        self._old_bytes = 0
        self._add_segment()

    def set_port(self, interface: int, node: int, number: int, live: bool) -> None:
        start = interface * _PORT.size
        self._ports[start : start + _PORT.size] = _PORT.pack(node, number, live)

    def install(self, node: int, linked: Linker | None) -> None:
        """Have a switch run this image, or drop everything."""
        image = linked and self._write(linked)
        self._addresses[node] = image.address if image else 0
        if old := self._current.pop(node, None):
            self._old[node].append(old)
            self._old_bytes += old.size
        if image:
            self._current[node] = image

    def counts(self, node: int) -> dict[Counter, tuple[int, int]]:
        """The packets and bytes of a switch's counters, but for those that are not in an image."""
        totals: dict[Counter, tuple[int, int]] = {}
        current = [self._current[node]] if node in self._current else []
        for image in *self._old.get(node, ()), *current:
            for counter, packets, size in self._read(image):
                before = totals.get(counter, (counter.packets, counter.bytes))
                totals[counter] = before[0] + packets, before[1] + size
        return totals

    def _read(self, image: _Image) -> Iterator[tuple[Counter, int, int]]:
        segment, start = divmod(image.address, SEGMENT_BYTES)
        for counter, place in zip(image.counters, image.places, strict=True):
            packets, size = COUNTS.unpack_from(self._segments[segment], start + place)
            yield counter, packets, size

    def _write(self, linked: Linker) -> _Image:
        length = len(linked.code)
        size = length + -length % (1 << max(4, length.bit_length() - 4))  # few sizes, to reuse them
        try:
            address = self._allocate(size)
        except OSError:  # the kernel has no more memory
            raise Refusal(Error.TABLE_FULL) from None
        segment, start = divmod(address, SEGMENT_BYTES)
        self._segments[segment][start : start + length] = linked.code
        return _Image(address, size, linked.counters, linked.places)

    def _allocate(self, size: int) -> int:
        if size > SEGMENT_BYTES - 2 * _MARGIN:
            raise Refusal(Error.TABLE_FULL)
        if not self._free[size] and self._used + size > SEGMENT_BYTES - _MARGIN:
            if self._old_bytes >= SEGMENT_BYTES // 2:
                self._free_old()
            if not self._free[size]:
                self._add_segment()
        if self._free[size]:
            return self._free[size].pop()
        self._used += size
        return (len(self._segments) - 1) * SEGMENT_BYTES + self._used - size

    def _add_segment(self) -> None:
        if len(self._segments) == MAX_SEGMENTS:
            raise Refusal(Error.TABLE_FULL)
        self._newest = libbpf.create_memory("hoplab_rules", SEGMENT_BYTES)
        libbpf.set_inner_map(self._outer, len(self._segments), self._newest)
        self._segments.append(mmap.mmap(self._newest, SEGMENT_BYTES))
        self._used = _MARGIN

    def _free_old(self) -> None:
        libbpf.set_inner_map(self._outer, len(self._segments) - 1, self._newest)  # only to wait
        for images in self._old.values():
            for image in images:
                for counter, packets, size in self._read(image):
                    counter.packets += packets
                    counter.bytes += size
                self._free[image.size].append(image.address)
        self._old.clear()
        self._old_bytes = 0
