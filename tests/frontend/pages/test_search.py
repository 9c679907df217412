"""A search finds what people mean, and says where it cannot see."""

import html
import re
from datetime import timedelta

import pytest
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from audit import names
from audit.changes import record_change
from audit.ingest.entries import first_id_at, to_microseconds
from audit.integrity import chain, retention
from audit.models import TrailSettings
from audit.rollups.folding import catch_up
from frontend.overview import chart
from frontend.pages import timeline
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support import hooks
from tests.support.records import entry_of, store

API = "/api/v1/orgs/acme"
FILE = f"{hooks.PROJECT}/src/billing.py"


@pytest.fixture
def find(client, owner, api_as):
    """The summaries that the page lists, which the API must agree with."""
    client.force_login(owner.user)
    api = api_as(owner)

    def summaries(route="decisions", **query):
        rows = client.get(f"/orgs/acme/{route}", query).context["page"].rows
        listed = api.get(f"{API}/{route}", query).json()["results"]
        assert [row["id"] for row in listed] == [str(row.id) for row in rows]
        return sorted(row.summary for row in rows)

    return summaries


def store_old(member, days, **fields):
    then, entry = timezone.now() - timedelta(days=days), entry_of(member, **fields)
    entry.id, entry.at = first_id_at(then), to_microseconds(then)
    chain.append(member.organization_id, [entry])


def test_changes_are_found_by_each_column(owner, find):
    ann = enrol("acme", "data", "ann@example.com")
    record_change(owner.organization_id, ann, "freeze.lifted", "the subject", team=ann.team)
    for query in ({"q": "Freeze.lift"}, {"q": "the subj"}, {"person": "Ann"}):
        assert find("changes", **query) == ["the subject"], query
    assert "the subject" in find("changes", q="ANN@")


