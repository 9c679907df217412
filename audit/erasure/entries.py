"""What is left of a record after an erasure, whether it is stored or still on its way."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec
import re2
from django.db.models import Q

from audit.erasure.subjects import ERASED, Subject, address_key, subject_of
from audit.ingest.entries import Entry, to_datetime, to_microseconds
from audit.models import Erasure, Record
from audit.support.encryption import CannotUnseal, seal

#: These changes are about a person and their calls, where the others are about the organization.
_PERSONAL = (
    *("approval.", "exception.", "report.", "freeze.", "finding.", "token.", "machine."),
    *("member.signed-", "member.password-", "member.two-step-", "member.recovery-"),
    *("slack.linked", "slack.unlinked", "directory-user."),
    *("slack.linked", "slack.unlinked"),
)
#: The fields of such a change that hold ids, times and fixed words. Any other text goes.
_NO_TEXT = frozenset(
    ("id", "approval", "exception", "report", "freeze", "decision", "rule", "rules", "at", "via")
) | {"state", "severity", "scope", "kind", "owner", "steps", "policy_set", "fingerprint", "erased"}
_NAMES = ("person", "service", "host", "session", "subagent", "workspace", "tool", "call_id")
_ADDRESS = re2.compile(r"[a-z0-9_][a-z0-9._+'-]*@[a-z0-9.-]*[a-z0-9]")


def erased(entry: Entry, subject: Subject) -> Entry:
    """The entry as the erasure leaves it. It is equal to the one given if nothing had to go."""
    theirs = subject.person_id is not None and entry.person_id == subject.person_id
    left = {name: subject.without(getattr(entry, name)) for name in _NAMES}
    if theirs:
        left |= {"person_id": subject.id, "person": subject.pseudonym}
    is_hook = entry.kind == Record.Kind.HOOK
    # A service's calls are the team's, although they carry the name of whoever made its token.
    if is_hook and (entry.id == subject.record_id or (theirs and not entry.service)):
        left |= {"workspace": "", "input_hash": "", "summary": "", "paths": (), "hosts": ()}
        left |= {"host": ""} if theirs else {}
        bare = {"metadata_only": True, "erased": subject.id}
        return msgspec.structs.replace(entry, **left, payload=_raw(bare))
    left |= {name: subject.without(getattr(entry, name)) for name in ("summary", "paths", "hosts")}
    content = msgspec.json.decode(entry.payload)
    kept = subject.without(content)
    if entry.event in Erasure.EVENTS and not is_hook:
        if theirs:  # who erased must stay known
            kept["sealed_person"] = seal(entry.person)
    elif not is_hook:
        kept = _change(entry, kept, subject, theirs=theirs, named=kept != content)
        if kept.get("subject") != subject.without(content.get("subject")):
            left["summary"] = kept["subject"]
    if kept != content:
        left["payload"] = _raw(kept)
    return msgspec.structs.replace(entry, **left)


def _change(
    entry: Entry, content: dict[str, Any], subject: Subject, *, theirs: bool, named: bool
) -> dict[str, Any]:
    itself = entry.id == subject.record_id
    quotes = any(id.encode() in bytes(entry.payload) for id in subject.related)
    personal = entry.event.startswith(_PERSONAL)
    if itself or (personal and (theirs or named or quotes)):
        left = {name: _without_text(part) for name, part in content.items()}
        # Other subjects name a rule and a person. A token is named after its machine.
        if not (itself or entry.event.startswith(("finding.", "token.", "machine."))):
            left["subject"] = content.get("subject")
        return left | {"erased": str(subject.id)}
    if theirs and isinstance(after := content.get("after"), dict) and after.get("note"):
        return content | {"after": after | {"note": ERASED}}
    return content


def _without_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key in _NO_TEXT else _without_text(item) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_without_text(item) for item in value]
    return ERASED if value and isinstance(value, str) else value


def _raw(content: Any) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(content))


def on_arrival(org_id: UUID, entries: Sequence[Entry]) -> Sequence[Entry]:
    """Apply past erasures to what waited in a journal, or came from a gate that had not heard."""
    if not entries:
        return entries
    earliest = to_datetime(min(entry.at for entry in entries))
    people = {entry.person_id for entry in entries if entry.person_id}
    bearing = Q(finished_at=None) | Q(finished_at__gte=earliest) | Q(person_id__in=people)
    for erasure in Erasure.objects.filter(bearing, org_id=org_id).order_by("id"):
        running = None
        if erasure.sealed_subject:
            with suppress(CannotUnseal):  # the key has changed, which must not stop ingest
                running = subject_of(erasure)
        entries = [_late(entry, erasure, running) for entry in entries]
    return entries


def _late(entry: Entry, erasure: Erasure, subject: Subject | None) -> Entry:
    if erasure.returned_at and entry.at >= to_microseconds(erasure.returned_at):
        return entry
    if subject is None and erasure.person_id:
        older = not erasure.finished_at or entry.at <= to_microseconds(erasure.finished_at)
        if older or entry.person_id == erasure.person_id:
            address = _address_in(entry, erasure)
            subject = Subject(erasure.org_id, erasure.id, erasure.person_id, address)
    return erased(entry, subject) if subject else entry


def _address_in(entry: Entry, erasure: Erasure) -> str:
    """A finished erasure has forgotten the address, but can recognize it."""
    text = msgspec.json.encode(entry).decode(errors="replace").lower().replace("%40", "@")
    for escape in ("\\n", "\\r", "\\t"):
        text = text.replace(escape, " ")
    for found in {entry.person, *_ADDRESS.findall(text)}:
        if address_key(erasure.org_id, found) == erasure.address_key:
            return str(found)
    return ""
