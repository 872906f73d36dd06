"""Recording a lab's links into a file, while the caller goes on."""

import atexit
import math
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Self

from hoplab.api.lab_options import CaptureOptions
from hoplab.common.errors import DISK_FULL, HoplabError, warn
from hoplab.common.record import Record
from hoplab.common.wording import count_of
from hoplab.common.writing import keeping, refusal, replacing
from hoplab.emu.operations.capture import Frame, close_capture, fetch, open_capture
from hoplab.emu.operations.pcap import Pcap, PcapNg
from hoplab.emu.probes.format import DISSECTOR
from hoplab.emu.supervisor.client import Client


@dataclass(frozen=True)
class CaptureReport(Record):
    """What a capture recorded.

    `ways` counts the frames of each link direction that had any, by a name such as `s0>s1`.
    `dropped` frames came faster than they could be written; the network did not lose them.
    `dissector` is the script with which Wireshark decodes probes.
    """

    path: str
    frames: int
    dropped: int
    seconds: float
    ways: dict[str, int]
    dissector: str


class Capture:
    """Records from its creation until `stop`, the end of its `with` block, or a limit."""

    def __init__(self, client: Client, options: CaptureOptions) -> None:
        self._client, self._path = client, os.fspath(options.path)
        self._most = options.count or math.inf
        self._format = PcapNg() if self._path.lower().endswith(".pcapng") else Pcap()
        self._dropped = 0
        self._whole = 0  # bytes of the file, up to the end of its last frame
        self._disk_full: OSError | None = None
        self._cut_short: HoplabError | None = None
        self._outcome: Future[CaptureReport] = Future()
        with ExitStack() as stack:
            self._file = stack.enter_context(stack.enter_context(replacing(self._path)).open("wb"))
            self._token, self._directions = client.call(open_capture, options.links, options.hosts)
            stack.callback(self._close_taps)
            self._start = time.time_ns()
            self._end = self._start + (options.seconds or math.inf) * 1e9
            threading.Thread(target=self._run, args=[stack.pop_all()], daemon=True).start()
        atexit.register(self.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def stop(self) -> CaptureReport:
        """End the recording, and return when the file is complete. It may be called again."""
        self._end = min(self._end, time.time_ns())
        atexit.unregister(self.stop)
        report = self._outcome.result()
        if cause := self._cut_short:
            self._cut_short = None
            warn(f"the capture ended early: {cause}")
        return report

    def wait(self) -> CaptureReport:
        """Return when a limit is reached. If the wait is interrupted, the file is kept."""
        try:
            self._outcome.exception()
        finally:
            report = self.stop()
        return report

    def _run(self, stack: ExitStack) -> None:
        try:
            with stack:
                report = self._write()
            if self._disk_full:
                kept = count_of(report.frames, "frame")
                with keeping(report):
                    raise refusal(f"{self._path} ends after {kept}", self._disk_full)
            self._outcome.set_result(report)
        except OSError as error:
            self._outcome.set_exception(refusal(f"cannot write {self._path}", error))
        except BaseException as error:
            self._outcome.set_exception(error)

    def _write(self) -> CaptureReport:
        counts: Counter[int] = Counter()
        with suppress(BrokenPipeError):  # the reader of a named pipe has seen enough
            self._file.write(self._format.header(self._directions))
            for batch in self._batches():
                frames = batch[: int(min(len(batch), self._most - counts.total()))]
                if not self._append(b"".join(map(self._format.record, frames))):
                    break
                counts.update(frame.direction for frame in frames)
                if counts.total() == self._most:
                    break
        seconds = round((min(self._end, time.time_ns()) - self._start) / 1e9, 3)
        ways = {self._directions[index]: count for index, count in counts.items()}
        return CaptureReport(
            self._path, counts.total(), self._dropped, seconds, ways, str(DISSECTOR)
        )

    def _append(self, records: bytes) -> bool:
        """Write them and return true. On a full disk, end the file after the earlier ones."""
        try:
            self._file.write(records)
            self._file.flush()
        except OSError as error:
            if error.errno not in DISK_FULL or not self._whole:
                raise
            self._disk_full = error
            self._file.raw.truncate(self._whole)
            self._file.raw.close()  # drops what is still buffered
            return False
        if records and self._file.seekable():
            self._whole = self._file.tell()
        return True

    def _batches(self) -> Iterator[list[Frame]]:
        """The frames until the end, in order of time."""
        held: list[Frame] = []
        until = 0
        while until <= self._end:
            try:
                fresh, until, dropped = self._client.call(fetch, self._token)
            except HoplabError as error:
                self._cut_short = error
                break
            self._dropped += dropped
            held = sorted(frame for frame in held + fresh if frame.time_ns <= self._end)
            ready = sum(frame.time_ns < until for frame in held)
            yield held[:ready]
            del held[:ready]
        yield held

    def _close_taps(self) -> None:
        with suppress(HoplabError):  # the lab has gone, and its taps with it
            self._client.call(close_capture, self._token)
