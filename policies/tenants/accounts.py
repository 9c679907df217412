"""One account serves every organization that a person is in. What its password opens is here."""

from allauth.mfa.models import Authenticator
from django.db import transaction
from django.db.models import F, QuerySet

from audit.changes import record_change
from policies.tenants.models import Member, User


def opened_by_password(user: User) -> QuerySet[Member]:
    """An unproven password opens only what was joined with it: its chooser may be an impostor."""
    ways = [Member.Way.INVITATION, *([] if user.unproven else [Member.Way.OPERATOR])]
    return user.memberships.filter(joined_by__in=ways)


def password_opens(member: Member) -> bool:
    return opened_by_password(member.user).filter(pk=member.pk).exists()


@transaction.atomic
def vouch_for(member: Member) -> bool:
    """The operator's link was followed. Whether that cost the account an unproven password."""
    if member.provider_only:
        member.joined_by = Member.Way.OPERATOR
        member.save(update_fields=["joined_by"])
    if password_opens(member):
        return False
    forget_password(member.user)
    return True


@transaction.atomic
def forget_password(user: User) -> None:
    """For the operator. It ends every sign-in."""
    user.set_unusable_password()
    user.unproven = False
    user.save(update_fields=["password", "unproven"])
    _record(user, "member.password-cleared")


@transaction.atomic
def forget_second_step(user: User) -> None:
    """For the operator, when the authenticator and the recovery codes are lost."""
    if Authenticator.objects.filter(user=user).delete()[0]:
        User.objects.filter(pk=user.pk).update(sign_in_epoch=F("sign_in_epoch") + 1)
        _record(user, "member.two-step-off")


def _record(user: User, event: str) -> None:
    for member in opened_by_password(user).select_related("team").order_by("organization_id"):
        record_change(member.organization_id, None, event, user.email, team=member.team)
