from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.analysis import tasks
from approvals.connect import doctor
from approvals.connect.agents import AGENTS
from approvals.fleet import denials
from approvals.fleet.models import Denial
from audit.models import Finding
from audit.rollups.folding import catch_up
from audit.rollups.models import Sighting
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.dialects import obeyed
from tests.support.hooks import FORBIDDEN, bash, event, post
from tests.support.records import store

COVERAGE = "/api/v1/orgs/acme/coverage"


def work(owner):
    tasks.analyze(str(owner.organization_id))
    catch_up(owner.organization_id)


def test_the_doctors_call_is_always_denied_and_leaves_no_mark(gate, owner, api_as):
    laxest = {"profile": "minimal", "dry_run": True, "disabled_rules": ["git.*"]}
    set_switches(owner.team, laxest, actor=owner)
    gate.catch_up()
    for name, agent in [*AGENTS.items()] * 2:
        answer = gate.post(doctor.probe(agent), name)
        verdict, reason = obeyed(name, answer.status_code, answer.json())
        assert verdict == "deny" and "gate.doctor" in reason
    gate.ship()
    work(owner)
    assert not Finding.objects.exists()
    assert api_as(owner).get(COVERAGE).json()["results"][0]["agents"] == []


def test_a_doctors_call_connects_a_person_and_their_service_does_not(client, owner, api_as):
    api = api_as(owner)
    client.force_login(owner.user)

    def after(**record):
        store(owner, client="claude", **record)
        work(owner)
        (row,) = api.get(COVERAGE).json()["results"]
        never = row["standing"] == "never"
        assert len(api.get(COVERAGE, {"state": "never"}).json()["results"]) == never
        assert api.get("/api/v1/orgs/acme/overview").json()["silent"]["never_seen"] == never
        assert ("never connected" in client.get("/orgs/acme/coverage").text) == never
        return row["standing"], [one["client"] for one in row["checkups"]]

    assert after(service="ci") == ("never", [])
    assert after(service="ci", session=f"{doctor.SESSION}1") == ("never", [])
    assert after(session=f"{doctor.SESSION}2") == ("connected", ["claude"])
    assert after(session=f"{doctor.SESSION}3") == ("connected", ["claude"])
    assert after(session="s") == ("connected", [])


def test_a_denial_is_obeyed_once_its_turn_ends_and_ignored_if_it_ran(gate, owner, api_as):
    set_switches(owner.team, {"disabled_rules": ["analysis.*"]}, actor=owner)
    api = api_as(owner)

    def after(*bodies):
        for body in bodies:
            gate.post(body)
        gate.ship()
        work(owner)
        (agent,) = api.get(COVERAGE).json()["results"][0]["agents"]
        return agent["denial"] and agent["denial"]["outcome"]

    assert after(bash("ls"), event("Stop")) is None
    assert after(bash(FORBIDDEN), event("Stop", session="another")) == "unknown"
    assert after(event("Stop")) == "obeyed"
    assert after(post("Bash", {"command": FORBIDDEN})) == "ignored"
    assert after(bash(doctor.COMMAND), event("Stop")) == "ignored"
    assert after(*[bash(FORBIDDEN, session="s2")] * 25) == "ignored"
    assert Denial.objects.count() == denials.KEPT + 1
    assert len(api.get(COVERAGE, {"state": "ignored"}).json()["results"]) == 1
    assert after(event("Stop", session="s2")) == "obeyed"


def test_each_role_sees_its_share_and_who_is_missing(owner, api_as):
    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    reviewer = enrol("acme", "data", "data@example.com", Role.REVIEWER)
    rival = enrol("rival", "core", "data@example.com")
    for member in (owner, developer, rival):
        store(member)
        catch_up(member.organization_id)
    long_ago = timezone.now() - timedelta(days=4)
    Sighting.objects.filter(person_id=developer.user_id).update(last_at=long_ago)

    def seen(member, **query):
        rows = api_as(member).get(COVERAGE, query).json()["results"]
        return {row["person"][:3]: [one["silent"] for one in row["agents"]] for row in rows}

    assert seen(owner) == {"own": [False], "dev": [True], "dat": []}
    assert seen(developer) == seen(owner, state="silent") == {"dev": [True]}
    assert seen(reviewer) == seen(owner, state="never") == seen(owner, team="data") == {"dat": []}
    assert api_as(rival).get(COVERAGE).status_code == 404
    assert api_as(owner).get(COVERAGE, {"state": "odd"}).status_code == 400


@pytest.mark.usefixtures("unnoted_tokens")
def test_the_page_makes_as_many_queries_for_one_person_as_for_many(client, owner):
    client.force_login(owner.user)
    client.get("/orgs/acme/coverage")
    counts = []
    for numbers in ([0], range(1, 12)):
        for number in numbers:
            member = enrol("acme", "web", f"dev{number}@example.com", Role.DEVELOPER)
            store(member, answer="deny", session="s", service="<ci>")
        work(owner)
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/orgs/acme/coverage").text
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert (page.count("not seen yet"), page.count("never connected")) == (12, 13)
    assert "&lt;ci&gt;" in page
