"""The gate's local, append-only log: a record is written here before its answer is sent.

A process writes one segment at a time and holds its file lock. A segment whose lock is free is
finished, whether it was closed or its writer died, and any shipper may empty and remove it.
"""

import fcntl
import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

import msgspec

from audit.ingest.entries import Entry, new_id

log = logging.getLogger(__name__)

SUFFIX = ".jsonl"
SYNC_SECONDS = 0.1
#: Segments are kept short, so that little is read again after a shipper restarts.
SEGMENT_SECONDS = 10


class Header(msgspec.Struct):
    """The first line of a segment."""

    format: str
    version: int


HEADER = Header("hookgate-journal", 1)
_encode = msgspec.json.Encoder().encode


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._file: int | None = None
        self._opened = 0.0
        self._dirty = False
        #: When the last segment was opened whose name has reached the disk.
        self._named = 0.0
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_synced, name="journal", daemon=True)
        self._syncer.start()

    def append(self, entry: Entry) -> None:
        """Hand the entry to the operating system, which keeps it even if we are killed."""
        line = _encode(entry) + b"\n"
        with self._lock:
            try:
                _write(self._segment(), line)
            except OSError:
                # The segment may end in half a line now, so nothing more can follow it.
                if self._file is not None:
                    os.close(self._file)
                    self._file = None
                raise
            self._dirty = True

    def writable(self) -> bool:
        """Whether a segment is open or can be started. A failed write closes the open one."""
        with self._lock:
            try:
                self._segment()
            except OSError:
                return False
        return True

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        self._sync(finish=True)

    def _segment(self) -> int:
        if self._file is None:
            self._file, self._opened = self._open_segment(), time.monotonic()
        return self._file

    def _open_segment(self) -> int:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Named as a segment only once locked, or a shipper could take it for a finished one.
        path = self.folder / f"{new_id()}.new"
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            _write(file, _encode(HEADER) + b"\n")
            path.rename(path.with_suffix(SUFFIX))
        except OSError:
            os.close(file)
            path.unlink(missing_ok=True)
            raise
        return file

    def _keep_synced(self) -> None:
        while not self._closing.wait(SYNC_SECONDS):
            try:
                self._sync(finish=time.monotonic() - self._opened > SEGMENT_SECONDS)
            except OSError as error:
                log.error("The journal could not be synced to disk: %s", error)

    def _sync(self, *, finish: bool) -> None:
        with self._lock:
            if self._file is None or not (self._dirty or finish):
                return
            # Synced outside the lock, on a descriptor of its own: no answer waits for the disk.
            file = self._file if finish else os.dup(self._file)
            self._dirty, opened = False, self._opened
            if finish:
                self._file = None
        _sync_and_close(file)
        if opened != self._named:
            _sync_and_close(os.open(self.folder, os.O_RDONLY))
            self._named = opened


def segment_sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(FileNotFoundError):  # shipped meanwhile
            sizes[path.stem] = path.stat().st_size
    return sizes


def backlog_seconds(folder: Path) -> float:
    """The age of the oldest segment that is not yet removed."""
    now, started = time.time(), []
    for name in segment_sizes(folder):
        with suppress(ValueError):  # a segment's name is a UUIDv7
            started.append((UUID(name).int >> 80) / 1000)
    return now - min(started, default=now)


def _sync_and_close(file: int) -> None:
    try:
        os.fsync(file)
    finally:
        os.close(file)


def _write(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]
