"""Which memberships a password opens. One account serves all of a person's organizations."""

from allauth.mfa.models import Authenticator
from django.db import transaction
from django.db.models import F, QuerySet

from audit.changes import record_change
from policies.tenants.models import Member, User


def opened_by_password(user: User) -> QuerySet[Member]:
    """The memberships that the password opens.

    An unproven one may have been set by an impostor, so it opens only those that were joined by
    invitation.
    """
    ways = [Member.Way.INVITATION, *([] if user.unproven else [Member.Way.OPERATOR])]
    return user.memberships.filter(joined_by__in=ways)


def password_opens(member: Member) -> bool:
    return opened_by_password(member.user).filter(pk=member.pk).exists()


@transaction.atomic
def vouch_for(member: Member) -> bool:
    """Accept an operator's sign-in link. Returns True if that cleared an unproven password."""
    if member.provider_only:
        member.joined_by = Member.Way.OPERATOR
        member.save(update_fields=["joined_by"])
    if password_opens(member):
        return False
    forget_password(member.user)
    return True


@transaction.atomic
def forget_password(user: User) -> None:
    """Clear the password on the operator's behalf, which ends every sign-in."""
    user.set_unusable_password()
    user.unproven = False
    user.save(update_fields=["password", "unproven"])
    _record(user, "member.password-cleared")


@transaction.atomic
def forget_second_step(user: User) -> None:
    """Turn off two-step sign-in for someone who lost their authenticator and recovery codes."""
    if Authenticator.objects.filter(user=user).delete()[0]:
        User.objects.filter(pk=user.pk).update(sign_in_epoch=F("sign_in_epoch") + 1)
        _record(user, "member.two-step-off")


def _record(user: User, event: str) -> None:
    for member in opened_by_password(user).select_related("team").order_by("organization_id"):
        record_change(member.organization_id, None, event, user.email, team=member.team)
