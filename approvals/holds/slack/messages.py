"""What a request's message shows. Only the link to its page is markup."""

import re
from typing import Any

from approvals.holds import call_text, reviews
from approvals.holds.models import Approval
from approvals.holds.notifications.announcements import link_to
from approvals.holds.notifications.notices import SLACK_BLOCK, inert

APPROVE, REJECT = "approve", "reject"
#: The most of a call that is shown. A press brings the message back, within a body's 64 KiB.
MOST_CHARACTERS, MOST_LINES, MOST_FIELDS = 2800, 40, 12
_VOTES_LIMIT = 1000
# Slack does not parse a rich text's characters. What would be a mention or a link anywhere else
# is broken all the same, and real look-alikes are spelt out, so no two calls read alike.
_LOOK_ALIKES = {"<": "\u2039", "@": "\uff20", ":": "\u2236"}
_SPELT_OUT = {*_LOOK_ALIKES.values(), "\u27e6"}
_LIVE = re.compile(r"<(?=[!@#]|[a-z]{2,10}:)|@(?=here|channel|everyone)|:(?=//)", re.IGNORECASE)
_ENDINGS = {
    "approved": "Approved",
    "rejected": "Rejected",
    "expired": "Expired: nobody decided in time",
    "unused": "Approved, but the approval ended unused",
    "allowed": "Its rule was allowed for the whole session",
    "withdrawn": "The approval was withdrawn",
    "cancelled": "Cancelled: its person has left",
}

Block = dict[str, Any]


def why_only_on_page(approval: Approval) -> str:
    """Why the message cannot show the whole call, or nothing if it can."""
    content = approval.content
    if approval.private:
        return "The team stores metadata only, so the call is not shown here."
    if not content:
        return "The request no longer keeps its copy of the call."
    if content.get("truncated") or "input" in content.get("clipped", ()):
        return "This is not the whole call: it was cut short before it was stored."
    parts = _parts(approval)
    text = "\n".join(f"{name}\n{value}" for name, value in parts)
    if len(parts) > MOST_FIELDS or text.count("\n") >= MOST_LINES or _size(text) > MOST_CHARACTERS:
        return "The call is too long to show whole here."
    return ""


def render(approval: Approval, title: str) -> dict[str, Any]:
    """The arguments of `chat.postMessage` and `chat.update`. `title` heads a pending request."""
    pending, why_not = approval.standing == Approval.State.PENDING, why_only_on_page(approval)
    title = title if pending else _ENDINGS.get(approval.standing, approval.standing.capitalize())
    blocks = [{"type": "header", "text": _plain(title)}, _section(_facts(approval), SLACK_BLOCK)]
    if not why_not:
        blocks.append(_call(_parts(approval)))
    elif approval.summary and not approval.private:
        start = "\n".join(_literal(approval.summary[:300]).split("\n")[:5])[:500]
        blocks.append(_call([(f"Part of a call to {inert(approval.tool)}", f"{start}\u2026")]))
    remarks = _progress(approval)
    if why_not and pending:
        remarks.insert(0, f"{why_not} It can be decided only on its page.")
    elif not why_not and approval.content.get("redacted"):
        remarks.insert(0, "Text that looks like a secret is hidden. The call runs with that text.")
    if remarks:
        blocks.append(_section(remarks, _VOTES_LIMIT))
    if pending and not why_not:
        buttons = [
            _button(approval, APPROVE, "Approve", "primary"),
            _button(approval, REJECT, "Reject", "danger"),
        ]
        blocks.append({"type": "actions", "elements": buttons})
    link = link_to(approval.team.organization.slug, "approvals", approval.id)
    page = {"type": "mrkdwn", "text": f"<{link}|Open its page>", "verbatim": True}
    return {"text": title, "blocks": [*blocks, {"type": "section", "text": page}]}


