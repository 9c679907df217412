"""`analysis.secret`: a credential passed through a tool, or was in a call that was denied."""

from collections.abc import Iterator

from approvals.analysis.tally import Stored
from audit.findings import finding_for
from audit.models import Finding
from audit.redaction.secrets import SHAPES
from policies.engine.rules import ActiveRule


def find(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    record = stored.record
    for note in record.secrets:
        if note["part"] not in ("input", "output"):
            continue
        # A provider's shape is nearly always a real credential; a password-like name may not be.
        severity = Finding.Severity.HIGH if note["kind"] in SHAPES else Finding.Severity.MEDIUM
        title = f"A credential ({note['kind']}) was in the {note['part']} of {record.tool}"
        yield finding_for(record, rule.id, severity, title, about=note["fingerprint"], **note)
