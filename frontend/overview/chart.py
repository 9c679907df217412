"""Lays out the volume chart: a stacked bar for each stretch of time."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from audit.models import Record
from audit.search import Search
from frontend.overview import days

BARS, HEIGHT = 60, 100
#: A list without a start is charted whole up to this length. Counting more would be slow.
WHOLE = 10_000
#: Bars stack in this order from the bottom, so that a few denials show on the axis.
VERDICTS = ("deny", "review", "ask", "warn", "allow", "pass")
_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass
class Bar:
    since: datetime
    until: datetime
    counts: Counter[str]
    #: Each verdict with its top and its height.
    pieces: list[tuple[str, float, float]]

    @property
    def text(self) -> str:
        return ", ".join(f"{count:,} {verdict}" for verdict, count in self.counts.items())


@dataclass
class Chart:
    bars: list[Bar]
    totals: list[tuple[str, int]]
    peak: int
    #: Set if the list goes further back: the start of the day that is charted.
    only_since: datetime | None = None


def chart_of(search: Search) -> Chart:
    """Chart all that the search finds or, of a long list with no start, the last day."""
    until = search.until or max(timezone.now(), search.since or _EPOCH)
    first = search.since or _first_match(search, until)
    day_ago = (until - days.DAY).replace(second=0, microsecond=0)
    since = min(search.since or min(first or day_ago, day_ago), until)
    span = until - since
    unit = next((name for name, size in _UNITS.items() if span >= 20 * size), "minute")
    step = _UNITS[unit] * max(-(-span // (_UNITS[unit] * BARS)), 1)
    # The database counts by UTC, moved so that its hours start when the zone's do.
    zone = timezone.get_current_timezone()
    shift = (since.astimezone(zone).utcoffset() or timedelta()) % days.HOUR
    if unit == "day":
        start, unit = days.midnight(since, zone), "hour"
    else:
        start = since - (since + shift - _EPOCH) % _UNITS[unit]
    bars = max(-((start - until.astimezone(start.tzinfo)) // step), 1)
    counts: list[Counter[str]] = [Counter() for _ in range(bars)]
    for moment, verdict, count in replace(search, since=since, until=until).volume(unit, shift):
        counts[(moment.astimezone(start.tzinfo) - start) // step][verdict] += count
    chart = replace(chart_from(counts, start, step), only_since=None if first else since)
    # A bar's link must find no more than the bar has counted.
    chart.bars[0].since = since
    chart.bars[-1].until = search.until or chart.bars[-1].until
    return chart


def _first_match(search: Search, until: datetime) -> datetime | None:
    """A time that no match is older than, or None if there are too many to count."""
    if len(ids := search.newest(WHOLE + 1)) > WHOLE:
        return None
    return Record.objects.get(id=ids[-1]).at - _UNITS["minute"] if ids else until


def chart_from(counts: list[Counter[str]], start: datetime, step: timedelta) -> Chart:
    peak, totals = max(one.total() for one in counts), sum(counts, Counter[str]())
    bars = [
        Bar(start + place * step, start + (place + 1) * step, one, _stack(one, peak))
        for place, one in enumerate(counts)
    ]
    return Chart(bars, [(name, totals[name]) for name in VERDICTS if totals[name]], peak)


def _stack(counts: Counter[str], peak: int) -> list[tuple[str, float, float]]:
    pieces, top = [], float(HEIGHT)
    for verdict in filter(counts.get, VERDICTS):
        height = min(max(HEIGHT * counts[verdict] / peak, 2), top)
        top -= height
        pieces.append((verdict, round(top, 1), round(height, 1)))
    return pieces
