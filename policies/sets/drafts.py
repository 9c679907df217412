"""Work on a set's draft: checking it, changing it, and the policy that it would give a team."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from msgspec.structs import replace

from audit.changes import record_change
from policies.engine.rules import (
    PolicyError,
    PolicySet,
    Problem,
    check_policy_set,
    load_policy_set,
)
from policies.models import StoredSet
from policies.sets.compiled import LayerData, OrgPolicy
from policies.sets.effective import known_sets
from policies.sets.library import to_fill_in
from policies.sets.publishing import (
    claim,
    find_set,
    keep_draft,
    keepers_for,
    name_in,
    require_an_admin,
    spelt_as,
    text_diff,
)
from policies.sets.rule_edits import place_of, rules_in, with_rule
from policies.sets.vetting import vet
from policies.sets.yaml_edits import keyword, tidy, written
from policies.tenants import quotas
from policies.tenants.models import Member, Organization
from policies.tenants.trail import secret_patterns_of


@dataclass(frozen=True)
class Checked:
    #: None if the text does not load. It then cannot be saved either.
    policy_set: PolicySet | None
    problems: tuple[Problem, ...] = ()
    #: The lines that a set from the library still asks the admin to fill in, and with what.
    to_fill_in: Sequence[tuple[int, str]] = ()
    #: What cannot work as things stand, but does not keep the text from being published.
    warnings: tuple[Problem, ...] = ()

    @property
    def rules(self) -> int:
        return len(self.policy_set.rules) if self.policy_set else 0

    @property
    def tests(self) -> int:
        found = self.policy_set
        return sum(map(len, (found.tests, *(one.tests for one in found.rules)))) if found else 0


def check(source: str, baseline: bool | None = None, *, actor: Member) -> Checked:
    """Run every check that publishing the text would, without changing anything."""
    require_an_admin(actor)
    policy_set = None
    problems: tuple[Problem, ...] = ()
    try:
        # This avoids the cache of `parsed`, where each keystroke would evict a set in use.
        policy_set = load_policy_set(source)
        known = known_sets(actor.organization)
        others = [
            one for one in known if one.builtin or one.name.casefold() != policy_set.name.casefold()
        ]
        patterns = secret_patterns_of(actor.organization)
        check_policy_set(policy_set, others, actor.organization.accepted_rules, patterns)
    except PolicyError as error:
        problems = error.problems
    if policy_set is None:
        return Checked(None, problems, to_fill_in(source))
    vetted = vet(policy_set, actor.organization, baseline)
    problems = tuple(sorted({*problems, *vetted.problems}))
    return Checked(policy_set, problems, to_fill_in(source), vetted.warnings)


@transaction.atomic
def create_set(organization: Organization, source: str, *, actor: Member | None) -> StoredSet:
    require_an_admin(actor)
    source = tidy(source)
    name = name_in(source)
    organization.announce_change()
    if find_set(organization.policy_sets.all(), name):
        raise ValidationError(f"There is a set named {name} already.")
    quotas.SETS.check(organization, organization.policy_sets.all())
    stored = StoredSet(organization=organization, name=name, keepers=keepers_for(actor))
    _change(stored, source, actor)
    return stored


@transaction.atomic
def set_named(name: str, *, actor: Member) -> StoredSet:
    """The set with this name, which is created if it is missing."""
    organization = actor.organization
    organization.announce_change()
    stored = find_set(organization.policy_sets.all(), name)
    return stored or create_set(organization, written({"name": name}), actor=actor)


@transaction.atomic
def edit_draft(stored: StoredSet, source: str, *, revision: int, actor: Member | None) -> None:
    """Save a draft that was edited from `revision`. Its tests need not pass yet."""
    claim(stored, revision, actor)
    _change(stored, source, actor)


@transaction.atomic
def put_rule(
    stored: StoredSet,
    rule_id: str,
    rule: dict[str, Any] | None,
    *,
    revision: int,
    actor: Member | None,
) -> None:
    """Add a rule, replace it or, with None, remove it."""
    claim(stored, revision, actor)
    rules = rules_in(stored.draft)
    place = place_of(rules, rule_id)
    if rule is None and place == len(rules):
        raise ValidationError(f"The draft has no rule {rule_id}.")
    if rule is not None:
        gone = {keyword(key): None for old in rules[place : place + 1] for key in old}
        rule = gone | {"id": rule_id} | {keyword(key): value for key, value in rule.items()}
    edit_draft(stored, with_rule(stored.draft, place, rule), revision=revision, actor=actor)


@transaction.atomic
def discard_draft(stored: StoredSet, *, revision: int, actor: Member | None) -> None:
    """Go back to the published text. A set that was never published is deleted."""
    claim(stored, revision, actor)
    if not stored.unpublished:
        return
    kept = stored.current.source if stored.current else ""
    _record(stored, "policy.discarded", kept, actor)
    if stored.current:
        stored.applied = ""
        keep_draft(stored, kept, actor)
    else:
        StoredSet.objects.filter(pk=stored.pk).delete()


def _change(stored: StoredSet, source: str, actor: Member | None) -> None:
    source = spelt_as(stored, tidy(source))
    if name_in(source) != stored.name:
        raise ValidationError(
            f"Keep `name: {stored}`: decisions cite a set by its name. For another, make a new set."
        )
    if source != tidy(stored.draft):
        _record(stored, "policy.drafted", source, actor)
        keep_draft(stored, source, actor)


def _record(stored: StoredSet, event: str, source: str, actor: Member | None) -> None:
    changed = text_diff(stored.draft, source, "before", "after")
    record_change(stored.organization_id, actor, event, stored.name, after={"diff": changed})


def with_draft(published: OrgPolicy, name: str, source: str, baseline: bool) -> OrgPolicy:
    """The policy as if the text were published, and assigned to every team that lacks it."""
    number, _ = published.sets.get(name, (0, ""))
    added = LayerData(name, baseline=baseline)
    teams = {
        team_id: team
        if follows(published, team_id, name)
        else replace(team, layers=(*team.layers, added))
        for team_id, team in published.teams.items()
    }
    return replace(published, sets=published.sets | {name: (number + 1, source)}, teams=teams)


def follows(published: OrgPolicy, team_id: UUID, name: str) -> bool:
    return any(layer.set_name == name for layer in published.teams[team_id].layers)


def ids_elsewhere(stored: StoredSet, wanted: str) -> set[str]:
    """That id and its numbered forms, as the organization's other sets have them.

    A team's switch and an exception go by a rule's id alone, so a made-up one must be new.
    """
    has_it = Q(draft__icontains=wanted) | Q(current__source__icontains=wanted)
    others = stored.organization.policy_sets.filter(has_it).exclude(id=stored.id)
    texts = " ".join(filter(None, chain(*others.values_list("draft", "current__source"))))
    return set(re.findall(rf"\bid\W+({re.escape(wanted)}(?:-\d+)?)(?![\w.:-])", texts.lower()))
