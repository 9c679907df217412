"""`analysis.secret`: a credential passed through a tool, or was in a denied call or a prompt."""

from collections.abc import Iterator

from approvals.analysis.tally import Stored
from audit.findings import finding_for
from audit.models import Finding
from audit.redaction.shapes import SHAPES
from policies.engine.rules import ActiveRule

_PROMPT_RULES = ("secrets.prompt", "secrets.prompt-block")


def find(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    record = stored.record
    for note in record.secrets:
        if note["part"] not in ("input", "output"):
            continue
        # A provider's shape is nearly always a real credential; a password-like name may not be.
        severity = Finding.Severity.HIGH if note["kind"] in SHAPES else Finding.Severity.MEDIUM
        title = f"A credential ({note['kind']}) was in the {note['part']} of {record.tool}"
        yield finding_for(record, rule.id, severity, title, about=note["fingerprint"], **note)


def find_in_prompt(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    """People write `password: …` of things that are none, so it goes by the prompt rules' hits."""
    record = stored.record
    hits = record.content.get("trace", {}).get("hits", ())
    if not any(isinstance(hit, dict) and hit.get("rule") in _PROMPT_RULES for hit in hits):
        return
    blocked = record.answer == "deny"
    where = "a prompt that was blocked" if blocked else "a prompt"
    notes = [note for note in record.secrets if note["part"] == "details"]
    # An encoded one is found by the rule, and not by redaction.
    for note in notes or [{"kind": "encoded", "fingerprint": "", "part": "details"}]:
        sure = note["kind"] in SHAPES and not blocked
        severity = Finding.Severity.HIGH if sure else Finding.Severity.MEDIUM
        title = f"A credential ({note['kind']}) was in {where}"
        yield finding_for(record, rule.id, severity, title, about=note["fingerprint"], **note)
