"""Puts a verdict into the words that the agent is told."""

from approvals.clients import grok
from approvals.clients.events import NOTE, Answer
from approvals.gate.judging import Judged
from approvals.gate.requests import Request
from audit.entries import column_text
from audit.redaction import Redactor
from policies.engine.verdicts import Hit, Outcome

MATCH_LENGTH = 300
_NO_OPINION = Answer()
_OPENINGS = {
    Outcome.DENY: "Hookgate blocked this call",
    Outcome.REVIEW: "Hookgate blocked this call, which needs a second person's approval",
    Outcome.ASK: "Hookgate blocked this call, which the developer must confirm in a browser",
    Outcome.ALLOW: "Hookgate allowed this call",
}


def answer_for(request: Request, judged: Judged, redactor: Redactor) -> Answer:
    verdict = judged.verdict
    if not (verdict and verdict.hits):
        return Answer(context=judged.context) if judged.context else _NO_OPINION
    binding = verdict.binding
    if binding and binding.outcome.stops and not judged.approved:
        outcome, opening = Outcome.DENY, _OPENINGS[binding.outcome]
        if binding.outcome == Outcome.ASK and request.client.ENFORCES_ASK:
            outcome, opening = Outcome.ASK, "Hookgate asks you to confirm this call"
        why = shown(binding, redactor)
        lines = [_words(opening, why), *judged.remarks]
        if request.client is grok and len("\n".join(lines)) > grok.REASON_LENGTH:
            lines = _advice_first(opening, why, judged.remarks)
        # A rule that says its piece in one line has already said the rest in this session.
        gap = "\n" if binding.matched or binding.instead or judged.remarks else " "
        return Answer(outcome, gap.join([*lines, f"Record: {request.link}"]), judged.context)

    hits = verdict.hits
    warnings = {hit.rule: hit for hit in hits if hit.outcome == Outcome.WARN and hit.enforced}
    notes = [_words(NOTE, shown(hit, redactor)) for hit in warnings.values()]
    context = "\n\n".join(filter(None, [*notes, judged.context]))
    if binding and binding.outcome == Outcome.ALLOW:
        reason = _words(_OPENINGS[Outcome.ALLOW], shown(binding, redactor))
        return Answer(Outcome.ALLOW, reason, context)
    return Answer(context=context)


def shown(hit: Hit, redactor: Redactor) -> dict[str, str]:
    reason, matched, instead = map(redactor.derived, (hit.reason, hit.matched, hit.instead))
    return {
        "rule": hit.rule,
        "source": hit.source,
        "reason": reason,
        "matched": column_text(matched, MATCH_LENGTH),
        "instead": instead,
    }


def _words(opening: str, why: dict[str, str]) -> str:
    lines = [f"{opening} (rule {why['rule']}). {why['reason']}"]
    return "\n".join(lines + _labelled(why, "matched", "instead"))


def _advice_first(opening: str, why: dict[str, str], remarks: list[str]) -> list[str]:
    """The same words, for a model that is given only their start."""
    if remarks:
        advice, rest = remarks, _labelled(why, "matched", "instead")
    else:
        advice, rest = _labelled(why, "instead"), _labelled(why, "matched")
    start = f"{opening} (rule {why['rule']})."
    if advice and len(f"{start} {why['reason']} {advice[0]}") > grok.REASON_LENGTH:
        return [start, *advice, why["reason"], *rest]
    return [f"{start} {why['reason']}", *advice, *rest]


def _labelled(why: dict[str, str], *keys: str) -> list[str]:
    return [f"{key.title()}: {why[key]}" for key in keys if why[key]]
