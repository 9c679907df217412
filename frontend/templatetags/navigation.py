from typing import Any

from django import template

from policies.tenants.models import Role

register = template.Library()

#: Each link's label, then the parts of the site that lie behind it. The first is its route's name.
SECTIONS = (
    ("Decisions", ("decisions", "timeline")),
    ("Inbox", ("approvals", "exceptions", "reports", "freezes", "channels")),
    ("Findings", ("findings", "reviews")),
    ("MCP", ("mcp-servers",)),
    ("Teams", ("teams",)),
    ("Tokens", ("tokens",)),
    ("Changes", ("changes",)),
    ("Trail", ("trail",)),
)


@register.inclusion_tag("hookgate/_nav.html", takes_context=True)
def main_navigation(context: template.Context) -> dict[str, Any]:
    here = context["request"].path.split("/")[3:4]
    links = [
        (label, parts[0], bool(here) and here[0] in parts)
        for label, parts in SECTIONS
        if parts[0] != "trail" or context["member"].holds(Role.REVIEWER)
    ]
    return {"org": context["org"], "links": links}
