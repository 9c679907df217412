"""Trail entries for tests that need no gate."""

from audit.ingest.entries import Entry, new_id, now_us
from audit.integrity import chain
from audit.models import Record


def entry(org_id, **fields):
    fields = {"kind": "hook", "event": "PreToolUse", "verdict": "pass", **fields}
    return Entry(**{"id": new_id(), "at": now_us(), "org_id": org_id, **fields})


def entry_of(member, **fields):
    who = {"person_id": member.user_id, "person": member.email}
    team = {"team_id": member.team_id, "team": member.team.slug}
    return entry(member.organization_id, **(who | team | fields))


def store(member, **fields):
    entry = entry_of(member, **fields)
    chain.append(member.organization_id, [entry])
    return Record.objects.get(id=entry.id)
