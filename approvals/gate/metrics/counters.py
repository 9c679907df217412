"""What a gate process counts, and how the other processes get to see it.

prometheus-client's own multi-process mode maps a sparse file into memory, and a full disk then
kills the process with SIGBUS. Here a count is an item of a list, which a thread copies over a
small file once a second.
"""

import fcntl
import itertools
import os
import threading
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from approvals.clients import CLIENTS
from audit.ingest.entries import Entry
from policies.engine.verdicts import Outcome

PUBLISH_SECONDS = 1
BOUNDS_US = (250, 500, 1000, 2500, 5000, 10_000, 25_000, 100_000, 500_000, 2_500_000, 10_000_000)
REFUSALS = ("gate.token", "gate.rate", "gate.busy", "gate.size", "gate.malformed", "gate.error")
FAULTS = ("journal", "sessions", "other")

Key = tuple[str | bool | int, ...]
_COUNTED: list[Key] = [
    *(("time", bucket) for bucket in range(len(BOUNDS_US) + 1)),
    ("microseconds",),
    *itertools.product(["decision"], CLIENTS, [one.value for one in Outcome], [True, False]),
    *(("refusal", rule) for rule in (*REFUSALS, "other")),
    *(("fault", kind) for kind in FAULTS),
]
#: What a process reads off itself, instead of counting it.
_GAUGES: list[Key] = [("refreshed",), ("held",)]
_KEYS = [*_COUNTED, *_GAUGES]
_PLACES = {key: place for place, key in enumerate(_COUNTED)}
_MICROSECONDS = _PLACES["microseconds",]
#: In each file's name, so that a version which counts other things never reads it.
_LAYOUT = f"{zlib.crc32(repr([_KEYS, BOUNDS_US]).encode()):08x}"
_SIZE = 8 * len(_KEYS)

_counts = [0] * len(_COUNTED)


def decided(entry: Entry, held: bool) -> None:
    _counts[_PLACES["decision", entry.client, entry.verdict, entry.enforced]] += 1
    if not held:  # a person's time says nothing of ours
        _counts[bisect_left(BOUNDS_US, entry.duration_us)] += 1
        _counts[_MICROSECONDS] += entry.duration_us


def refused(rule: str) -> None:
    _counts[_PLACES["refusal", rule if rule in REFUSALS else "other"]] += 1


def failed(kind: str) -> None:
    _counts[_PLACES["fault", kind]] += 1


class Publisher:
    """Keeps this process's figures in the first file that no living process has locked.

    It counts on from what a dead process left there, so totals never fall and files never pile up.
    """

    def __init__(self, folder: Path, gauges: Callable[[], tuple[float, float]]) -> None:
        self.folder, self._gauges = folder, gauges
        self._file: int | None = None
        self._offsets = [-float(count) for count in _counts]
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_published, name="metrics", daemon=True)

    def start(self) -> None:
        self._publish()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._publish()
        if self._file is not None:
            os.close(self._file)

    def everyone(self) -> Iterator[tuple[dict[Key, float], bool]]:
        """The figures of each process that has used this data folder, and whether it lives."""
        if not self._publish():
            yield dict(zip(_KEYS, self._figures(), strict=True)), True
        for path in self.folder.glob(f"{_LAYOUT}-*"):
            with suppress(OSError), path.open("rb") as file:
                if len(data := file.read()) == _SIZE:
                    alive = not _locks(file.fileno(), fcntl.LOCK_SH)
                    yield dict(zip(_KEYS, array("d", data), strict=True)), alive

    def _keep_published(self) -> None:
        while not self._closing.wait(PUBLISH_SECONDS):
            self._publish()

    def _figures(self) -> list[float]:
        return [*map(sum, zip(self._offsets, _counts, strict=True)), *self._gauges()]

    def _publish(self) -> bool:
        """Written in place, which needs no free space once the file exists."""
        with self._lock, suppress(OSError):
            if self._file is None:
                self._file = self._claim()
            return os.pwrite(self._file, array("d", self._figures()).tobytes(), 0) == _SIZE
        return False

    def _claim(self) -> int:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for number in itertools.count():
            file = os.open(self.folder / f"{_LAYOUT}-{number}", os.O_RDWR | os.O_CREAT, 0o600)
            if _locks(file, fcntl.LOCK_EX):
                break
            os.close(file)
        if len(left := os.pread(file, _SIZE, 0)) == _SIZE:
            self._offsets = [*map(sum, zip(self._offsets, array("d", left), strict=False))]
        return file


def _locks(file: int, how: int) -> bool:
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
