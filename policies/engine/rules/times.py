"""Time zones and moments, as conditions and tests write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from policies.engine.rules.problems import BadPattern

_OFFSET = re.compile(r"([+-])([01][0-9]|2[0-3]):([0-5][0-9])")


@cache
def _zone_names() -> dict[str, str]:
    # `localtime` is the server's own zone, which may differ from one gate to the next.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


@lru_cache(maxsize=4096)
def zone(name: str) -> tzinfo:
    """By its IANA name or its offset. A policy asks as it loads, so no call reads a zone's file."""
    if offset := _OFFSET.fullmatch(name):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(ahead if offset[1] == "+" else -ahead)
    names = _zone_names()
    if (key := name.strip().lower()) not in names:
        cities = sorted(lower for lower in names if lower.endswith(f"/{key}"))
        close = cities or get_close_matches(key[:100], names, n=1, cutoff=0.8)
        hint = f"Did you mean `{names[close[0]]}`?" if close else "Name one like `Europe/Berlin`."
        raise BadPattern(f"unknown time zone `{name}`. {hint}")
    return ZoneInfo(names[key])


def wall_clock(moment: datetime, name: str) -> datetime:
    """What the zone's clocks show at that moment, as if it were UTC."""
    return moment.astimezone(zone(name)).replace(tzinfo=UTC)


def read_moment(text: str) -> float:
    """Seconds since 1970, from ISO 8601 with an offset, a zone's name after it, or else in UTC."""
    written, _, name = text.strip().rpartition(" ")
    if not (written and name[:1].isalpha()):
        written, name = text.strip(), ""
    try:
        moment = datetime.fromisoformat(written.strip().upper())
    except ValueError:
        raise BadPattern(
            f"`{text}` is not a time. Write one like `2026-12-24 18:00 Europe/Berlin`."
        ) from None
    if moment.tzinfo and name:
        raise BadPattern("give a time either an offset or a zone, and not both.")
    if not 1970 < moment.year < 9999:
        raise BadPattern(f"the year {moment.year} is out of range.")
    return moment.replace(tzinfo=moment.tzinfo or (zone(name) if name else UTC)).timestamp()
