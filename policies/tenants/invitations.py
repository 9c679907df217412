"""Invites people. A link adds an account to the organization, and never opens an account.

A copied link may be followed by the inviter, so it can make a new account but do nothing to one
that is in use.
"""

import logging
from datetime import timedelta

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.http import Http404
from django.utils import timezone

from audit.changes import record_change
from policies.tenants.access import reloaded, require, require_unfrozen
from policies.tenants.enrolment import account_for, add_member, address
from policies.tenants.membership import scope_of_grant
from policies.tenants.models import Invitation, Member, Organization, Role, Team, User
from policies.tenants.tokens import digest, link_secret

log = logging.getLogger(__name__)

LIFE = timedelta(days=7)


def invite(
    email: str, team: Team, role: Role = Role.DEVELOPER, *, org_wide: bool = False, actor: Member
) -> tuple[Invitation, str]:
    """The invitation, and its link unless that went by mail. It replaces any earlier one."""
    secret = link_secret()
    with transaction.atomic():
        organization = actor.organization
        organization.lock()
        actor = reloaded(actor)
        require(actor, Role.ADMIN, team)
        require_unfrozen(actor, unless=Role.OWNER)
        require(actor, *scope_of_grant(role, team, org_wide))
        email = address(email)
        if organization.members.filter(user__email=email).exists():
            raise ValidationError(f"{email} is a member already.")
        # Whoever follows the link gets that person's groups, and the roles that they map to.
        if organization.directory_users.filter(key=email).exists() and not actor.holds(Role.ADMIN):
            raise PermissionDenied(
                f"The directory lists {email}. Activate them there, or ask an organization admin."
            )
        if earlier := organization.invitations.filter(email=email).first():
            withdraw(earlier, actor=actor)
        invitation = organization.invitations.create(
            email=email,
            team=team,
            role=role,
            org_wide=role == Role.OWNER or (org_wide and role != Role.DEVELOPER),
            inviter=actor,
            digest=digest(secret),
            expires_at=timezone.now() + LIFE,
        )
        given = {"team": team.slug, "role": role, "org_wide": invitation.org_wide}
        record_change(organization.id, actor, "invitation.made", email, team=team, after=given)
    link = f"{settings.HOOKGATE_URL}/invitations/{secret}"
    if settings.HOOKGATE_SENDS_EMAIL and _send(invitation, link):
        invitation.mailed = True
        Invitation.objects.filter(pk=invitation.pk).update(mailed=True)
        return invitation, ""
    return invitation, link


def _send(invitation: Invitation, link: str) -> bool:
    """Mail the link. This is not left to a task, so that the link is never stored."""
    organization = invitation.organization
    text = (
        f"{invitation.inviter} has invited you to {organization} on Hookgate, which checks what"
        f" coding agents do.\n\nJoin within {LIFE.days} days:\n{link}\n\n"
        "If you did not expect this, ignore it.\n"
    )
    try:
        send_mail(f"[Hookgate] Join {organization}", text, None, [invitation.email])
    except OSError as error:  # smtplib's too, whose messages can quote the server
        log.warning("An invitation could not be mailed (%s).", type(error).__name__)
        return False
    return True


def require_withdrawer(invitation: Invitation, actor: Member) -> None:
    require(actor, *scope_of_grant(Role(invitation.role), invitation.team, invitation.org_wide))


@transaction.atomic
def withdraw(invitation: Invitation, *, actor: Member) -> None:
    require_withdrawer(invitation, actor)
    team = invitation.team
    actor.organization.lock()
    if Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        record_change(
            actor.organization_id, actor, "invitation.withdrawn", invitation.email, team=team
        )


def invitation_at(secret: str) -> Invitation | None:
    live = Invitation.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    return live.select_related("organization", "team", "inviter__user").first()


def sets_password(invitation: Invitation) -> bool:
    """Whether its link lets someone choose the password. If not, they sign in to accept it."""
    user = User.objects.filter(email=invitation.email).first()
    if user is None:
        return True
    if user.has_usable_password() or not user.is_active:
        return False
    in_use = user.memberships.exists() or Authenticator.objects.filter(user=user).exists()
    return invitation.mailed or not in_use


@transaction.atomic
def accept_with_password(invitation: Invitation, password: str) -> Member:
    _claim(invitation)
    user = User.objects.select_for_update(no_key=True).get(pk=account_for(invitation.email).pk)
    if not sets_password(invitation):
        raise PermissionDenied("That address has an account. Sign in to accept the invitation.")
    user.set_password(password)
    user.unproven = not invitation.mailed
    user.save()
    return join(invitation, user, Member.Way.INVITATION)


@transaction.atomic
def accept(invitation: Invitation, user: User) -> Member:
    _claim(invitation)
    if user.email != invitation.email:
        raise PermissionDenied("This invitation is for another address.")
    return join(invitation, user, Member.Way.INVITATION)


@transaction.atomic
def accept_for(email: str, organization: Organization) -> Member | None:
    """Accept a waiting invitation on the operator's word, for someone who cannot sign in."""
    organization.lock()
    waiting = organization.invitations.filter(email=email, expires_at__gt=timezone.now()).first()
    return join(waiting, account_for(email), Member.Way.OPERATOR) if waiting else None


def join(invitation: Invitation, user: User, way: Member.Way) -> Member:
    role, inviter = Role(invitation.role), invitation.inviter
    return add_member(user, invitation.team, role, invitation.org_wide, way, actor=inviter)


def _claim(invitation: Invitation) -> None:
    invitation.organization.lock()
    if not Invitation.objects.filter(pk=invitation.pk).exists():
        raise Http404
