"""Judges a typed command or a pasted hook body as a session's first call. It stores nothing."""

import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError

from approvals.clients import CLIENTS
from approvals.clients.events import PRE_TOOL, Malformed
from approvals.decision.parsing import read_event
from approvals.holds.overrides import overrides_of
from approvals.simulation.sessions import Judgement, caller_under, first_call
from policies.engine.calls import Call
from policies.models import StoredSet
from policies.sets.drafts import follows, with_draft
from policies.sets.effective import load_org_policy
from policies.sets.publishing import require_an_admin
from policies.tenants.models import Member, Team

TEXT_LIMIT = 200_000
#: Each shell's tool, and the folder that a command starts in unless it is told another.
SHELLS = {
    "bash": ("Bash", "/home/dev/project"),
    "powershell": ("PowerShell", "C:\\Users\\dev\\project"),
}
# `{ ls; }` is a command.
_JSON_OBJECT = re.compile(r'\ufeff?\s*\{\s*(?:"[^"]*"\s*:|\}\s*$)')


@dataclass
class Trial:
    published: Judgement
    draft: Judgement | None = None
    #: The team does not follow the draft's set, and was judged as if it did.
    as_if_assigned: bool = False


def call_in(text: str, shell: str = "bash", cwd: str = "", client: str = "claude") -> Call:
    if not _JSON_OBJECT.match(text):
        tool, usual = SHELLS[shell]
        command = text.removeprefix("\ufeff").replace("\r\n", "\n")
        return Call(tool, {"command": command}, cwd or usual, client=client)
    try:
        event, reader = read_event(CLIENTS[client], text.encode())
    except Malformed as why:
        raise ValidationError(
            f"This cannot be read as a hook body from {client}: {why}. Did another agent send it?"
        ) from None
    if event.name != PRE_TOOL:
        raise ValidationError("Rules judge a call before its tool runs. Paste a pre-tool event.")
    return Call(
        *(event.tool, event.input, event.cwd or cwd, event.workspace),
        *(reader.name, event.mcp, event.truncated),
    )


def try_call(call: Call, team: Team, draft: StoredSet | None = None, *, actor: Member) -> Trial:
    if draft:
        require_an_admin(actor)
    published, overrides = load_org_policy(team.organization_id), overrides_of(team)
    trial = Trial(first_call(caller_under(published.source_for(team.id), overrides), call))
    if draft:
        drafted = with_draft(published, draft.name, draft.draft, draft.baseline)
        trial.draft = first_call(caller_under(drafted.source_for(team.id), overrides), call)
        trial.as_if_assigned = not follows(published, team.id, draft.name)
    return trial
