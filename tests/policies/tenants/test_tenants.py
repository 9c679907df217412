from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone

from audit.export.formats import WholeTrail, render
from audit.models import Record
from policies.tenants import tokens
from policies.tenants.enrolment import enrol
from policies.tenants.models import Organization, Role, SignInLink, Token


def test_enrolling_again_creates_nothing_and_keeps_the_role(owner):
    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    records = Record.objects.count()
    again = enrol(" ACME", "Web", "Dev@Example.com ")
    assert (again, again.role, Record.objects.count()) == (developer, "developer", records)
    assert not again.user.has_usable_password()
    assert (owner.role, owner.team.profile, owner.team.dry_run) == ("owner", "standard", False)


def test_a_team_role_holds_in_that_team_only(owner):
    admin = enrol("acme", "data", "admin@example.com", Role.ADMIN)
    assert admin.holds(Role.REVIEWER, admin.team)
    assert not admin.holds(Role.REVIEWER, owner.team)
    assert not admin.holds(Role.OWNER, admin.team)
    admin = enrol("acme", "data", "admin@example.com", Role.ADMIN, org_wide=True)
    assert admin.holds(Role.ADMIN, owner.team)
    enrol("acme", "data", admin.email, Role.ADMIN)
    assert not enrol("acme", "web", admin.email, Role.DEVELOPER).holds(Role.REVIEWER, admin.team)
    assert not owner.holds(Role.DEVELOPER, enrol("rival", "web", "x@example.com").team)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("new co", "web", "a@example.com"), "organization 'new co' is not valid"),
        (("new", "a/b", "a@example.com"), "team 'a/b' is not valid"),
        (("new", "web", "nobody"), "email 'nobody' is not valid"),
        (("acme", "web", "owner@example.com", Role.ADMIN), "only owner"),
    ],
)
def test_a_refused_enrolment_leaves_nothing_behind(owner, arguments, message):
    with pytest.raises(ValidationError, match=message):
        enrol(*arguments)
    assert Organization.objects.get() == owner.organization


def test_a_token_is_stored_only_as_a_digest(owner):
    token, secret = tokens.issue_token(owner, "hook", "laptop", actor=owner)
    everything = str(Token.objects.values()) + "".join(
        render(WholeTrail(owner.organization_id), "jsonl")
    )
    assert token.digest in everything
    assert secret[12:] not in everything


def test_who_may_make_and_revoke_tokens(owner):
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    with pytest.raises(PermissionDenied):
        tokens.issue_token(developer, "hook", "ci", service_team=owner.team, actor=developer)
    owners, developers = (tokens.issue_token(m, "api", "t", actor=m)[0] for m in (owner, developer))
    for actor in (developer, admin):
        with pytest.raises(PermissionDenied):
            tokens.revoke_token(owners, actor=actor)
    tokens.revoke_token(developers, actor=admin)
    assert list(tokens.live_tokens("api")) == [owners]
    assert Record.objects.get(event="token.revoked").person == "admin@example.com"


def test_a_sign_in_link_works_once_and_expires(owner):
    first, second = tokens.issue_sign_in_link(owner), tokens.issue_sign_in_link(owner)
    assert [tokens.redeem_sign_in_link(first) for _ in range(2)] == [owner, None]
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert tokens.redeem_sign_in_link(second) is None
