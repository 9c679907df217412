"""Puts a verdict into the words that the agent is told."""

from collections.abc import Sequence
from typing import NamedTuple

from approvals.clients import Client
from approvals.clients.events import NOTE, Answer
from audit.ingest.entries import column_text
from audit.redaction.redactor import Redactor
from policies.engine.verdicts import Hit, Outcome, Verdict

MATCH_LENGTH = 300
_OPENINGS = {
    Outcome.DENY: "Hookgate blocked this call",
    Outcome.REVIEW: "Hookgate blocked this call, which needs a second person's approval",
    Outcome.ASK: "Hookgate blocked this call, which the developer must confirm in a browser",
    Outcome.ALLOW: "Hookgate allowed this call",
}


class Wording(NamedTuple):
    """The redacted pieces of an answer. A held call's answer is put together from them again."""

    #: What the binding rule says, and its words as `shown` gives them.
    outcome: Outcome = Outcome.PASS
    why: dict[str, str] = {}
    warnings: Sequence[str] = ()
    context: str = ""


def wording_of(verdict: Verdict, context: str, redactor: Redactor) -> Wording:
    binding = verdict.binding
    if binding is None:
        return Wording(context=context)
    hits = () if binding.outcome == Outcome.DENY else verdict.hits
    warnings = {hit.rule: hit for hit in hits if hit.outcome == Outcome.WARN and hit.enforced}
    notes = [_words(NOTE, shown(hit, redactor)) for hit in warnings.values()]
    return Wording(binding.outcome, shown(binding, redactor), notes, context)


def answer_for(client: Client, wording: Wording, link: str, remarks: Sequence[str] = ()) -> Answer:
    """`remarks` are lines that follow a denial's reason."""
    outcome, why, warnings, context = wording
    if not outcome.stops:
        reason = _words(_OPENINGS[outcome], why) if outcome == Outcome.ALLOW else ""
        context = "\n\n".join(filter(None, [*warnings, context]))
        return Answer(outcome if reason else Outcome.PASS, reason, context)
    opening, limit = _OPENINGS[outcome], client.reason_length
    if outcome == Outcome.ASK and client.enforces_ask:
        opening = "Hookgate asks you to confirm this call"
    else:
        outcome = Outcome.DENY
    lines = [_words(opening, why), *remarks]
    if limit and len("\n".join(lines)) > limit:
        lines = _advice_first(opening, why, remarks, limit)
    # A rule that says its piece in one line has already said the rest in this session.
    gap = "\n" if why["matched"] or why["instead"] or remarks else " "
    return Answer(outcome, gap.join([*lines, f"Record: {link}"]), context)


def answer_to_prompt(wording: Wording, link: str, unstoppable: bool = False) -> Answer:
    """It is for the developer. No agent can hold a prompt, so whatever stops one blocks it."""
    outcome, why, warnings, context = wording
    if outcome.stops and unstoppable:
        warnings = [_words("Hookgate could not block this prompt in this agent", why)]
    elif outcome.stops:
        return Answer(
            Outcome.DENY, f"{_words('Hookgate blocked this prompt', why)}\nRecord: {link}"
        )
    # Not every agent shows a notice, so the model is asked to pass it on.
    told = [*warnings, "Tell the user this first."] if warnings else []
    return Answer(context="\n\n".join(filter(None, [*told, context])), notice="\n\n".join(warnings))


def plain_denial(rule: str, reason: str) -> Answer:
    """For a call that has no record to link to."""
    return Answer(Outcome.DENY, f"{_OPENINGS[Outcome.DENY]} (rule {rule}). {reason}")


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


def _advice_first(
    opening: str, why: dict[str, str], remarks: Sequence[str], limit: int
) -> list[str]:
    """The same words, for a model that is given only their start."""
    if remarks:
        advice, rest = remarks, _labelled(why, "matched", "instead")
    else:
        advice, rest = _labelled(why, "instead"), _labelled(why, "matched")
    start = f"{opening} (rule {why['rule']})."
    if advice and len(f"{start} {why['reason']} {advice[0]}") > limit:
        return [start, *advice, why["reason"], *rest]
    return [f"{start} {why['reason']}", *advice, *rest]


def _labelled(why: dict[str, str], *keys: str) -> list[str]:
    return [f"{key.title()}: {why[key]}" for key in keys if why[key]]
