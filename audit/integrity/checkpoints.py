"""Signs the end of each chain, and keeps the newest signature outside the database.

That copy, the anchor, is what shows a cut tail or a rewritten chain. So it moves on only while
the chain still holds the record that it names.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

import msgspec
from django.conf import settings
from django.db.models import QuerySet

from audit.changes import record_change
from audit.integrity.signing import Statement, public_key, sign
from audit.models import Chain, Checkpoint, Record


class Broken(Exception):
    """The chain no longer agrees with what was signed, so nothing more is signed."""


def _folder() -> Path:
    return Path(settings.HOOKGATE_DATA_DIR) / "checkpoints"


def trusted_keys() -> set[str]:
    """Today's key, and those that signed from this data folder before the secret key changed."""
    return {public_key(), *(path.stem for path in _folder().glob("*.key"))}


def anchor(org_id: UUID) -> Statement | None:
    path = _folder() / f"{org_id}.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Statement)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise Broken(f"{path} is not a checkpoint") from error


def statements(rows: QuerySet[Checkpoint]) -> list[Statement]:
    return [Statement(*row) for row in rows.values_list(*Statement.__struct_fields__)]


def marker(org_id: UUID, kind: Checkpoint.Kind) -> Statement | None:
    found = statements(Checkpoint.objects.filter(org_id=org_id, kind=kind).order_by("-seq")[:1])
    return found[0] if found else None


def store(statement: Statement) -> None:
    Checkpoint.objects.create(**msgspec.structs.asdict(statement))


def advance(org_id: UUID) -> Statement | None:
    """Move the anchor to the chain's end. Call it outside any transaction that appended."""
    with _locked(org_id):
        held = anchor(org_id)
        end = Chain.objects.filter(org_id=org_id).first() or Chain(org_id=org_id)
        if held and (held.seq, held.hash) == (end.seq, bytes(end.hash).hex()):
            return held
        if held and (held.seq >= end.seq or not _still_holds(held)):
            raise Broken(f"record {held.seq} is gone or is not the one that was signed")
        return _move(end) if end.seq else None


def restart(org_id: UUID) -> Statement:
    """Accept the chain as it is, as after a restore from a backup, and put that on the trail."""
    with _locked(org_id):
        try:
            lost = anchor(org_id)
        except Broken:
            lost = None
        record_change(org_id, None, "trail.restarted", "checkpoint", before=lost)
        return _move(Chain.objects.get(org_id=org_id))


def forget(org_id: UUID) -> None:
    for path in _folder().glob(f"{org_id}.*"):
        path.unlink(missing_ok=True)


def _still_holds(held: Statement) -> bool:
    found = Record.objects.filter(org_id=held.org_id, seq=held.seq).values_list("hash", flat=True)
    if hashes := [bytes(one).hex() for one in found]:
        return hashes == [held.hash]
    expired = marker(held.org_id, Checkpoint.Kind.RECORDS)
    return bool(expired and expired.seq >= held.seq and expired.signed_by(trusted_keys()))


def _move(end: Chain) -> Statement:
    statement = sign(end.org_id, Checkpoint.Kind.HEAD, end.seq, bytes(end.hash))
    (_folder() / f"{statement.key}.key").touch()
    path = _folder() / f"{end.org_id}.new"
    with path.open("wb") as file:
        file.write(msgspec.json.encode(statement) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    path.replace(path.with_suffix(".json"))
    return statement


@contextmanager
def _locked(org_id: UUID) -> Iterator[None]:
    _folder().mkdir(mode=0o700, exist_ok=True)
    with (_folder() / f"{org_id}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
