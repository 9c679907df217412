"""Built-in rules that came with an upgrade. They run in dry run until an admin accepts them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from audit import postgres
from audit.changes import record_change
from audit.ingest.entries import first_id_at
from audit.models import Record
from audit.search import SECONDS
from policies.engine.rules import Rule
from policies.packs import builtin_sets
from policies.sets.locking import baselines_of, locks_in
from policies.teams.switches import set_switches
from policies.tenants.access import decisions_for, require
from policies.tenants.models import Member, Organization, Role
from policies.tenants.settings import newest_rules

DAYS, EXAMPLES = 30, 3


@dataclass
class NewRule:
    rule: Rule
    #: A baseline's lock names it, so that once it is accepted no team can switch it off.
    locked: bool
    #: How many calls it would have decided, and of how many people. None if counting took too long.
    calls: int | None = None
    people: int | None = None
    examples: list[Record] = field(default_factory=list)


@dataclass(frozen=True)
class Upgrade:
    accepted: int
    newest: int
    #: The start of the period that the counts cover.
    since: datetime
    rules: list[NewRule]

    @property
    def counted(self) -> bool:
        return all(one.calls is not None for one in self.rules)


def _rules_between(accepted: int, version: int) -> list[Rule]:
    rules = (rule for pack in builtin_sets() for rule in pack.rules)
    return [rule for rule in rules if accepted < rule.since <= version]


def awaiting(organization: Organization) -> list[Rule]:
    return _rules_between(organization.accepted_rules, newest_rules())


def _locked(organization: Organization, rules: list[Rule]) -> set[str]:
    locked = locks_in(baselines_of(organization)).rules
    return {rule.id for rule in rules if rule in locked}


def upgrade_for(member: Member) -> Upgrade:
    """The rules that await acceptance, the busiest first."""
    require(member, Role.ADMIN)
    organization, since = member.organization, timezone.now() - timedelta(days=DAYS)
    since = since.replace(second=0, microsecond=0)
    rules = awaiting(organization)
    locked = _locked(organization, rules)
    found = [NewRule(rule, rule.id in locked) for rule in rules]
    with suppress(postgres.TooSlow), postgres.time_limit(SECONDS):
        _count(found, member, since)
    found.sort(key=lambda one: (-(one.calls or 0), one.rule.id))
    return Upgrade(organization.accepted_rules, newest_rules(), since, found)


def _count(rules: list[NewRule], member: Member, since: datetime) -> None:
    """A record names one rule, so a call that several would have stopped counts for that one."""
    # `exclude` repeats the condition of the index of rules, or SQLite would not use it.
    recent = decisions_for(member).exclude(rule="")
    recent = recent.filter(enforced=False, id__gte=first_id_at(since))
    for one in rules:
        calls = recent.filter(rule=one.rule.id)
        counts = calls.aggregate(calls=Count("id"), people=Count("person_id", distinct=True))
        one.calls, one.people = counts["calls"], counts["people"]
        one.examples = list(calls.order_by("-id")[:EXAMPLES]) if one.calls else []


@transaction.atomic
def accept_rules(
    organization: Organization,
    version: int,
    off: Collection[str] = (),
    dry_run: Collection[str] = (),
    *,
    actor: Member | None,
) -> bool:
    """Accept the rules up to the version that the admin was shown. False if that was done before.

    The rules in `off` and `dry_run` are switched so in every team, which can switch them on later.
    """
    require(actor, Role.ADMIN)
    if not 1 <= version <= newest_rules():
        raise ValidationError({"version": f"The newest version of the rules is {newest_rules()}."})
    organization.announce_change()
    organization.refresh_from_db()
    before = organization.accepted_rules
    if version <= before:
        return False
    rules = _rules_between(before, version)
    off, dry_run = sorted(set(off)), sorted(set(dry_run) - set(off))
    if unknown := sorted({*off, *dry_run} - {rule.id for rule in rules}):
        raise ValidationError(f"{unknown[0]!a} is not one of the new rules.")
    if locked := sorted({*off, *dry_run} & _locked(organization, rules)):
        raise ValidationError(
            f"{locked[0]} is locked, so it would be enforced all the same. Narrow the baseline's"
            " `lock` first. Nothing was accepted."
        )
    for team in organization.teams.all() if off or dry_run else ():
        switches = {
            "disabled_rules": [*team.disabled_rules, *off],
            "trial_rules": [*team.trial_rules, *dry_run],
        }
        set_switches(team, switches, actor=actor)
    organization.accepted_rules = version
    organization.save(update_fields=["accepted_rules"])
    record_change(
        organization.id,
        actor,
        "rules.accepted",
        f"built-in rules, version {version}",
        before={"version": before},
        after={"version": version, "off": off, "dry_run": dry_run},
    )
    return True
