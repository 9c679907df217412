"""Puts an administrative change on the trail, in the transaction that makes it."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol
from uuid import UUID

import msgspec

from audit.ingest.entries import Entry, column_text, new_id, now_us
from audit.integrity import chain
from audit.models import Record
from audit.redaction.organizations import redactor_of


class Actor(Protocol):
    @property
    def user_id(self) -> UUID: ...
    @property
    def email(self) -> str: ...


class Named(Protocol):
    @property
    def id(self) -> UUID: ...
    @property
    def slug(self) -> str: ...


class Change(NamedTuple):
    subject: str
    team: Named | None = None
    session: str = ""
    before: Any = None
    after: Any = None


def record_change(
    org_id: UUID,
    actor: Actor | None,
    event: str,
    subject: str,
    *,
    team: Named | None = None,
    session: str = "",
    before: Any = None,
    after: Any = None,
    by: str = "command line",
) -> None:
    """Append the change to the trail. With no actor, `by` says what made it."""
    record_changes(org_id, actor, event, [Change(subject, team, session, before, after)], by)


def record_changes(
    org_id: UUID, actor: Actor | None, event: str, changes: Iterable[Change], by: str
) -> None:
    """Like `record_change`, for any number in one write."""
    redactor, entries = redactor_of(org_id), []
    for subject, team, session, before, after in changes:
        change = {"subject": subject, "before": before, "after": after}
        change = redactor.derived(msgspec.to_builtins(change, enc_hook=str))
        entry = Entry(
            id=new_id(),
            at=now_us(),
            org_id=org_id,
            kind=Record.Kind.CHANGE.value,
            event=event,
            team_id=team.id if team else None,
            team=team.slug if team else "",
            person_id=actor.user_id if actor else None,
            person=actor.email if actor else by,
            session=session,
            summary=column_text(change["subject"], 200),
            payload=msgspec.Raw(msgspec.json.encode(change)),
        )
        entries.append(entry)
    chain.append(org_id, entries)
