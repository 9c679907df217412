"""Plain requests are counted by the database. That must give what reading each one would."""

import random

from django.db.models import Q

from approvals.analysis import sorting, tasks
from approvals.analysis.models import SessionLog
from approvals.analysis.tally import Tally
from audit.integrity import chain
from audit.models import Cursor, Finding
from tests.support.records import entry_of

KINDS = [
    *[{"answer": "pass"}] * 12,
    {"verdict": "deny", "answer": "deny", "rule": "git.skip-hooks"},
    *({"event": name} for name in ("PostToolUse", "UserPromptSubmit", "Stop", "SessionEnd")),
]


def outcome():
    names = ("session", "workspace", "started_at", "last_at", "totals", "closed_at", "seq")
    logs = [
        (*(getattr(log, name) for name in names), Tally.unpack(bytes(log.tally)))
        for log in SessionLog.objects.order_by("session")
    ]
    return logs, sorted(Finding.objects.values_list("rule", "session", "record_id"))


def test_counting_gives_what_reading_each_record_gives(owner, monkeypatch):
    org_id, choose = owner.organization_id, random.Random(0).choice
    entries = [
        entry_of(
            owner,
            session=choose(["", *"abcdefgh"]),
            workspace=choose(["", "/one", "/two"]),
            tool="Bash",
            call_id=str(choose(range(4))),
            **choose(KINDS),
        )
        for _ in range(240)
    ]
    chain.append(org_id, entries)
    monkeypatch.setattr("audit.findings.BATCH", 40)
    tasks.analyze(str(org_id))
    counted = outcome()
    assert len(counted[0]) == 8
    assert counted[1]

    Cursor.objects.all().delete()
    tasks.analyze(str(org_id))
    assert outcome()[0] == counted[0]

    for model in (Cursor, SessionLog, Finding):
        model.objects.all().delete()
    monkeypatch.setattr(sorting, "_PLAIN", Q(seq=0))
    tasks.analyze(str(org_id))
    assert outcome() == counted
