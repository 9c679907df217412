"""Moves journal entries into the database.

Storing is idempotent on a record's id, so no position is saved: after a restart, an outage or a
crash the same lines are read again and the duplicates dropped.
"""

import fcntl
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

import msgspec
from django.db import DataError, IntegrityError, connection

from audit.ingest.entries import Entry
from audit.ingest.journal import HEADER, SUFFIX, Header
from audit.integrity import chain, checkpoints

log = logging.getLogger(__name__)

BATCH_BYTES = 2 * 1024 * 1024
IDLE_SECONDS = 0.1
#: A batch costs as much as a hundred records, so after this many bytes the next may grow longer.
BUSY_BYTES, BUSY_SECONDS = 64 * 1024, 0.2
#: An organization with this many in one batch is left to the worker's next sweep, within 3 s.
#: Analysis has a fixed cost for each batch too, and would otherwise run all the time.
BUSY_RECORDS = 50
_decode = msgspec.json.Decoder(Entry).decode


class Shipper:
    def __init__(
        self,
        folder: Path,
        on_stored: Callable[[UUID], None],
        on_shipped: Callable[[list[Entry]], None] = lambda entries: None,
    ) -> None:
        self.folder = folder
        self._on_stored, self._on_shipped = on_stored, on_shipped
        self._offsets: dict[Path, int] = {}
        self._foreign: set[Path] = set()
        self._shipped = 0

    def run(self, stop: threading.Event, on_progress: Callable[[], None] = lambda: None) -> None:
        """Ship until told to stop, then once more for what the gates wrote last."""
        failing = False
        while True:
            stopping, self._shipped = stop.is_set(), 0
            on_progress()
            try:
                while self.ship():
                    on_progress()
                failing = False
            except Exception as error:  # a crash on one record would end `serve`, and the gates
                if not failing:
                    log.error("Records wait in the journal, as they cannot be stored: %s", error)
                failing = True
                connection.close()
            if stopping:
                return
            busy = self._shipped > BUSY_BYTES
            stop.wait(1 if failing else BUSY_SECONDS if busy else IDLE_SECONDS)

    def ship(self) -> bool:
        """Store one batch from each segment. True if there is more to do at once."""
        segments = sorted(set(self.folder.glob(f"*{SUFFIX}")) - self._foreign)
        self._offsets = {path: self._offsets.get(path, 0) for path in segments}
        more = False
        for path in segments:
            try:
                file = path.open("rb")
            except FileNotFoundError:  # another shipper finished it
                continue
            with file:
                more |= self._ship_segment(path, file)
        return more

    def _ship_segment(self, path: Path, file: BinaryIO) -> bool:
        # Asked before reading: a segment that is finished now can gain no line afterwards.
        finished = _lock_is_free(file)
        file.seek(self._offsets[path])
        lines = file.readlines(BATCH_BYTES)
        full = sum(map(len, lines)) >= BATCH_BYTES
        torn = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        consumed = sum(map(len, lines))
        if lines and self._offsets[path] == 0 and _is_newer_format(lines.pop(0)):
            log.error("Leaving %s for the newer version of Hookgate that wrote it", path.name)
            self._foreign.add(path)
            return False
        self._store(path, lines)
        self._offsets[path] += consumed
        self._shipped += consumed
        if full and not torn:
            return True
        if finished:
            if torn:  # its writer died before it could answer
                self._set_aside(path, torn + b"\n", "it was cut short")
            path.unlink(missing_ok=True)
        return False

    def _store(self, path: Path, lines: list[bytes]) -> None:
        by_org: defaultdict[UUID, list[Entry]] = defaultdict(list)
        for line in lines:
            try:
                entry = _decode(line)
            except (ValueError, RecursionError):
                self._set_aside(path, line, "it is not a journal entry")
            else:
                by_org[entry.org_id].append(entry)
        for org_id, entries in by_org.items():
            self._append(path, org_id, entries)

    def _append(self, path: Path, org_id: UUID, entries: list[Entry]) -> None:
        """Store the entries, halving the batch to find any that the database refuses."""
        try:
            stored = chain.append(org_id, entries)
        except (DataError, IntegrityError, ValueError, OverflowError, RecursionError) as error:
            if len(entries) == 1:
                line = msgspec.json.encode(entries[0]) + b"\n"
                self._set_aside(path, line, f"the database refused it ({type(error).__name__})")
            else:
                self._append(path, org_id, entries[: len(entries) // 2])
                self._append(path, org_id, entries[len(entries) // 2 :])
        else:
            if stored:
                if len(stored) < BUSY_RECORDS:
                    self._on_stored(org_id)
                # The sweep reports a chain that cannot be signed. Records are stored regardless.
                with suppress(checkpoints.Broken, OSError):
                    checkpoints.advance(org_id)
            self._on_shipped(entries)

    def _set_aside(self, path: Path, line: bytes, why: str) -> None:
        kept = self.folder / "rejected" / path.name
        kept.parent.mkdir(mode=0o700, exist_ok=True)
        with kept.open("ab") as file:
            file.write(line)
        log.error("A journal line was moved to %s because %s", kept, why)


def _lock_is_free(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_newer_format(line: bytes) -> bool:
    try:
        return msgspec.json.decode(line, type=Header).version > HEADER.version
    except ValueError:  # a damaged header says nothing against the lines after it
        return False
