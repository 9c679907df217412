"""Whether to offer a button, by the very check that its action makes."""

from collections.abc import Callable
from typing import Any

from django import template
from django.core.exceptions import PermissionDenied

from approvals.holds import freezes, reports
from policies.tenants import invitations, tokens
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


register.filter("why_not_lift", _refusal_by(freezes.require_lifter))
register.filter("why_not_report", _refusal_by(reports.require_reporter))
register.filter("why_not_revoke", _refusal_by(tokens.require_revoker))
register.filter("why_not_save", _refusal_by(reports.require_saver))
register.filter("why_not_withdraw", _refusal_by(invitations.require_withdrawer))
