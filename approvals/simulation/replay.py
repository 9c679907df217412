"""Takes a replay forward through the trail, a batch of events at a time.

Between batches, each session's state is a row. It goes when the gate would have forgotten it.
"""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from typing import cast
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals.clients.events import PRE_TOOL, PROMPT, SESSION_START
from approvals.simulation.comparison import Comparison, Difference, Played
from approvals.simulation.recorded import Gap
from audit.ingest.entries import first_id_at
from audit.models import Checkpoint, Record
from policies.replay.models import MOST_RECORDS, PlayedSession, Replay, Result
from policies.scenarios.trail import IDLE, Findings, events_in, ids_before, session_of
from policies.sets.compiled import OrgPolicy, parsed
from policies.sets.drafts import with_draft
from policies.tenants.groups import groups_by_person

BATCH = 250
#: How many events from before the replay's days are played, of a session that began earlier.
LEAD_IN = 5000
#: How long one replay runs before another organization's has its turn.
TURN_SECONDS = 5
_decode = msgspec.msgpack.Decoder(Played).decode


def advance(replay_id: UUID) -> bool:
    """Take one turn, and say whether another is needed. Two workers cannot count a batch twice."""
    this = Replay.objects.filter(id=replay_id, state=Replay.State.RUNNING)
    if (replay := this.select_related("policy_set").first()) is None:
        return False
    turn = _Turn(replay)
    if replay.total is None:
        turn.count()
    while True:
        batch = _Batch(turn)
        more = batch.play()
        with transaction.atomic():
            if not this.filter(cursor=replay.cursor).update(
                cursor=batch.cursor,
                done=F("done") + batch.calls,
                total=F("total") if more else F("done") + batch.calls,
                advanced_at=timezone.now(),
                state=Replay.State.RUNNING if more else Replay.State.DONE,
            ):
                return False
            batch.save(more)
        replay.cursor = batch.cursor
        if not more or turn.is_over():
            return more


class _Turn:
    def __init__(self, replay: Replay) -> None:
        self.replay, self.comparisons = replay, _comparisons(replay)
        self._org_id = cast(UUID, replay.organization_id)
        #: As they are now: records do not name them.
        self.groups = groups_by_person(self._org_id)
        self.events = events_in(
            Record.objects.filter(
                org_id=self._org_id,
                team_id__in=self.comparisons,
                id__lt=first_id_at(replay.started_at + timedelta(milliseconds=1)),
            )
        )
        self._ends = time.monotonic() + TURN_SECONDS

    def is_over(self) -> bool:
        return time.monotonic() >= self._ends

    def count(self) -> None:
        replay = self.replay
        prompted = [id for id, one in self.comparisons.items() if PROMPT in one.judged]
        judged = Q(event=PRE_TOOL) | Q(event=PROMPT, team_id__in=prompted)
        calls = self.events.filter(judged, id__gt=replay.cursor)
        ids = calls.order_by("-id").values_list("id", flat=True)
        total = ids[: MOST_RECORDS + 1].count()
        if total > MOST_RECORDS:
            total, replay.cursor = MOST_RECORDS, ids[MOST_RECORDS]
        unseen = {rule for one in self.comparisons.values() for rule in one.unseen}
        Replay.objects.filter(id=replay.id, total=None).update(
            total=total,
            cursor=replay.cursor,
            unseen_rules=sorted(unseen),
            advanced_at=timezone.now(),
        )

    @cached_property
    def expired_until(self) -> datetime | None:
        """The time of the oldest record, if retention has removed those before it."""
        if not Checkpoint.objects.filter(
            org_id=self._org_id, kind=Checkpoint.Kind.RECORDS
        ).exists():
            return None
        oldest = Record.objects.filter(org_id=self._org_id).order_by("id")
        return oldest.values_list("at", flat=True).first()


