"""Makes the demo's organization and fills it, by the functions that real use goes through."""

import random
from datetime import timedelta
from importlib.resources import files

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from approvals.analysis import pipeline
from approvals.analysis.tasks import READER
from approvals.holds import exceptions, reports, reviews
from approvals.holds.models import Approval
from audit.findings import analyze_batch
from audit.models import Record
from audit.rollups.folding import catch_up
from deploy.demo.agents import Agents, agents_with, workspace_of
from deploy.demo.script import INJECTION, LEAK, PEOPLE, SWITCHES, Person, session, shell
from policies.onboarding.models import Onboarding
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Member, Organization, Token
from policies.tenants.tokens import issue_token, revoke_token

TOKEN_NAME = "Demo agent"
_NAMED = {person.name: person for person in PEOPLE}


def fill(slug: str, days: int) -> Member:
    """Fill the organization and return its owner. A second run adds only today's sessions."""
    with transaction.atomic():
        members = _members(slug)
        tokens = {person: _token(members[person]) for person in PEOPLE if person.until is not None}
    owner = members[_NAMED["owner"]]
    org_id = owner.organization_id
    with agents_with(tokens) as agents:
        if not Record.objects.filter(org_id=org_id, event="PreToolUse").exists():
            _history(agents, days)
        _routine(agents)
        _today(agents, members)
    while analyze_batch(org_id, READER, pipeline.analyze):
        pass
    catch_up(org_id)
    return owner


def _members(slug: str) -> dict[Person, Member]:
    real = Organization.objects.exclude(onboarding__demo=True)
    if real.filter(slug=slug).exists():
        raise ValidationError(f"{slug} is a real organization. Name another with --org.")
    # The printed link would sign its holder in to that organization too.
    if real.filter(members__user__email__in=[person.email for person in PEOPLE]).exists():
        raise ValidationError("One of the demo's made-up people is in a real organization.")
    new = not Organization.objects.filter(slug=slug).exists()
    members = {person: enrol(slug, person.team, person.email, person.role) for person in PEOPLE}
    if new:
        _set_up(members[_NAMED["owner"]])
    return members


def _set_up(owner: Member) -> None:
    organization = owner.organization
    Onboarding.objects.create(organization=organization, demo=True)
    sets = {}
    for name in ("company", "production"):
        source = (files("deploy.demo") / f"{name}.yaml").read_text("utf-8")
        sets[name] = publishing.save_draft(organization, source, actor=None)
        publishing.publish(sets[name], "Made up for the demo", actor=None)
    publishing.set_baseline(sets["company"], True, actor=owner)
    publishing.assign(sets["production"], owner.team, actor=owner)
    for team in organization.teams.all():
        set_switches(team, SWITCHES[team.slug], actor=owner)


def _token(member: Member) -> str:
    for earlier in member.tokens.filter(name=TOKEN_NAME, revoked_at=None):
        revoke_token(earlier, actor=None)
    return issue_token(member, Token.Kind.HOOK, TOKEN_NAME, actor=None)[1]


def _history(agents: Agents, days: int) -> None:
    rng, now = random.Random(1), timezone.now()
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    starts = []
    for person in PEOPLE:
        for age in range(person.until, days) if person.until is not None else ():
            day = today - timedelta(days=age)
            count = rng.choice((0, 0, 1) if day.weekday() > 4 else (0, 1, 1, 2))
            for _ in range(max(count, age == person.until)):
                starts.append((day + timedelta(hours=rng.uniform(6, 20)), person))
    for start, person in sorted(starts):
        if start < now - timedelta(minutes=10):
            agents.work(person, *session(rng, workspace_of(person)), at=start)


def _routine(agents: Agents) -> None:
    """Everyone who still works does so now. Before working hours, after a weekend or on a later
    run, the history alone would leave some of them looking as if they had gone silent.
    """
    for person in PEOPLE:
        if person.until == 0:
            agents.work(person, "What has changed here?", [shell("git log --oneline -10")])


def _today(agents: Agents, members: dict[Person, Member]) -> None:
    """Sessions that leave something for a person to look at."""
    sre, frontend, backend = _NAMED["sre"], _NAMED["frontend"], _NAMED["backend"]
    owner = members[_NAMED["owner"]]
    plan = shell("terraform plan", "Plan: 1 to add, 0 to change, 0 to destroy.")
    cache = shell("terraform apply -target=module.cache")
    agents.work(sre, "Give the cache more memory", [plan, cache])
    waiting = owner.organization.approvals.filter(state=Approval.State.PENDING)
    for approval in waiting.filter(summary=cache.input["command"]):
        reviews.approve(approval, "The plan looks right.", actor=owner, in_browser=True)
    calls = [cache, plan, shell("terraform apply -target=module.database")]
    agents.work(sre, "Go on, then resize the database", calls)

    agents.work(backend, "Set up the new client library", [INJECTION, LEAK, shell("make test")])
    agents.work(_NAMED["analyst"], "Clear the old rows", [shell("psql -c 'DROP TABLE events'")])
    calls = [shell("npm test"), shell("git reset --hard"), shell("git commit --no-verify -m Docs")]
    _, reset, commit = agents.work(frontend, "Start the redesign again, and commit", calls)
    agents.ship()
    stopped, actor = Record.objects.exclude(rule=""), members[frontend]
    for record in stopped.filter(id=reset):
        reports.report_wrong_block(record, "I asked it to throw the changes away.", actor=actor)
    for record in stopped.filter(id=commit):
        reason = "The lint hook is broken on this branch."
        exceptions.ask_for_exception(record.rule, reason, record=record, exact=True, actor=actor)
