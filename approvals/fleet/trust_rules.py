"""Trust rules, which say whose CI jobs get hook tokens, and under which team."""

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet

from approvals.fleet import issuers
from approvals.fleet.models import TrustRule
from approvals.fleet.subjects import check_pattern, overlap, precedence
from audit.changes import record_change
from policies.tenants import quotas
from policies.tenants.access import reloaded, require, require_unfrozen, teams_run_by
from policies.tenants.models import Member, Role, Scope, Team
from policies.tenants.service_accounts import new_account, remove_account

USUAL_MINUTES, MOST_MINUTES = 60, 12 * 60


def rules_for(member: Member) -> QuerySet[TrustRule]:
    rules = TrustRule.objects.filter(account__member__team__in=teams_run_by(member))
    return rules.select_related("account__member__team")


def add_rule(
    name: str,
    team: Team,
    issuer: str,
    subject: str,
    audience: str = "",
    minutes: int = USUAL_MINUTES,
    *,
    actor: Member,
) -> TrustRule:
    require(actor, Role.ADMIN, team)
    require_unfrozen(actor)
    try:  # before the lock is taken, as the issuer can be slow
        check_pattern(issuer, subject)
        issuer = issuers.look_up(issuer)[0]
    except ValueError:
        raise ValidationError({"issuer": "Enter an address that starts with https://."}) from None
    except ValidationError as error:
        raise (
            error if hasattr(error, "error_dict") else ValidationError({"issuer": error})
        ) from None
    terms = {"issuer": issuer, "audience": audience or settings.HOOKGATE_URL, "subject": subject}
    organization = team.organization
    with transaction.atomic():
        organization.announce_change()
        actor = reloaded(actor)
        existing = TrustRule.objects.filter(account__organization=organization)
        quotas.TRUST_RULES.check(organization, existing)
        if existing.filter(**terms).exists():
            raise ValidationError("A rule with this issuer, audience and subject exists already.")
        _require_the_jobs(
            existing.filter(issuer=issuer, audience=terms["audience"]), subject, actor
        )
        account = new_account(name, team, [Scope.HOOKS], False, actor)
        rule = TrustRule.objects.create(account=account, minutes=minutes, **terms)
        event = "trust-rule.added"
        record_change(organization.id, actor, event, str(rule), team=team, after=_described(rule))
    return rule


@transaction.atomic
def remove_rule(rule: TrustRule, *, actor: Member) -> None:
    """Its account goes too, and so do the tokens of jobs that are running."""
    account, was = rule.account, _described(rule)
    remove_account(account, actor=actor)
    event = "trust-rule.removed"
    record_change(actor.organization_id, actor, event, account.name, team=account.team, before=was)


def _require_the_jobs(rivals: QuerySet[TrustRule], subject: str, actor: Member) -> None:
    """A narrower rule would put another team's jobs under the actor's policy, and in their view."""
    for rule in rivals.exclude(account__member__team__in=teams_run_by(actor)):
        if precedence(subject) > precedence(rule.subject) and overlap(subject, rule.subject):
            raise PermissionDenied(
                f"This would take jobs from a rule of the team {rule.account.team}, so it needs"
                " an admin of both teams."
            )


def _described(rule: TrustRule) -> dict[str, object]:
    return {name: getattr(rule, name) for name in ("issuer", "audience", "subject", "minutes")}
