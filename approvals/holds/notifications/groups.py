"""Groups repeats, so that an agent in a loop cannot flood a channel."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from approvals.holds.models import Channel, Delivery, NoticeGroup
from approvals.holds.notifications.notices import Notice
from audit import clock

#: How long a group is quiet after its first, second and later notices.
PAUSES = (timedelta(seconds=4), timedelta(minutes=1), timedelta(minutes=10))
#: A group that has had no repeat for this long after its pause starts afresh.
FORGOTTEN_AFTER = timedelta(minutes=10)


def add(channels: Iterable[Channel], key: str, notice: Notice, count: int = 1) -> None:
    """`notice` is the newest of `count` like ones. The caller holds the organization's lock."""
    now = clock.now()
    for channel in channels:
        group, _ = channel.groups.get_or_create(key=key, defaults={"due_at": now})
        group.notice, group.waiting = msgspec.to_builtins(notice), group.waiting + count
        if group.due_at <= now:
            _send(group, now)
        else:
            group.save()


def organizations_due() -> set[UUID]:
    return set(_due(clock.now()).values_list("channel__organization", flat=True))


def send_due(org_id: UUID) -> None:
    """The caller holds the organization's lock."""
    now = clock.now()
    for group in _due(now).filter(channel__organization=org_id):
        _send(group, now)


def forget() -> None:
    NoticeGroup.objects.filter(waiting=0, due_at__lt=clock.now() - FORGOTTEN_AFTER).delete()


def _due(now: datetime) -> QuerySet[NoticeGroup]:
    return NoticeGroup.objects.filter(waiting__gt=0, due_at__lte=now)


def _send(group: NoticeGroup, now: datetime) -> None:
    notice = group.notice
    notice["data"]["count"] = str(group.waiting)
    if group.waiting > 1:
        notice["facts"]["Repeats"] = f"This is the newest of {group.waiting:,} like it."
    Delivery.objects.create(channel_id=group.channel_id, notice=notice, due_at=now)
    group.due_at = now + PAUSES[min(group.sent, len(PAUSES) - 1)]
    group.sent, group.waiting, group.notice = group.sent + 1, 0, {}
    group.save()
