"""The trail as a stream of JSON Lines, CSV or OCSF, one batch in memory at a time."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from uuid import UUID

import msgspec

from audit.export.lines import LAST_PLACE, Line, batches
from audit.export.ocsf import event_of
from audit.export.spreadsheets import as_csv
from audit.ingest.entries import one_line
from audit.integrity import checkpoints
from audit.integrity.signing import EXPORT, sign
from audit.integrity.verification import heads_among, markers_of
from audit.models import Checkpoint

#: Each format's media type and file ending.
FORMATS = {
    "jsonl": ("application/x-ndjson", "jsonl"),
    "csv": ("text/csv; charset=utf-8", "csv"),
    "ocsf": ("application/x-ndjson", "ocsf.jsonl"),
}
COLUMNS = (
    *("id", "seq", "at", "kind", "event", "verdict", "enforced", "answer", "rule", "team"),
    *("person", "service", "client", "host", "session", "subagent", "workspace", "tool"),
    *("call_id", "summary", "paths", "hosts", "policy_versions", "duration_us", "hash", "payload"),
)
#: These follow, and are read from the payload.
CHECKOUT = ("repo", "branch")
IDENTITY = ("identity", "identity_by")
_columns = attrgetter(*COLUMNS)


class Interrupted(Exception):
    """Retention removed records or payloads that the export had still to write."""


class WholeTrail:
    """Every record with the signatures that let it be verified offline.

    A chain that contradicts its anchor is still written, as evidence, but is not signed.
    """

    def __init__(self, org_id: UUID) -> None:
        self.org_id, self.unsigned = org_id, ""
        try:
            self._end = checkpoints.advance(org_id)
        except checkpoints.Broken as error:
            self._end, self.unsigned = None, str(error)

    def __iter__(self) -> Iterator[list[Line]]:
        end, opening = self._end, markers_of(self.org_id)
        markers = list(opening)
        reached = max([0, *(one.seq for one in opening if one.kind == Checkpoint.Kind.RECORDS)])
        for lines in batches(self.org_id, end.seq if end else LAST_PLACE):
            if any(one not in opening and one.seq > reached for one in markers_of(self.org_id)):
                raise Interrupted("Retention ran meanwhile. Export again.")
            lines[0].checkpoints, markers = markers, []
            by_place = {line.seq: line for line in lines}
            for head in heads_among(self.org_id, lines):
                by_place.get(head.seq, lines[0]).checkpoints.append(head)
            reached = lines[-1].seq
            if end and reached == end.seq:
                seal = sign(self.org_id, EXPORT, end.seq, bytes.fromhex(end.hash))
                lines[-1].checkpoints.append(seal)
            yield lines


def as_json(line: Line, format: str) -> str:
    return one_line(msgspec.json.encode(event_of(line) if format == "ocsf" else line).decode())


def render(groups: Iterable[list[Line]], format: str) -> Iterator[str]:
    if format == "csv":
        rows = (
            [(*_columns(line), *line.checkout, *line.identity) for line in lines]
            for lines in groups
        )
        return as_csv(COLUMNS + CHECKOUT + IDENTITY, rows)
    return ("".join(as_json(line, format) + "\n" for line in lines) for lines in groups)
