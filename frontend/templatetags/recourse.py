from django import template

from approvals.holds.reports import was_stopped
from policies.tenants.models import Member, Role

register = template.Library()
register.filter(was_stopped)


@register.filter
def is_an_admin(member: Member) -> bool:
    return member.holds(Role.ADMIN) or bool(member.teams_as(Role.ADMIN))