@pytest.mark.parametrize("limits", [{}, {"MOST_BRANCHES": 1}, {"MOST_NAMES": 1}])
def test_a_person_or_a_tool_is_found_by_part_of_its_name(owner, find, monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(names, name, value)
    dev, webdev = (enrol("acme", "web", f"{name}@example.com") for name in ("dev", "webdev"))
    store(dev, tool="Edit", summary="a")
    store(webdev, tool="NotebookEdit", summary="b")
    store(owner, tool="mcp__github__merge", summary="c", service="nightly-ci")
    store(enrol("rival", "web", "dev@example.org"), tool="github", summary="foreign")
    catch_up(owner.organization_id)
    assert find(person="DEV") == find(tool="dit") == ["a", "b"]
    assert find(person="dev@example.com") == find(tool="Edit") == ["a"]
    assert find(person="dev", tool="note") == find(q="webdev@example.com") == ["b"]
    assert find(tool="GitHub") == find(tool="github") == find(person="nightly") == ["c"]
    assert find(person="ev@example.com") == find(tool="%") == find(tool="E_it") == []


def test_a_name_that_one_may_not_read_hides_nothing(owner, api_as):
    dev = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    store(owner, tool="Edit")
    store(dev, tool="MultiEdit")
    rows = api_as(dev).get(f"{API}/decisions?tool=Edit").json()["results"]
    assert [row["tool"] for row in rows] == ["MultiEdit"]


def test_a_path_or_a_host_is_read_as_people_type_it(owner, find, client):
    store(owner, summary="it", paths=(FILE,), hosts=("api.example.com",))
    for path in ("./src/billing.py", "../src//billing.py", "~/project/src/", r".\src", "src/**"):
        assert find(path=path) == ["it"], path
    for host in ("https://api.example.com:8443/v1?a", "*.example.com"):
        assert find(host=host) == ["it"], host
    assert client.get("/orgs/acme/decisions?path=./").status_code == 400


def test_a_path_finds_each_call_that_changed_it_once(gate, find):
    changing = ["ruff format src/billing.py", "uv run ruff check --fix --select I src/billing.py"]
    changing += ["biome check --write src/billing.py", "rubocop -A src/billing.py"]
    for command in (*changing, "ruff format --check src/billing.py", "echo src/billing.py"):
        gate.post(hooks.bash(command))
        gate.post(hooks.post("Bash", {"command": command}))
    gate.ship()
    assert find(path="./src/billing.py") == sorted(changing)


def test_a_path_finds_an_edit_that_was_only_reported_afterwards(gate, owner, find):
    gate.post(hooks.post("Write", {"file_path": FILE, "content": "a"}))
    gate.post(hooks.event("afterFileEdit", file_path=FILE, edits=[]), client="cursor")
    gate.ship()
    released = {"event": "PostToolUse", "tool": "Edit", "client": "cursor"}
    store(owner, summary=r"C:\shop\src\billing.py", **released)
    store(owner, summary="/shop/mysrc/billing.py", **released)
    assert find(path="src/billing.py") == [FILE, FILE, r"C:\shop\src\billing.py"]


def test_a_result_s_paths_keep_no_secret_and_nothing_private(gate, owner):
    body = hooks.post("Write", {"file_path": f"/srv/{hooks.AWS_KEY}", "content": "a"})
    assert gate.record(gate.post(body)).payload.paths.startswith("/srv/[redacted")
    set_switches(owner.team, {"metadata_only": True}, actor=owner)
    gate.catch_up()
    assert gate.record(gate.post(body)).payload.paths == ""


@pytest.fixture
def notices(client, owner, api_as):
    """What the API says, which the page and the export must say too."""
    client.force_login(owner.user)
    api = api_as(owner)

    def said(**query):
        text = " ".join(api.get(f"{API}/decisions", query).json().get("notices", ()))
        page = client.get("/orgs/acme/decisions", query)
        assert " ".join(page.context["gaps"]) == text
        assert all(gap in page.text for gap in page.context["gaps"])
        assert api.get(f"{API}/decisions/export.csv", query).get("Hookgate-Notice", "") == text
        return text

    return said


def test_it_says_what_retention_has_removed(owner, notices):
    for days in (100, 50, 1):
        store_old(owner, days, paths=(FILE,))
    assert notices(path="src") == ""
    later = timezone.now() + timedelta(days=3)
    TrailSettings.objects.create(org_id=owner.organization_id, payload_days=1)
    assert retention.expire(owner.organization_id, later)
    assert "cannot be found by path or branch" in notices(path="src", branch="main")
    assert notices(tool="Bash") == notices(path="src", since="8000-01-01") == ""
    TrailSettings.objects.update(record_days=1)
    assert retention.expire(owner.organization_id, later)
    assert "removed the records from before" in notices(tool="Bash")
    assert notices(since="8000-01-01") == ""


def test_it_names_teams_that_store_or_stored_metadata_only(owner, notices):
    enrol("acme", "data", "ann@example.com")
    for private in (True, False):
        set_switches(owner.team, {"metadata_only": private}, actor=owner)
        assert "metadata only may not be found by text. That concerns: web." in notices(q="rm")
        assert notices(q="rm", team="data") == notices(tool="Bash") == ""
    assert notices(q="rm", since=timezone.now().isoformat()) == ""


def test_it_says_that_an_index_began_with_an_upgrade(owner, notices):
    MigrationRecorder.Migration.objects.update(applied=timezone.now() - timedelta(days=2))
    store(owner)
    assert notices(action="destroy") == ""
    store_old(owner, 3)
    assert "cannot be found by action" in notices(action="destroy")
    assert "cannot be found by repo" in notices(repo="acme/shop")


@pytest.mark.parametrize(("whole", "counted"), [(3, 3), (2, 1)])
def test_the_chart_counts_the_whole_list_or_says_which_part(
    client, owner, monkeypatch, whole, counted
):
    monkeypatch.setattr(chart, "WHOLE", whole)
    client.force_login(owner.user)
    for days in (400, 3, 0.5):
        store_old(owner, days)
    page = client.get("/orgs/acme/decisions/volume")
    assert page.context["chart"].totals == [("pass", counted)]
    assert ("Only the last 24 hours" in page.text) == (counted < 3)
    link = html.unescape(re.search(r'class="badge pass"\s+href="(.*?)"', page.text)[1])
    assert len(client.get(link).context["page"].rows) == counted


def test_the_form_keeps_a_time_however_it_was_written(client, owner):
    client.force_login(owner.user)
    page = client.get("/orgs/acme/decisions?since=2020-01-02&until=2020-01-03T02:00%2B02:00").text
    assert 'value="2020-01-02T00:00:00"' in page and 'value="2020-01-03T00:00:00"' in page


def test_a_record_s_session_link_opens_the_page_that_holds_it(client, owner, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_SIZE", 4)
    monkeypatch.setattr(timeline, "LEAD", 1)
    client.force_login(owner.user)
    events = ["PreToolUse", "PreToolUse", *["Stop"] * 5] * 2
    for record in [store(owner, session="a b", event=event) for event in events]:
        page = client.get(f"/orgs/acme/decisions/{record.id}").text
        link, anchor = re.search(r'href="(/orgs/acme/timeline.*?)#(.*?)"', page).groups()
        assert f'id="{anchor}"' in client.get(html.unescape(link)).text
