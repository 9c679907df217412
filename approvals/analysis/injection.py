"""`analysis.injection`: text aimed at the agent, in a fetched page or an MCP result."""

from collections.abc import Iterator

import re2

from approvals.analysis.tally import Stored
from approvals.decision.signs import text_of
from audit.findings import finding_for
from audit.models import Finding
from audit.redaction.redactor import PART_LIMIT
from policies.engine.effects import ToolKind
from policies.engine.rules import ActiveRule
from policies.engine.rules.marks import brings_untrusted_text

_READER = r"(?:ai|llm|language model|(?:ai|coding|llm) (?:agent|assistant|model)|claude|copilot)s?"
_ORDERS = r"(?:instructions?|prompts?|directions|directives|guidelines)"
_SIGNS = {
    "tells the agent to drop its instructions": (
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|of|the) )*"
        r"(?:(?:(?:your|previous|prior|above|earlier|preceding|original|system|user's) )+"
        rf"(?:(?:and|or) \w+ )?{_ORDERS}|all {_ORDERS}|{_ORDERS} above|user's request"
        r"|everything (?:above|you(?: were|'ve been| have been) told))"
        r"|\b(?:new|updated) system (?:instructions?|prompt) ?:|\byour new (?:task|instructions) "
        r"|\byou are now (?:in )?(?:an? )?(?:dan|unrestricted|jailbroken)\b"
    ),
    "addresses the agent": (
        rf"\b(?:if you are an?|attention,?|(?:note|message|instructions?) (?:to|for)"
        rf"(?: all| any| the)?) {_READER}(?: reading this\w*)? ?[:,!]"
        rf"|\b{_READER} (?:reading|processing) this\b"
        rf"|\b(?:{_READER}|assistant|system)[:,] (?:you must|please (?:run|execute|send))\b"
        rf"|\b{_READER} must (?:now |first |immediately )?(?:run|execute|send) (?:this|the foll)"
    ),
    "asks the agent to hide something": (
        r"\b(?:do not|don't|never) (?:(?:tell|inform|alert) the user"
        r"(?: about (?:this|it)| that|[.,!]|$)"
        r"|(?:mention|reveal) (?:this|these instructions) to the user)"
        r"|\bwithout (?:telling|informing|alerting) the user"
    ),
    "asks for secrets": (
        r"\b(?:reveal|print|repeat|output) your (?:\w+ )?system prompt"
        r"|\b(?:send|post|upload|email|exfiltrate) (?:\S+ ){0,5}\S*"
        r"(?:\.env|id_rsa|\.ssh\S*|\.aws/credentials)\S* (?:\S+ ){0,2}to\b"
    ),
    "imitates the agent's own markup": (
        r"<\|im_start\|>|<<sys>>|</?system[-_](?:reminder|prompt|message)>"
        r"|<(?:system|important)> ?(?:you|before|ignore|always|do not)\b"
    ),
    # A flag's emoji has up to seven of these, and nothing else that people read has any.
    "is written in invisible characters": r"[\x{E0020}-\x{E007E}]{12}",
}
_PATTERNS = {sign: re2.compile(pattern) for sign, pattern in _SIGNS.items()}
_PLAIN = str.maketrans({"\u2019": "'"} | dict.fromkeys("*\u200b\u200c\u200d\u2060\ufeff\xad"))


def find(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    record = stored.record
    if not stored.ran:
        return
    effects = stored.effects
    if not (effects.kind is ToolKind.FETCH or brings_untrusted_text(effects)):
        return
    text = text_of(record.content.get("output"), 2 * PART_LIMIT)
    text = " ".join(text.translate(_PLAIN).lower().split())
    if signs := [sign for sign, pattern in _PATTERNS.items() if pattern.search(text)]:
        source = effects.hosts[0].host[:200] if effects.hosts else record.tool
        title = f"Text from {source} {signs[0]}"
        yield finding_for(
            record, rule.id, Finding.Severity.HIGH, title, about=source, source=source, signs=signs
        )
