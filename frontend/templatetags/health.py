from typing import Any

from django import template

from approvals.health.status import read_status
from policies.tenants.access import runs_a_team
from policies.tenants.models import Member

register = template.Library()


@register.inclusion_tag("layout/_health.html")
def health_banner(member: Member) -> dict[str, Any]:
    """Show admins the service's problems and their own backlogs, without naming any machine."""
    lines = read_status(member.organization_id).lines() if runs_a_team(member) else ()
    # The page that shows this is proof that pages are served, whatever their heartbeat says.
    problems = [line for line in lines if line.state != "ok" and line[:2] != ("pages", "silent")]
    return {"problems": problems, "for_operator": any(line.is_problem for line in problems)}
