from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from frontend.auth.scope import memberships
from frontend.overview.waiting import MOST, waiting_for
from frontend.queries.secrets import may_look_up
from policies.onboarding import demo
from policies.teams.new_rules import awaiting
from policies.tenants.access import runs_a_team
from policies.tenants.models import Member, Organization, Role

register = template.Library()
register.filter(runs_a_team)


def anyone(member: Member) -> bool:
    return True


def org_readers(member: Member) -> bool:
    return member.holds(Role.AUDITOR)


def owners(member: Member) -> bool:
    return member.holds(Role.OWNER)


class Link(NamedTuple):
    label: str
    #: The name of a route that takes the organization, and of an icon in `layout/_icons.html`.
    route: str
    #: The link is also marked as current on paths that start with one of these segments.
    also: tuple[str, ...] = ()
    shown_to: Callable[[Member], bool] = anyone
    #: Which count of what waits is shown beside it.
    waiting: str = ""


GROUPS = {
    "Activity": [
        Link("Overview", "organization", ("", "checklist")),
        Link("Decisions", "decisions", ("timeline",)),
        Link(
            "Inbox",
            "approvals",
            ("exceptions", "reports", "freezes", "channels", "slack"),
            waiting="inbox",
        ),
        Link("Findings", "findings", ("reviews", "secrets", "search"), waiting="findings"),
    ],
    "Policy": [
        Link("Policies", "policies", ("replays", "new-rules")),
        Link("Playground", "playground"),
        Link("Unlisted tools", "tools", shown_to=runs_a_team),
        Link("Teams", "teams", ("new-team",)),
    ],
    "Agents": [
        Link("Connect", "connect"),
        Link("Coverage", "coverage", ("machines",)),
        Link("MCP servers", "mcp-servers"),
        Link("Tokens", "tokens", ("service-accounts", "trust-rules")),
    ],
    "Organization": [
        Link("People", "people"),
        Link("Sign-in", "sign-in-settings", shown_to=owners),
        Link("Changes", "changes"),
        Link("Trail", "trail", shown_to=org_readers),
        Link("API", "api-reference"),
    ],
}


@register.inclusion_tag("layout/_nav.html", takes_context=True)
def main_navigation(context: template.Context) -> dict[str, Any]:
    member, here = context["member"], "".join(context["request"].path.split("/")[3:4])
    groups = {
        name: [(link, here in (link.route, *link.also)) for link in links if link.shown_to(member)]
        for name, links in GROUPS.items()
    }
    others = memberships(context["request"]).exclude(pk=member.pk)
    return {
        "org": context["org"],
        "member": member,
        "request": context["request"],
        "groups": groups.items(),
        "others": [other.organization for other in others],
    }


@register.simple_tag(takes_context=True)
def waiting(context: template.Context, name: str, place: str) -> str:
    """A count of what waits for the viewer. It describes its link, and is no part of its name."""
    request = context["request"]
    if not hasattr(request, "waiting"):
        request.waiting = waiting_for(context["member"])
    count = getattr(request.waiting, name)
    badge = '<span id="{}-{}" class="waiting" aria-hidden="true">{}</span>'
    if not count:
        return format_html(badge, place, name, "")
    shown = count if count <= MOST else f"{MOST}+"
    words = format_html('{}<span class="hidden"> waiting for you</span>', shown)
    return format_html(badge, place, name, words)


@register.simple_tag(takes_context=True)
def tab(
    context: template.Context,
    label: str,
    route: str,
    *args: object,
    also: str = "",
    counted: bool = False,
    by_team: bool = False,
) -> str:
    """A link to a page of the organization, marked as current on that route and on `also`."""
    attributes = {"href": reverse(route, args=[context["org"], *args])}
    if by_team and (team := context["request"].GET.get("team")):
        attributes["href"] += f"?{urlencode({'team': team})}"
        counted = False  # the count is of every team
    if context["request"].resolver_match.url_name in (route, also):
        attributes["aria-current"] = "page"
    if counted:
        attributes["aria-describedby"] = f"tab-{route}"
    listed = format_html_join(" ", '{}="{}"', attributes.items())
    count = waiting(context, route, "tab") if counted else ""
    return format_html("<a {}>{}{}</a>", listed, label, count)


@register.inclusion_tag("layout/_new_rules.html")
def new_rules_notice(member: Member) -> dict[str, Any]:
    waiting = awaiting(member.organization) if member.holds(Role.ADMIN) else ()
    return {"org": member.organization.slug, "count": len(waiting)}


@register.filter
def is_demo(organization: Organization) -> bool:
    return demo.is_demo(organization)


register.filter(may_look_up)
