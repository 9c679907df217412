import io
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from approvals.analysis.models import Edition, WorkerResultRow
from audit.models import Checkpoint, Record
from deploy.demo.script import PEOPLE
from policies.onboarding.demo import MADE_UP
from policies.onboarding.models import Onboarding
from policies.tenants.enrolment import enrol
from policies.tenants.membership import remove_member
from policies.tenants.models import Member, Organization, Role, User
from policies.tenants.trail import set_trail
from tests.support.forms import forms_in
from tests.support.records import store


def demo(*arguments):
    call_command("demo", "--days", "6", *arguments, stdout=(printed := io.StringIO()))
    return re.search(r"/sign-in/\S+", printed.getvalue())[0]


@pytest.fixture
def set_clock(monkeypatch):
    """Moves Django's clock and the gate's to a moment, from which they run on."""
    real_ns = time.time_ns

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    def move(moment):
        offset = int(moment.timestamp() * 1e9) - real_ns()
        monkeypatch.setattr(time, "time_ns", lambda: real_ns() + offset)
        monkeypatch.setattr(time, "time", lambda: time.time_ns() / 1e9)
        monkeypatch.setattr("django.utils.timezone.datetime", Shifted)

    return move


def overview(api_as):
    api = api_as(Member.objects.get(user__email="demo-owner@example.com"))
    return api.get("/api/v1/orgs/demo/overview").json()


def assert_lively(figures):
    assert sum(bool(one["verdicts"]) for one in figures["over_time"]) >= 4
    assert min(figures["counts"].values()) > 0
    assert figures["waiting"] == {"approvals": 1, "exceptions": 1, "reports": 1}
    assert sum(figures["open_findings"].values()) >= 2
    assert silent(figures) == ["demo-contractor@example.com"]


def silent(figures):
    return [one["person"] for one in figures["silent"]["people"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "moment",
    [
        pytest.param("2028-02-28T00:00", id="as Monday begins"),
        pytest.param("2028-02-29T04:00", id="on Tuesday before work"),
        pytest.param("2028-12-31T23:30", id="on Sunday as the year ends"),
    ],
)
def test_the_demo_is_right_at_any_hour(transactional_db, api_as, set_clock, moment):
    set_clock(datetime.fromisoformat(moment).replace(tzinfo=UTC))
    demo()
    assert_lively(overview(api_as))


@pytest.mark.slow
def test_the_demo_fills_a_labelled_organization_of_its_own(
    transactional_db, owner, client, api_as, set_clock
):
    set_clock(noon := datetime(2028, 3, 2, 12, tzinfo=UTC))
    ours = Record.objects.filter(org_id=owner.organization_id).count()
    assert "are made up" in client.get(demo(), follow=True).text
    assert Record.objects.filter(org_id=owner.organization_id).count() == ours
    call_command("audit", "verify", "--org", "demo", stdout=io.StringIO())

    assert_lively(figures := overview(api_as))

    demo()
    again = overview(api_as)
    assert again["over_time"][:-1] == figures["over_time"][:-1]
    assert again["counts"]["decisions"] > figures["counts"]["decisions"]
    set_clock(noon + timedelta(days=7))
    demo()
    assert silent(overview(api_as)) == ["demo-contractor@example.com"]
    client.force_login(owner.user)
    assert "are made up" not in client.get("/orgs/acme").text


def test_it_keeps_out_of_real_organizations(owner):
    with pytest.raises(CommandError, match="acme is a real organization"):
        demo("--org", "ACME")
    enrol("acme", "web", "demo-owner@example.com")
    with pytest.raises(CommandError, match="is in a real organization"):
        demo()
    assert not Member.objects.filter(organization__slug="demo").exists()


def remove(*arguments):
    call_command("demo", "--remove", *arguments, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def rows():
    """A signed marker stays, and the worker's results expire by themselves."""
    models = set(apps.get_models()) - {Checkpoint, WorkerResultRow, Edition}
    return {model: model._default_manager.count() for model in models}


def empty_demo(slug="demo"):
    owner = enrol(slug, "web", "demo-owner@example.com")
    Onboarding.objects.create(organization=owner.organization, demo=True)
    return owner


def test_removing_the_demo_leaves_what_was_there_before(transactional_db, owner, settings):
    assert {person.email for person in PEOPLE} == MADE_UP
    enrol("acme", "web", "demo-fan@example.com", Role.DEVELOPER)
    before = rows()
    demo("--days", "1")
    org_id = Organization.objects.get(slug="demo").id
    assert "is removed" in remove()
    assert rows() == before
    assert list(Path(settings.HOOKGATE_DATA_DIR).glob(f"checkpoints/{org_id}*")) == []
    assert "nothing was removed" in remove()
    call_command("audit", "verify", "--org", "acme", stdout=io.StringIO())


def test_nothing_real_is_removed(owner, client):
    made_up = empty_demo()
    with pytest.raises(CommandError, match="acme is a real organization"):
        remove("--org", "ACME")
    client.force_login(owner.user)
    assert "Remove the demo" not in client.get("/orgs/acme").text
    assert client.post("/orgs/acme/demo/remove").status_code == 400
    assert client.post("/orgs/demo/demo/remove").status_code == 404

    set_trail(made_up.organization, {"legal_hold": True}, actor=None)
    with pytest.raises(CommandError, match="legal hold"):
        remove()
    guest = enrol("demo", "web", "demo-fan@example.com", Role.DEVELOPER)
    with pytest.raises(CommandError, match="real people are in it: demo-fan@"):
        remove()
    store(guest)
    remove_member(guest, actor=made_up)
    with pytest.raises(CommandError, match="real people's calls"):
        remove()
    assert Organization.objects.count() == 2


def test_its_owner_removes_it_from_a_page_and_accounts_in_use_stay(db, client):
    made_up, other = empty_demo(), empty_demo("second")
    client.force_login(enrol("demo", "web", "demo-sre@example.com", Role.ADMIN, org_wide=True).user)
    assert "Remove the demo" not in client.get("/orgs/demo").text
    assert client.post("/orgs/demo/demo/remove").status_code == 403
    client.force_login(made_up.user)
    (form,) = (one for one in forms_in(client.get("/orgs/demo")) if "remove" in one.action)
    assert "The demo is removed" in client.post(form.action, form.fields, follow=True).text
    assert list(Member.objects.all()) == [other]
    assert list(User.objects.all()) == [other.user]
