"""Judges a typed command or a pasted hook body as a session's first call. It stores nothing."""

import re
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from approvals.clients import CLIENTS, claude, sender
from approvals.clients.events import PRE_TOOL, Malformed
from approvals.gate import bodies
from policies.drafting import follows, with_draft
from policies.effective import load_org_policy
from policies.engine.calls import Call, SessionView
from policies.engine.reading import read_effects
from policies.engine.rules import Policy, judge, trace
from policies.models import StoredSet
from policies.publishing import require_an_admin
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
class Judgement:
    verdict: str
    rule: str
    enforced: bool
    trace: dict[str, Any]


@dataclass
class Trial:
    published: Judgement
    draft: Judgement | None = None
    #: The team does not follow the draft's set, and was judged as if it did.
    as_if_assigned: bool = False


def call_in(text: str, shell: str = "bash", cwd: str = "", client: str = claude.NAME) -> Call:
    if not _JSON_OBJECT.match(text):
        tool, usual = SHELLS[shell]
        command = text.removeprefix("\ufeff").replace("\r\n", "\n")
        return Call(tool, {"command": command}, cwd or usual, client=client)
    try:
        body = bodies.decode(text.encode())
        reader = sender(CLIENTS[client], body)
        event = reader.read(body)
    except (Malformed, RecursionError) as error:
        why = error if isinstance(error, Malformed) else "it is nested too deeply"
        raise ValidationError(
            f"This cannot be read as a hook body from {client}: {why}. Did another agent send it?"
        ) from None
    if event.name != PRE_TOOL:
        raise ValidationError("Rules judge a call before its tool runs. Paste a pre-tool event.")
    return Call(
        *(event.tool, event.input, event.cwd or cwd, event.workspace),
        *(reader.NAME, event.mcp, event.truncated),
    )


def try_call(call: Call, team: Team, draft: StoredSet | None = None, *, actor: Member) -> Trial:
    if draft:
        require_an_admin(actor)
    effects = read_effects(call)

    def under(policy: Policy) -> Judgement:
        verdict = judge(policy, call, effects, SessionView())
        lead = verdict.lead
        rule, enforced = (lead.rule, lead.enforced) if lead else ("", not policy.settings.dry_run)
        return Judgement(verdict.outcome.value, rule, enforced, trace(verdict))

    published = load_org_policy(team.organization_id)
    trial = Trial(under(published.policy_for(team.id)))
    if draft:
        drafted = with_draft(published, draft.name, draft.draft, draft.baseline)
        trial.draft = under(drafted.policy_for(team.id))
        trial.as_if_assigned = not follows(published, team.id, draft.name)
    return trial