def _parts(approval: Approval) -> list[tuple[str, str]]:
    """All that an approval is bound to, as names and texts."""
    content = approval.content
    parts = [("Tool", approval.tool)]
    given = call_text.fields(content.get("input", ""))
    parts += [(f"Input: {name}" if name else "Input", text) for name, text in given]
    if folder := content.get("cwd") or approval.workspace:
        parts.append(("Folder", folder))
    return [
        (_literal(name).replace("\n", "\u27e6U+000A\u27e7"), _literal(text)) for name, text in parts
    ]


def _literal(text: str) -> str:
    text = text[: MOST_CHARACTERS + 1]
    hidden = call_text.unseen(text) | _SPELT_OUT
    text = text.translate({ord(char): f"\u27e6U+{ord(char):04X}\u27e7" for char in hidden})
    return _LIVE.sub(lambda found: _LOOK_ALIKES[found[0]], text)


def _facts(approval: Approval) -> list[str]:
    trace = approval.content.get("trace", {})
    service = f"{approval.service}, a service of " if approval.service else ""
    agent = f"{approval.client} on {approval.host}" if approval.host else approval.client
    facts = [f"Who: {service}{approval.person}", f"Team: {approval.team.slug}"]
    actions = trace.get("effects", {}).get("actions", ())
    shown = call_text.harms(trace) or [one for one in actions if isinstance(one, dict)]
    worded = dict.fromkeys(map(call_text.in_words, shown)) or ["none is known, nor a target"]
    facts += [f"Action: {words}" for words in worded]
    reasons = {
        hit.get("rule"): hit.get("reason")
        for hit in trace.get("hits", ())
        if isinstance(hit, dict) and not approval.private  # a reason can quote the call
    }
    for rule in dict.fromkeys([approval.rule, *(one.rule for one in approval.demanded)]):
        facts.append(f"Rule: {rule}" + (f". {reasons[rule]}" if reasons.get(rule) else ""))
    return [inert(line) for line in (*facts, f"Agent: {agent}")]


def _progress(approval: Approval) -> list[str]:
    lines = []
    if approval.agent_waiting:
        lines.append("The agent is waiting.")
    elif approval.standing == Approval.State.PENDING:
        lines.append("The agent has stopped waiting. Once approved, the call passes if sent again.")
    elif approval.uses:
        lines.append("The call was let through.")
    elif approval.standing == Approval.State.APPROVED:
        lines.append("It passes when the agent sends it.")
    for vote in approval.votes.select_related("voter"):
        lines.append(f"{'Approved' if vote.approves else 'Rejected'} by {vote.voter}.")
    if approval.ended_by:
        lines.append(f"{approval.ending.capitalize()} by {approval.ended_by}.")
    if approval.standing == Approval.State.PENDING:
        for demand in reviews.unmet(approval):
            people = f"{demand.approvals} people" if demand.approvals > 1 else "one person"
            among = f" among {', '.join(demand.approvers)}" if demand.approvers else ""
            if among and approval.escalated_at and demand.escalate_to:
                among += f" or {', '.join(demand.escalate_to)}"
            if among or demand.approvals > 1:
                lines.append(f"It needs {people}{among}.")
    return list(map(inert, lines))


def _size(text: str) -> int:
    """In UTF-16, where an emoji is two characters, to be safe however Slack counts."""
    return len(text.encode("utf-16-le")) // 2


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def _section(lines: list[str], limit: int) -> Block:
    kept = list(lines)
    while _size("\n".join(kept)) > limit - 2:
        kept.pop()
    text = "\n".join(kept if kept == lines else [*kept, "\u2026"])
    return {"type": "section", "text": _plain(text), "expand": True}


def _call(parts: list[tuple[str, str]]) -> Block:
    """Each value has a box of its own, so that none can pass for another field."""
    elements = []
    for name, text in parts:
        label = {"type": "text", "text": name, "style": {"bold": True}}
        elements += [
            {"type": "rich_text_section", "elements": [label]},
            {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text or " "}]},
        ]
    return {"type": "rich_text", "elements": elements}


def _button(approval: Approval, action: str, label: str, style: str) -> Block:
    return {
        "type": "button",
        "action_id": action,
        "text": _plain(label),
        "style": style,
        "value": str(approval.id),
    }
