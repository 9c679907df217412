"""Finds the records that held a secret, and what each says became of it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from audit.models import Payload, Record, RecordSecret
from audit.pairing import REQUEST
from audit.redaction.secrets import mask

PAGE = 200
_PROMPT = "UserPromptSubmit"
_BATCH = 500
#: A value that redaction missed is looked for in so many calls of so many sessions.
_CALLS, _SESSIONS = 2000, 20
_SHORTEST = 8


@dataclass
class Sighting:
    """A record that held the secret."""

    record: Record
    #: Its notes of the secret. With none, redaction missed the value, and the record holds it.
    notes: list[dict[str, str]]
    summary: str
    first_in_session: bool = False
    #: The session's last prompt before the first sighting, and its text.
    prompt: Record | None = None
    prompt_text: str = ""

    @property
    def parts(self) -> list[str]:
        return sorted({note["part"] for note in self.notes}) or ["input"]

    @property
    def masked(self) -> bool | None:
        """Whether the model was kept from a result's secret. None if that is not known."""
        shown = {note["fingerprint"] for note in self.notes if note["part"] == "output"}
        if not (shown and self.record.content):
            return None
        return shown.issubset(self.record.content.get("masking", {}).get("masked", ()))

    @property
    def stopped(self) -> bool:
        return self.record.event in (REQUEST, _PROMPT) and self.record.answer == "deny"

    @property
    def sent_to(self) -> list[str]:
        """Where the call was to take it: what the rules saw, or else whatever the call reaches."""
        record = self.record
        if "input" not in self.parts:
            return []
        kinds = {note["kind"] for note in self.notes}
        seen = record.content.get("trace", {}).get("effects", {}).get("disclosures", ())
        ours = (one for one in seen if type(one) is dict and one.get("kind") in kinds)
        places: list[str] = [one.get("to", "") for one in ours]
        if not places and hasattr(record, "payload"):
            places = record.payload.hosts.split()
        if not places and record.tool.startswith("mcp__"):
            places = [record.tool]
        return list(dict.fromkeys(filter(None, places)))


@dataclass
class Lookup:
    org_id: UUID
    #: The records that the reader may see.
    records: QuerySet[Record]
    fingerprints: Collection[str]
    #: What was pasted, if anything. It is compared here, and never sent to the database.
    values: Sequence[str] = ()

    def page(self, after: UUID | None = None) -> tuple[list[Sighting], UUID | None]:
        """The oldest sightings after that record, and where the next page starts."""
        rows: list[Record] = []
        started: set[tuple[Any, ...]] = set()
        for batch in self._batches():
            if earlier := [id for id in batch if after and id <= after]:
                started.update(self._among(earlier).values_list("person_id", "session"))
            rows += self._among(batch[len(earlier) :]).order_by("id")[: PAGE + 1 - len(rows)]
            if len(rows) > PAGE:
                break
        following = rows[PAGE - 1].id if len(rows) > PAGE else None
        rows = rows[:PAGE]
        rows = sorted([*rows, *self._unredacted(rows)], key=lambda record: record.id)
        found = [self._sighting(record) for record in rows]
        for one in found:
            if (session := (one.record.person_id, one.record.session)) not in started:
                started.add(session)
                one.first_in_session = True
        self._add_prompts([one for one in found if one.first_in_session])
        return found, following

    def _among(self, ids: Sequence[UUID]) -> QuerySet[Record]:
        return self.records.filter(id__in=ids)

    def _batches(self) -> Iterator[list[UUID]]:
        """The index is read apart, so that no planner walks the trail in the hope of a match."""
        index = RecordSecret.objects.filter(org_id=self.org_id, fingerprint__in=self.fingerprints)
        ids = index.order_by("record_id").values_list("record_id", flat=True).distinct()
        batch = list(ids[:_BATCH])
        while batch:
            yield batch
            batch = list(ids.filter(record_id__gt=batch[-1])[:_BATCH])

    def _sighting(self, record: Record) -> Sighting:
        notes = [note for note in record.secrets if note["fingerprint"] in self.fingerprints]
        return Sighting(record, notes, self._hidden(record.summary))

    def _add_prompts(self, firsts: list[Sighting]) -> None:
        # Not `=`, so that the session's index is the one read, backwards from the sighting.
        earlier = Record.objects.filter(
            org_id=OuterRef("org_id"),
            session=OuterRef("session"),
            id__lt=OuterRef("id"),
            event__iexact=_PROMPT,
            person__iexact=OuterRef("person"),
        )
        rows = Record.objects.filter(id__in=[one.record.id for one in firsts if one.record.session])
        ids = dict(rows.values_list("id", Subquery(earlier.order_by("-id").values("id")[:1])))
        prompts = {one.id: one for one in self._among(list(filter(None, ids.values())))}
        for one in firsts:
            if one.record.id in ids and (prompt := prompts.get(ids[one.record.id])):
                one.prompt, one.prompt_text = prompt, self._hidden(prompt.summary)

    def _unredacted(self, held: list[Record]) -> list[Record]:
        """These sessions' calls that hold the value with nothing around it to give it away."""
        texts = [msgspec.json.encode(one).decode()[1:-1] for one in self._telling]
        sessions = list({one.session: None for one in held if one.session})[:_SESSIONS]
        if not (texts and sessions):
            return []
        calls = Record.objects.filter(
            org_id=self.org_id, session__in=sessions, event__iexact=REQUEST
        )
        # In an order that no index gives, so that the sessions' index is the one read.
        newest = calls.order_by(Coalesce("id", "id").desc())
        ids = list(newest.values_list("id", flat=True)[:_CALLS])
        bodies = Payload.objects.filter(record_id__in=ids).values_list("record_id", "body")
        found = [id for id, body in bodies.iterator(500) if any(text in body for text in texts)]
        return [
            record
            for record in self._among(found[:PAGE])
            if not any(note["fingerprint"] in self.fingerprints for note in record.secrets)
        ]

    @property
    def _telling(self) -> list[str]:
        """A password such as `postgres` stands in many calls by chance."""
        return [one for one in self.values if len(one) >= _SHORTEST and not one.isalpha()]

    def _hidden(self, text: str) -> str:
        for value in sorted(self._telling, key=len, reverse=True):
            text = text.replace(value, mask("password").decode())
        return text
