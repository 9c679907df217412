"""The tools that agents use and no catalogue knows, and classifying one in a set's draft."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.ingest.traces import unlisted_in
from audit.models import Payload, Record
from audit.postgres import TooSlow
from audit.search import Search
from policies.engine.actions.reading import tool_name
from policies.engine.effects import Action
from policies.engine.rules import PolicyError
from policies.models import StoredSet
from policies.sets.compiled import parsed
from policies.sets.drafts import edit_draft, set_named
from policies.sets.publishing import claim, require_an_admin, sets_for
from policies.sets.tool_edits import with_action, with_wrapper
from policies.tenants.access import scopes_of
from policies.tenants.models import Member

#: How many of the newest tool calls are looked at, and how many tools are then listed.
CALLS, LISTED = 10_000, 50
#: Chosen in place of an action, for a program that starts the command that follows it.
WRAPPER = "wrapper"
KINDS = (*(action.value for action in Action), WRAPPER)
#: Agents choose the names. One with `*` or `|` in it would declare other tools as well.
_LITERAL = re.compile(r"\w[\w.+@:-]{0,199}")


@dataclass
class UnlistedTool:
    name: str
    calls: int
    people: int
    #: The newest call.
    example: Record
    #: The sets that have come to name it, in their published text or only in their draft.
    published_in: list[str] = field(default_factory=list)
    drafted_in: list[str] = field(default_factory=list)

    @property
    def classifiable(self) -> bool:
        return bool(_LITERAL.fullmatch(self.name))


@dataclass(frozen=True)
class Survey:
    #: How many calls were looked at, and when the oldest of them was made.
    calls: int
    since: datetime | None
    #: How many unlisted tools they had. Only the most used are in `tools`.
    found: int
    tools: list[UnlistedTool]


def survey(member: Member) -> Survey:
    """Look at the newest calls that the member may read. The worker loads no passing call."""
    require_an_admin(member)
    records = Record.objects.filter(org_id=member.organization_id, kind=Record.Kind.HOOK)
    try:
        ids = Search(records, scopes_of(member), {"event": "PreToolUse"}).newest(CALLS)
    except TooSlow:
        raise ValidationError("Reading the newest calls took too long. Try again.") from None
    calls: defaultdict[str, list[tuple[UUID, UUID | None]]] = defaultdict(list)
    payloads = Payload.objects.filter(record_id__in=ids, body__contains='"unlisted"')
    rows = payloads.values_list("record_id", "record__person_id", "body")
    for id, person, body in rows.iterator(500):
        for name in unlisted_in(body):
            calls[name].append((id, person))

    names = sorted(calls, key=lambda name: (-len(calls[name]), name))[:LISTED]
    newest = {name: max(id for id, _ in calls[name]) for name in names}
    examples = records.prefetch_related("payload").in_bulk(set(newest.values()))
    tools = [
        UnlistedTool(name, len(calls[name]), len({who for _, who in calls[name]}), examples[id])
        for name, id in newest.items()
        if id in examples  # retention may have run meanwhile
    ]
    _note_sets(tools, member)
    since = records.filter(id=min(ids)).values_list("at", flat=True).first() if ids else None
    return Survey(len(ids), since, len(calls), tools)


def _names_in(source: str) -> set[str]:
    policy_set = parsed(source)
    return set(policy_set.wrappers).union(*(tool.names for tool in policy_set.tools))


def _note_sets(tools: list[UnlistedTool], member: Member) -> None:
    for stored in sets_for(member) if tools else ():
        published = _names_in(stored.current.source) if stored.current else set()
        drafted = _names_in(stored.draft) if stored.unpublished else set()
        for tool in tools:
            if tool_name(tool.name) in published:
                tool.published_in.append(stored.name)
            elif tool_name(tool.name) in drafted:
                tool.drafted_in.append(stored.name)


@transaction.atomic
def classify(
    set_name: str, name: str, kind: str, subcommand: str = "", *, actor: Member
) -> StoredSet:
    """Declare the tool in the set's draft as it now stands. A missing set is created."""
    require_an_admin(actor)
    subcommand = " ".join(subcommand.split())
    if not _LITERAL.fullmatch(name):
        raise ValidationError("A name here has only letters, digits and _ . + @ : -")
    if kind == WRAPPER and (subcommand or name.lower().startswith("mcp__")):
        raise ValidationError("A wrapper is a whole program: not a subcommand, nor an MCP tool.")
    if subcommand.lower().split()[:1] == [name.lower()]:
        raise ValidationError(f"Give the subcommand without {name} in front.")
    try:
        stored = set_named(set_name, actor=actor)
        claim(stored, None, actor)
        if kind == WRAPPER:
            source = with_wrapper(stored.draft, name)
        else:
            source = with_action(stored.draft, name, Action(kind), subcommand)
        edit_draft(stored, source, revision=stored.revision, actor=actor)
    except PolicyError as error:
        raise ValidationError([problem.message for problem in error.problems]) from None
    return stored
