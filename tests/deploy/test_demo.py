import io
import re

import pytest
from django.core.management import CommandError, call_command

from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Member


def demo(*arguments):
    call_command("demo", "--days", "6", *arguments, stdout=(printed := io.StringIO()))
    return re.search(r"/sign-in/\S+", printed.getvalue())[0]


def test_the_demo_fills_a_labelled_organization_of_its_own(transactional_db, owner, client, api_as):
    ours = Record.objects.filter(org_id=owner.organization_id).count()
    assert "are made up" in client.get(demo(), follow=True).text
    assert Record.objects.filter(org_id=owner.organization_id).count() == ours
    call_command("audit", "verify", "--org", "demo", stdout=io.StringIO())

    api = api_as(Member.objects.get(user__email="demo-owner@example.com"))
    figures = api.get("/api/v1/orgs/demo/overview").json()
    assert sum(bool(one["verdicts"]) for one in figures["over_time"]) >= 4
    assert min(figures["counts"].values()) > 0
    assert figures["waiting"] == {"approvals": 1, "exceptions": 1, "reports": 1}
    assert sum(figures["open_findings"].values()) >= 2
    assert [one["person"] for one in figures["silent"]["people"]] == ["demo-contractor@example.com"]

    demo()
    again = api.get("/api/v1/orgs/demo/overview").json()
    assert again["over_time"][:-2] == figures["over_time"][:-2]
    assert again["counts"]["decisions"] > figures["counts"]["decisions"]
    client.force_login(owner.user)
    assert "are made up" not in client.get("/orgs/acme").text


def test_it_keeps_out_of_real_organizations(owner):
    with pytest.raises(CommandError, match="acme is a real organization"):
        demo("--org", "ACME")
    enrol("acme", "web", "demo-owner@example.com")
    with pytest.raises(CommandError, match="is in a real organization"):
        demo()
    assert not Member.objects.filter(organization__slug="demo").exists()