class _Batch:
    """The events after the cursor. Each turn gets some way, however slow its first event is."""

    def __init__(self, turn: _Turn) -> None:
        self._turn, self._replay = turn, turn.replay
        self.cursor, self.calls = turn.replay.cursor, 0
        self._records = _with_text(turn.events.filter(id__gt=self.cursor))
        self._findings = Findings(self._records)
        keys = {_key(record) for record in self._records if record.session}
        self._rows = {row.key: row for row in self._replay.sessions.filter(key__in=keys)}
        self._sessions: dict[str, Played] = {}
        self._results: list[Result] = []
        self._reached: datetime | None = None

    def play(self) -> bool:
        """Says whether more events are to come."""
        for record in self._records:
            session = self._session_of(record)
            if session.lead_in and not self._catch_up(session, record):
                return True
            if found := self._play(session, record):
                who = {"record_id": record.id, "team": record.team, "person": record.person}
                self._results.append(Result(replay=self._replay, **who, **found._asdict()))
            self.cursor, self._reached = record.id, record.at
            self.calls += record.event in self._turn.comparisons[cast(UUID, record.team_id)].judged
            if self._turn.is_over() and record is not self._records[-1]:
                return True
        return len(self._records) == BATCH

    def save(self, more: bool) -> None:
        Result.objects.bulk_create(self._results)
        if not more:
            self._replay.sessions.all().delete()
            return
        for key, session in self._sessions.items():
            self._rows[key].state = msgspec.msgpack.encode(session)
        PlayedSession.objects.bulk_create(
            [self._rows[key] for key in self._sessions],
            update_conflicts=True,
            unique_fields=["replay", "key"],
            update_fields=["at", "state"],
        )
        if self._reached:
            self._replay.sessions.filter(at__lt=self._reached - IDLE).delete()

    def _play(self, session: Played, record: Record) -> Difference | None:
        comparison = self._turn.comparisons[cast(UUID, record.team_id)]
        groups = self._turn.groups.get(record.person_id, ())
        return comparison.play(session, record, self._findings.before(record), groups)

    def _session_of(self, record: Record) -> Played:
        if not record.session:
            return Played()
        row = self._rows.get(key := _key(record))
        if row is None or record.at - row.at > IDLE:
            self._sessions[key] = self._begin(record)
        elif key not in self._sessions:
            self._sessions[key] = _decode(row.state)
        self._rows[key] = PlayedSession(replay=self._replay, key=key, at=record.at)
        return self._sessions[key]

    def _begin(self, record: Record) -> Played:
        """A session that is new to the replay, and may have begun before it."""
        earlier: list[UUID] = []
        whole = True
        if record.session in self._seen_before:
            events = session_of(self._turn.events, record)
            earlier, whole = ids_before(events, record, LEAD_IN)
        if whole and (expired := self._turn.expired_until):
            first = Record.objects.get(id=earlier[0]) if earlier else record
            whole = first.event == SESSION_START or first.at - expired > IDLE
        return Played(gap=Gap.NONE if whole else Gap.STEPS, lead_in=next(iter(earlier), None))

    @cached_property
    def _seen_before(self) -> set[str]:
        """The names of the new sessions that have recent events before this batch."""
        new = {one.session for one in self._records if _key(one) not in self._rows} - {""}
        recent = self._turn.events.filter(
            session__in=new,
            id__gte=first_id_at(self._records[0].at - IDLE),
            id__lte=self._replay.cursor,
        )
        return set(recent.values_list("session", flat=True).distinct())

    def _catch_up(self, session: Played, record: Record) -> bool:
        """Plays the session's events up to this one. False if the turn is over first."""
        events = session_of(self._turn.events, record).filter(id__lt=record.id)
        while earlier := _with_text(events.filter(id__gte=session.lead_in)):
            for one in earlier:
                self._play(session, one)
                session.lead_in = UUID(int=one.id.int + 1)
                if self._turn.is_over():
                    return False
        session.lead_in = None
        return True


def _with_text(records: QuerySet[Record]) -> Sequence[Record]:
    return list(records.order_by("id").prefetch_related("payload")[:BATCH])


def _key(record: Record) -> str:
    named = [record.team_id, record.person_id, record.service, record.session]
    return sha256(msgspec.json.encode(named)).hexdigest()


def _comparisons(replay: Replay) -> dict[UUID, Comparison]:
    published = msgspec.json.decode(replay.published, type=OrgPolicy)
    if stored := replay.policy_set:
        name, draft = (
            stored.name,
            with_draft(published, stored.name, replay.source, stored.baseline),
        )
    else:
        name, draft = (
            parsed(replay.source).name,
            msgspec.json.decode(replay.planned, type=OrgPolicy),
        )
    sets = [parsed(one.sets[name][1]) for one in (published, draft) if name in one.sets]
    return {
        team.id: Comparison(published.source_for(team.id), draft.source_for(team.id), sets)
        for team in replay.teams.all()
    }
