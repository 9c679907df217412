"""Trades a CI job's OIDC token for a short-lived hook token."""

from datetime import UTC, datetime, timedelta
from typing import Any

import jwt
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from approvals.fleet import issuers
from approvals.fleet.models import Job, TrustRule
from approvals.fleet.subjects import fits, precedence
from audit.changes import record_change
from audit.redaction.organizations import redactor_of
from policies.tenants.models import Organization, Token
from policies.tenants.tokens import digest, mint

SUBJECT_LENGTH = 1000
#: Each OIDC token is remembered for as long as it is valid.
LONGEST_VALID = timedelta(days=32)


def trade(org: str, id_token: str) -> tuple[Token, str]:
    """The hook token and its secret."""
    try:
        claimed = jwt.decode(id_token, options={"verify_signature": False})
        rule = _rule_for(org, claimed)
        claims = issuers.verified(id_token, rule.issuer)
    except (jwt.PyJWTError, RecursionError, UnicodeError) as error:
        raise PermissionDenied(f"The OIDC token is not valid. {str(error)[:200]!a}") from None
    valid_until = int(claims["exp"]) + issuers.LEEWAY
    if valid_until > (timezone.now() + LONGEST_VALID).timestamp():
        raise PermissionDenied(f"The OIDC token is valid for over {LONGEST_VALID.days} days.")
    # One token can have several signatures, so that part does not identify it.
    once = digest(ascii([rule.issuer, claims.get("jti") or id_token.rpartition(".")[0]]))
    return _admit(rule, claims, once, datetime.fromtimestamp(valid_until, UTC))


def _rule_for(org: str, claims: dict[str, Any]) -> TrustRule:
    """Of the rules that fit, the one that spells out most of the subject."""
    issuer, subject, audience = claims.get("iss"), claims.get("sub"), claims.get("aud")
    if not (isinstance(subject, str) and subject.isprintable() and len(subject) <= SUBJECT_LENGTH):
        raise jwt.DecodeError("It has no usable subject")
    audiences = audience if isinstance(audience, list) else [audience]
    rules = TrustRule.objects.filter(account__organization__slug=org).order_by("id")
    fitting = [
        rule
        for rule in rules
        if rule.issuer == issuer and rule.audience in audiences and fits(subject, rule.subject)
    ]
    if not fitting:  # the same words whether or not the organization exists
        raise PermissionDenied(
            f"No trust rule of {org} fits the issuer {issuer!a:.200}, the audience"
            f" {audience!a:.200} and the subject {subject!a}."
        )
    return max(fitting, key=lambda rule: precedence(rule.subject))


@transaction.atomic
def _admit(
    rule: TrustRule, claims: dict[str, Any], once: str, valid_until: datetime
) -> tuple[Token, str]:
    for organization in Organization.objects.filter(service_accounts=rule.account_id):
        organization.announce_change()
    if not TrustRule.objects.filter(pk=rule.pk).exists():
        raise PermissionDenied("The trust rule was just removed.")
    member = rule.account.member
    run = str(claims.get("run_id") or claims.get("job_id") or "")
    run = run if run.isascii() and run.isalnum() and len(run) <= 40 else ""
    subject = redactor_of(member.organization_id).derived(claims["sub"])
    ends = timezone.now() + timedelta(minutes=rule.minutes)
    told = {"subject": subject, "run": run, "keep_until": max(ends, valid_until)}
    job, new = Job.objects.get_or_create(told, digest=once)
    if not new:
        raise PermissionDenied("This OIDC token was traded already. Each works once.")
    token, secret = mint(member, Token.Kind.HOOK, str(rule), member.team, ends, member)
    job.token = token
    job.save()
    after = {"issuer": rule.issuer, "run": run, "token": str(token)}
    event = "job.admitted"
    record_change(member.organization_id, member, event, subject, team=member.team, after=after)
    return token, secret


def forget_jobs() -> None:
    """Delete jobs' expired hook tokens, and have gates drop them."""
    now = timezone.now()
    expired = Token.objects.filter(job__isnull=False, expires_at__lte=now)
    for organization in Organization.objects.filter(pk__in=expired.values("member__organization")):
        with transaction.atomic():
            organization.announce_change()
            expired.filter(member__organization=organization).delete()
    Job.objects.filter(keep_until__lte=now).delete()
