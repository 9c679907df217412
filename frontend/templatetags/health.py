from typing import Any

from django import template

from approvals.health.status import read_status
from frontend.templatetags.navigation import is_an_admin
from policies.tenants.models import Member

register = template.Library()


@register.inclusion_tag("layout/_health.html")
def health_banner(member: Member) -> dict[str, Any]:
    """Show admins the service's problems and their own backlogs, without naming any machine."""
    lines = read_status(member.organization_id).lines() if is_an_admin(member) else ()
    problems = [line for line in lines if line.state != "ok"]
    return {"problems": problems, "for_operator": any(line.is_problem for line in problems)}
