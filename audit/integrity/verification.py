"""Checks a chain, in the database or in an export, and names its first fault."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db.models import Max

from audit.export.lines import FORMAT_VERSION, Line, batches
from audit.ingest.entries import to_microseconds
from audit.integrity import chain, checkpoints
from audit.integrity.signing import EXPORT, Statement
from audit.models import Chain, Checkpoint, Record

Kind = Checkpoint.Kind


@dataclass(frozen=True)
class Checked:
    """How many records were found whole, and what is wrong with the next, if anything."""

    records: int
    fault: str = ""
    #: Retention removed the records up to this place.
    expired: int = 0
    #: The last place that a trusted signature vouches for.
    signed: int = 0
    #: How many of the records that this walk read were changed by an erasure.
    erased: int = 0


class Place(NamedTuple):
    """How far a walk has come, from which another can go on."""

    seq: int = 0
    hash: str = ""
    signed: int = 0


class Fault(Exception):
    pass


class Walk:
    """Follows a chain one record at a time."""

    def __init__(self, keys: Collection[str]) -> None:
        self.keys = keys
        self.seq = self.expired = self.bare = self.signed = self.erased = 0
        self.hash = b""
        self._expected: defaultdict[int, list[Statement]] = defaultdict(list)

    def result(self, fault: object = "") -> Checked:
        return Checked(self.seq - self.expired, str(fault), self.expired, self.signed, self.erased)

    def start(self, org_id: UUID, markers: Iterable[Statement]) -> None:
        for marker in markers:
            if marker.org_id != org_id or not marker.signed_by(self.keys):
                raise Fault(f"the retention marker at record {marker.seq} has no trusted signature")
            if marker.kind == Kind.RECORDS:
                self.seq = self.expired = self.signed = marker.seq
                self.hash = bytes.fromhex(marker.hash)
            else:
                self.bare = marker.seq

    def expect(self, statement: Statement) -> None:
        """Check this statement when its record comes. One under an unknown key proves nothing."""
        if statement.key in self.keys and statement.seq > self.expired:
            self._expected[statement.seq].append(statement)

    def step(self, line: Line) -> None:
        place = self.seq + 1
        if line.seq < place:
            raise Fault(f"{_name(line)} was added or reordered: its place is taken")
        if line.seq > place:
            raise Fault(f"record {place} was removed or reordered: the next is {_name(line)}")
        hash = hash_of(line, self.hash)
        if line.erased:
            if not line.erased.vouches(line.hash, hash, self.keys):
                raise Fault(
                    f"{_name(line)} was changed, and no trusted marker of erasure covers it"
                )
            self.erased += 1
        elif hash != line.hash:
            raise Fault(f"{_name(line)} was changed or reordered")
        self._check_payload(line)
        for statement in self._expected.pop(place, ()):
            if statement.org_id != line.org_id or not statement.signed_by(self.keys):
                raise Fault(f"the checkpoint at record {place} was changed")
            if statement.hash != line.hash:
                raise Fault(
                    f"the chain was rewritten between record {self.signed + 1} and {_name(line)},"
                    f" which was signed with another hash at {statement.at:%Y-%m-%d %H:%M:%S} UTC"
                )
            self.signed = place
        self.seq, self.hash = place, bytes.fromhex(line.hash)

    def _check_payload(self, line: Line) -> None:
        if line.payload or line.summary or line.paths or line.hosts:
            paths, hosts = "\n".join(line.paths or ()), "\n".join(line.hosts or ())
            body = bytes(line.payload).decode(errors="replace")
            if chain.digest(line.summary or "", paths, hosts, body).hex() != line.payload_digest:
                raise Fault(f"the payload of {_name(line)} was changed")
        elif line.seq > self.bare and line.kind == Record.Kind.HOOK:
            raise Fault(f"the payload of {_name(line)} was removed")
        elif line.kind != Record.Kind.HOOK:
            raise Fault(f"the payload of {_name(line)}, which never expires alone, was removed")

    def finish(self, end: int = 0) -> None:
        if (end := max([end, *self._expected])) > self.seq:
            raise Fault(
                f"its tail was cut: record {self.seq + 1} was removed, and it should end at"
                f" record {end}"
            )


def hash_of(line: Line, previous: bytes) -> str:
    at, values = to_microseconds(line.at), chain.covered(line)
    return chain.link(previous, line.chain_version, line.seq, at, line.payload_digest, values).hex()


def _name(line: Line) -> str:
    return f"record {line.seq} ({line.id})"


def markers_of(org_id: UUID) -> list[Statement]:
    found = (checkpoints.marker(org_id, kind) for kind in (Kind.RECORDS, Kind.PAYLOADS))
    return [marker for marker in found if marker]


def heads_among(org_id: UUID, lines: Sequence[Line]) -> list[Statement]:
    places = (lines[0].seq, lines[-1].seq)
    rows = Checkpoint.objects.filter(org_id=org_id, kind=Kind.HEAD, seq__range=places)
    return checkpoints.statements(rows)


def verify(org_id: UUID, keys: Iterable[str] = (), kept: Sequence[Statement] = ()) -> Checked:
    """Verify the stored chain, also against `kept` checkpoints and trusting the extra `keys`."""
    found: Checked | Place = Place()
    while isinstance(found, Place):
        found = verify_some(org_id, found, sys.maxsize, keys, kept)
    return found


def verify_some(
    org_id: UUID, place: Place, most: int, keys: Iterable[str] = (), kept: Sequence[Statement] = ()
) -> Checked | Place:
    """Go on from `place` for at most `most` batches. Returns the result, or the next place."""
    while True:
        markers = markers_of(org_id)
        walk = Walk({*checkpoints.trusted_keys(), *keys})
        try:
            walk.start(org_id, markers)
            if place.seq > walk.seq:
                walk.seq, walk.hash = place.seq, bytes.fromhex(place.hash)
                walk.signed = place.signed
            _expect_kept(walk, org_id, kept)
            if not _walk_stored(walk, org_id, most):
                return Place(walk.seq, walk.hash.hex(), walk.signed)
        except (Fault, checkpoints.Broken) as fault:
            if markers == markers_of(org_id):  # else retention ran meanwhile
                return walk.result(fault)
        else:
            return walk.result()


def _expect_kept(walk: Walk, org_id: UUID, kept: Sequence[Statement]) -> None:
    for statement in kept:
        if statement.org_id != org_id or not statement.signed_by(walk.keys):
            raise Fault("the checkpoint given is not a trusted one of this organization")
        walk.expect(statement)


def _walk_stored(walk: Walk, org_id: UUID, most: int) -> bool:
    """Returns whether it came to the end."""
    # Records may keep arriving. Read in this order, no value can be ahead of the next one.
    for statement in (checkpoints.anchor(org_id), checkpoints.marker(org_id, Kind.HEAD)):
        if statement:
            walk.expect(statement)
    last = Record.objects.filter(org_id=org_id).aggregate(last=Max("seq"))["last"] or 0
    end = Chain.objects.filter(org_id=org_id).first() or Chain(org_id=org_id)
    # A new walk reads from the very start, to find records put among the expired ones.
    after = walk.seq if walk.seq > walk.expired else None
    try:
        for done, lines in enumerate(batches(org_id, max(last, end.seq), after)):
            if done == most:
                return False
            for statement in heads_among(org_id, lines):
                walk.expect(statement)
            for line in lines:
                walk.step(line)
    except (ValueError, TypeError, AttributeError) as error:  # SQLite takes any value anywhere
        raise Fault(f"a record after {walk.seq} was changed, and cannot be read") from error
    walk.finish(end.seq)
    if (end.seq, bytes(end.hash)) != (walk.seq, walk.hash):
        raise Fault(f"the chain's noted end does not match its last record, {walk.seq}")
    return True


def verify_export(
    text: Iterable[bytes], keys: Collection[str], kept: Sequence[Statement] = ()
) -> Checked:
    """Verify a JSON Lines export. It needs neither the database nor the secret key."""
    walk, decode, last = Walk(keys), msgspec.json.Decoder(Line).decode, None
    try:
        for number, raw in enumerate(text, 1):
            try:
                line = decode(raw)
            except ValueError as error:
                raise Fault(f"line {number} is not a record ({error})") from error
            if line.format_version != FORMAT_VERSION or line.at.tzinfo is None:
                raise Fault(f"line {number} is not in export format {FORMAT_VERSION}")
            if last is None:
                markers = [one for one in line.checkpoints if one.kind not in (Kind.HEAD, EXPORT)]
                walk.start(line.org_id, markers)
                _expect_kept(walk, line.org_id, kept)
            for statement in line.checkpoints:
                if statement.kind in (Kind.HEAD, EXPORT):
                    walk.expect(statement)
            walk.step(line)
            last = line
        walk.finish()
        seals = [one for one in last.checkpoints if one.kind == EXPORT] if last else []
        if not seals:
            raise Fault(f"its tail was cut, or it was never signed: it ends at record {walk.seq}")
        if not any(seal.seq == walk.seq and seal.signed_by(keys) for seal in seals):
            raise Fault("it was not signed with this key")
    except Fault as fault:
        return walk.result(fault)
    return walk.result()
