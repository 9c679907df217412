"""Whether there are people who can give the approvals that a set's rules ask for."""

from collections.abc import Iterable, Iterator, Sequence

from django.db.models import Q

from policies.engine.rules import PolicySet, Rule
from policies.engine.rules.flaws import Flaw
from policies.tenants.access import groups_named, is_approver
from policies.tenants.models import Member, Organization, Role, Team


def approver_flaws(
    policy_set: PolicySet, organization: Organization, teams: Iterable[Team]
) -> Iterator[Flaw]:
    """`teams` are those that follow the set. If none does yet, any one team will do."""
    rules = [one for one in policy_set.rules if _named(one) or one.approvals > 1]
    if not rules:
        return
    groups = groups_named([name for rule in rules for name in _named(rule)])
    members = organization.members.filter(
        ~Q(role=Role.DEVELOPER) | Q(team_roles__isnull=False) | Q(groups__key__in=groups),
        user__is_active=True,
    )
    members = members.distinct().select_related("user")
    reviewers = list(members.prefetch_related("team_roles", "groups"))
    bound = list(teams)
    places = bound or list(organization.teams.all())
    known: dict[object, list[str]] = {}
    for rule in rules:
        terms = rule.approvers, rule.escalate_to, rule.approvals, rule.self_approval
        if terms not in known:
            known[terms] = list(_lacks(rule, reviewers, places, bool(bound)))
        yield from (Flaw(rule.line, f"`{rule.id}`: {text}") for text in known[terms])


def _named(rule: Rule) -> list[str]:
    return list(dict.fromkeys([*rule.approvers, *rule.escalate_to]))


def _lacks(
    rule: Rule, reviewers: Sequence[Member], teams: Sequence[Team], bound: bool
) -> Iterator[str]:
    able = {
        team.slug: {one.email for one in reviewers if is_approver(one, rule.approvers, team)}
        for team in teams
    }
    for name in _named(rule):
        if name.startswith("role:") or any(
            is_approver(one, [name], team) for one in reviewers for team in teams
        ):
            continue
        if name.startswith("group:"):
            yield f"{name} cannot approve, having no member who is active and not an auditor."
        else:
            where = "a team that follows this set" if bound else "any team"
            yield f"{name} cannot approve, not being a member with the reviewer role in {where}."
    short = [
        slug for slug, people in able.items() if len(people) < rule.approvals - rule.self_approval
    ]
    if short and (bound or len(short) == len(teams)):
        who = "nobody" if not any(able[slug] for slug in short) else "too few people"
        fate = "cannot pass before they escalate" if rule.escalate_to else "can never pass"
        yield f"{who} can approve for {', '.join(short[:10])}, so its calls there {fate}."
