"""The time zone in which pages show and read times. The API and exports stay in UTC."""

from functools import cache
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest
from django.utils import timezone

#: `zone.js` puts the browser's zone here.
COOKIE = "zone"


@cache
def zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def browser_zone(request: HttpRequest) -> str:
    name = unquote(request.COOKIES.get(COOKIE, ""))
    return name if name in zone_names() else "UTC"


def zone_of(request: HttpRequest) -> ZoneInfo:
    chosen = _chosen(request)
    return ZoneInfo(chosen if chosen in zone_names() else browser_zone(request))


def _chosen(request: HttpRequest) -> str:
    return getattr(getattr(request, "user", None), "time_zone", "")


def context(request: HttpRequest) -> dict[str, Any]:
    """`zone` is short enough for a table's heading: "Berlin time"."""
    name = timezone.get_current_timezone_name()
    area, _, place = name.rpartition("/")
    is_city = area and area not in ("Etc", "US", "Canada")
    return {
        "zone": f"{place.replace('_', ' ')} time" if is_city else name,
        "zone_name": name,
        "follows_browser": lambda: request.method == "GET" and not _chosen(request),
    }
