from datetime import timedelta

from django.utils import timezone

from audit.ingest.entries import now_us
from audit.integrity import retention
from audit.models import Record
from policies.tenants.trail import settings_of
from tests.support.forms import form_with
from tests.support.records import store


def test_retention_asks_before_it_removes_anything_at_once(owner, client, monkeypatch):
    client.force_login(owner.user)
    later = timezone.now() + timedelta(days=50)
    monkeypatch.setattr(retention, "_midnight", lambda now: later)

    def save(answer=None, **changes):
        form = form_with(answer or client.get("/orgs/acme/trail"), "legal_hold")
        return form.send(client, **changes)

    assert save(record_days="90").status_code == 302
    store(owner, at=now_us() + 30 * 86_400 * 10**6)
    older = Record.objects.filter(at__lt=later - timedelta(days=40)).count()
    asked = save(record_days="40", payload_days="10")
    assert f"Remove {older} record{'s' * (older > 1)} and 1 payload for good" in asked.text
    tick = {f"remove-{older}-1": "on"}
    assert save(asked).status_code == save(asked, record_days="10", **tick).status_code == 400
    assert settings_of(owner.organization).record_days == 90
    assert save(asked, **tick).status_code == 302
    assert settings_of(owner.organization).record_days == 40

    assert save(record_days="10", legal_hold="on").status_code == 302
    assert "for good</label>" in save(legal_hold=None).text
