from typing import Any

from django import template

from approvals.health.status import read_status
from frontend.templatetags.navigation import admins
from policies.tenants.models import Member

register = template.Library()


@register.inclusion_tag("hookgate/_health.html")
def health_banner(member: Member) -> dict[str, Any]:
    """Roles are everyone's. The backlogs are the organization's own, and no machine is named."""
    lines = read_status(member.organization_id).lines() if admins(member) else ()
    problems = [line for line in lines if line.state != "ok"]
    return {"problems": problems, "for_operator": any(line.is_problem for line in problems)}
