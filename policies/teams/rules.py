"""Each rule as it stands for one team, and its switch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.http import Http404

from policies.engine.rules import ActiveRule, Profile, Rule, RuleState
from policies.sets.effective import known_sets, policy_of
from policies.teams.locks import since_needed, why_locked
from policies.teams.needs import unmet_needs
from policies.teams.switches import set_switches
from policies.tenants.access import require
from policies.tenants.models import Member, Role, Team


class Switch(models.TextChoices):
    ON = "on"
    DRY_RUN = "dry-run", "Dry run"
    OFF = "off"


@dataclass(frozen=True)
class TeamRule:
    active: ActiveRule
    switch: Switch
    #: Why the rule is in this state, where the switch alone does not explain it.
    because: str
    #: It is switched on, but lacks something without which it does nothing.
    idle: bool = False

    @property
    def state(self) -> RuleState:
        return RuleState.DISABLED if self.idle else self.active.state

    @property
    def in_force(self) -> bool:
        return self.state is RuleState.ENFORCING

    @property
    def set_name(self) -> str:
        """The name of the set that holds the rule; empty for a built-in rule."""
        return self.active.source.rpartition("@")[0]


def rules_of(team: Team) -> list[TeamRule]:
    """Every rule as it stands for the team, with the organization's own rules first."""
    policy = policy_of(team)
    rules = [_described(team, active) for active in policy.rules]
    unmet = unmet_needs(policy, team.metadata_only)
    rules = [
        replace(one, idle=True, because=why) if (why := unmet.get(one.active.rule)) else one
        for one in rules
    ]
    return sorted(rules, key=lambda one: (not one.set_name, one.active.id))


def _described(team: Team, active: ActiveRule) -> TeamRule:
    rule = active.rule
    if active.on and rule.since > team.organization.accepted_rules:
        switch = Switch.DRY_RUN if _entry_for(rule, team.trial_rules) else Switch.ON
        why = "New in this version: in dry run until an admin of the organization accepts it."
        return TeamRule(active, switch, why)
    if active.locked:
        return TeamRule(active, Switch.ON, f"Locked by the organization{since_needed(active)}.")
    if active.state is RuleState.OFF_BY_PROFILE:
        return TeamRule(active, Switch.OFF, f"Not in the {team.profile} profile.")
    if active.state is RuleState.DISABLED:
        if entry := _entry_for(rule, team.disabled_rules):
            return TeamRule(active, Switch.OFF, f"Switched off{_through(rule, entry)}.")
        places = "repositories" if active.repo_glob else "workspaces"
        return TeamRule(active, Switch.OFF, f"A set for some {places} cannot allow.")
    if entry := _entry_for(rule, team.trial_rules):
        return TeamRule(active, Switch.DRY_RUN, f"Put in dry run{_through(rule, entry)}.")
    if active.state is RuleState.DRY_RUN:
        whole = "team" if team.dry_run else "set"
        return TeamRule(active, Switch.ON, f"The whole {whole} is in dry run.")
    added = Profile(team.profile) not in rule.profiles
    return TeamRule(active, Switch.ON, f"Added to the {team.profile} profile." if added else "")


def _entry_for(rule: Rule, entries: Sequence[str]) -> str:
    return next(filter(rule.is_named_by, entries), "")


def _through(rule: Rule, entry: str) -> str:
    return "" if entry == rule.id else f" by {entry}"


@transaction.atomic
def switch_rule(team: Team, rule_id: str, switch: Switch, *, actor: Member | None) -> list[str]:
    """Switch the rules with this id, and no other. Gives the globs that had to be spelt out."""
    require(actor, Role.ADMIN, team)
    team.organization.announce_change()
    team.refresh_from_db()
    rule_id = rule_id.lower()
    policy = policy_of(team)
    named = [one for one in policy.rules if one.id == rule_id]
    if not named:
        raise Http404
    rules = [one.rule for one in named if not one.locked]
    if not rules:
        raise PermissionDenied(why_locked(named[0]))
    left_out = any(Profile(team.profile) not in rule.profiles for rule in rules)
    wanted = {
        "disabled_rules": switch == Switch.OFF,
        "trial_rules": switch == Switch.DRY_RUN,
    }
    if left_out and switch != Switch.OFF:
        wanted["enabled_rules"] = True
    known = [rule for one in known_sets(team.organization) for rule in one.rules]
    known = [rule for rule in known if rule not in policy.locks.rules]
    changes, globs = {}, []
    for name, listed in wanted.items():
        entries: list[str] = getattr(team, name)
        naming = [one for one in entries if any(rule.is_named_by(one) for rule in rules)]
        if listed:
            changes[name] = entries if naming else [*entries, rule_id]
            continue
        others = [rule.id for rule in known if rule.id != rule_id and _entry_for(rule, naming)]
        changes[name] = [one for one in entries if one not in naming] + others
        globs += [one for one in naming if "*" in one or "?" in one]
    set_switches(team, changes, actor=actor)
    return globs
