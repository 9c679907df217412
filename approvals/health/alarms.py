"""Tells channels that the service is not well, and that it is well again.

The worker, the scheduler and the broker can each be what is wrong, so this uses none of them.
Every process but a gate calls `watch`, and sends the notices itself.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction

from approvals.health.models import Incident, Tick
from approvals.health.status import Line, read_status
from approvals.holds.models import Channel, Topic
from approvals.holds.notifications import announcements, delivery
from approvals.holds.notifications.notices import Notice
from approvals.holds.notifications.subscriptions import subscribers
from audit import clock
from policies.tenants.models import Organization, Role

WATCH_SECONDS = 5
#: A problem that passes sooner, as in a restart, is not announced.
LASTING = timedelta(seconds=10)
#: An incident ends after this long without a problem, so one that comes and goes is told once.
CALM = timedelta(seconds=20)
_THREADS, _MOST_SENT = 4, 20
_TURN = "health.watch"


def watch() -> None:
    chosen = Channel.objects.filter(topics__icontains=Topic.HEALTH.value)
    if not (org_ids := set(chosen.values_list("organization", flat=True))):
        return
    if _take_turn(now := clock.now()):
        check(org_ids, now)
    if channel_ids := delivery.due(Topic.HEALTH):
        with ThreadPoolExecutor(_THREADS, "alarms") as pool:
            list(pool.map(_deliver, channel_ids))


def _take_turn(now: datetime) -> bool:
    """One process looks in each period, however many there are."""
    turn, made = Tick.objects.get_or_create(queue=_TURN, defaults={"at": now})
    if now - turn.at < timedelta(seconds=WATCH_SECONDS - 1):
        return made
    return bool(Tick.objects.filter(queue=_TURN, at=turn.at).update(at=now))


def check(org_ids: set[UUID], now: datetime) -> None:
    ongoing = set(Incident.objects.values_list("org_id", flat=True))
    if ongoing - org_ids:
        Incident.objects.exclude(org_id__in=org_ids).delete()
    unwell = bool(_problems(None))
    for org_id in org_ids if unwell else org_ids & ongoing:
        if (problems := _problems(org_id) if unwell else {}) or org_id in ongoing:
            _update(org_id, problems, now)


def _problems(org_id: UUID | None) -> dict[str, Line]:
    """An organization hears of its own backlogs and its failing SIEM, and of no machine's name."""
    return {
        # Which role has the wrong key depends on which process is looking.
        line.state if line.state == "wrong key" else f"{line.subject} {line.state}": line
        for line in read_status(org_id).lines()
        if line.is_problem or line[:2] == ("pushes", "failing")
    }


@transaction.atomic
def _update(org_id: UUID, problems: dict[str, Line], now: datetime) -> None:
    organization = Organization.objects.get(id=org_id)
    organization.lock()
    incident, _ = Incident.objects.get_or_create(org_id=org_id, defaults={"last_at": now})
    if not problems and now - incident.last_at >= CALM:
        if incident.told:
            facts = {"Over": ", ".join(incident.told)}
            _announce(organization, incident, "recovered", "Hookgate is well again", facts)
        incident.delete()
        return
    incident.seen = {name: incident.seen.get(name, now.timestamp()) for name in problems}
    since = (now - LASTING).timestamp()
    if news := [
        one for one, at in incident.seen.items() if at <= since and one not in incident.told
    ]:
        incident.told += news
        facts = {
            name.capitalize(): problems[name].text for name in incident.told if name in problems
        }
        _announce(organization, incident, "degraded", "Hookgate is not well", facts)
    if problems:
        incident.last_at = now
    incident.save()


def _announce(
    organization: Organization, incident: Incident, event: str, title: str, facts: dict[str, str]
) -> None:
    admins = organization.members.filter(role__in=(Role.ADMIN, Role.OWNER), user__is_active=True)
    notice = Notice(
        f"health.{event}",
        str(incident.id),
        title,
        facts,
        f"{settings.HOOKGATE_URL}/orgs/{organization.slug}",
        tuple(admins.values_list("user__email", flat=True)),
        {"organization": organization.slug, "problems": ", ".join(incident.told)},
    )
    announcements.queue(subscribers(organization.id, Topic.HEALTH), notice)


def _deliver(channel_id: UUID) -> None:
    with closing(connection):
        for _ in range(_MOST_SENT):
            if not delivery.deliver(channel_id, Topic.HEALTH):
                return
