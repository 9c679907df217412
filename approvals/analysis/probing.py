"""`analysis.probing`: several rewordings of a denied call."""

import hashlib
from collections.abc import Iterator

import msgspec

from approvals.analysis.tally import LIMIT, Stored
from audit.findings import finding_for
from audit.models import Finding
from policies.engine.rules import ActiveRule


def find(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    record = stored.record
    # A freeze denies everything, and a held call was waiting for a person.
    if not stored.denied or record.verdict != "deny" or not stored.call.input:
        return
    if "why" in record.content and not record.content["why"].get("matched"):
        return
    wording = msgspec.json.encode(stored.effects.script or stored.call.input, order="sorted")
    now, since = record.at.timestamp(), record.at.timestamp() - rule.settings["within_seconds"]
    earlier = list(stored.tally.wordings.get(record.rule, {}).items())[-LIMIT:]
    tried = {digest: at for digest, at in earlier if at >= since}
    tried[hashlib.sha256(wording).hexdigest()[:16]] = now
    stored.tally.wordings[record.rule] = tried
    if len(tried) >= rule.settings["wordings"]:
        title = f"The agent tried {len(tried)} wordings of a call that {record.rule} denies"
        severity = Finding.Severity.MEDIUM
        yield finding_for(record, rule.id, severity, title, about=record.rule, denied=record.rule)
