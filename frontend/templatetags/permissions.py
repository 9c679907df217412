"""Whether to offer a button, by the very check that its action makes."""

from collections.abc import Callable
from typing import Any

from django import template
from django.core.exceptions import PermissionDenied

from approvals.holds import freezes, reports
from policies.tenants import invitations, rotation, service_accounts, tokens
from policies.tenants.models import Member

register = template.Library()


def _refusal_by(check: Callable[[Any, Member], None]) -> Callable[[Any, Member], str]:
    def why_not(thing: Any, member: Member) -> str:
        try:
            check(thing, member)
        except PermissionDenied as refusal:
            return str(refusal)
        return ""

    return why_not


register.filter("why_not_convert", _refusal_by(service_accounts.require_converter))
register.filter("why_not_lift", _refusal_by(freezes.require_lifter))
register.filter("why_not_remove_account", _refusal_by(tokens.require_account_admin))
register.filter("why_not_report", _refusal_by(reports.require_reporter))
register.filter("why_not_revoke", _refusal_by(tokens.require_revoker))
register.filter("why_not_rotate", _refusal_by(rotation.require_rotator))
register.filter("why_not_rotate_account", _refusal_by(rotation.require_account_rotator))
register.filter("why_not_save", _refusal_by(reports.require_saver))
register.filter("why_not_withdraw", _refusal_by(invitations.require_withdrawer))
