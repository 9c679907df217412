from uuid import UUID

from celery import shared_task

from approvals.holds import alerts, approval_requests, escalation
from approvals.holds.notifications import delivery, groups
from approvals.holds.slack import incoming, posting
from audit import cursors
from audit.support.lanes import Lane

lane = Lane("notices", threads=128, connections=2)


@shared_task(name="holds.notify")
def notify() -> None:
    """Send the notifications that are due."""
    posting.queue_updates()
    _start_deliveries()
    for org_id in alerts.organizations_due():
        lane.add(org_id, _alert, org_id)


def _alert(org_id: UUID) -> bool:
    more = alerts.act(org_id)
    _start_deliveries()
    return cursors.make_way(more)


def _start_deliveries() -> None:
    for channel_id, org_id in delivery.due().items():
        lane.add(org_id, delivery.deliver, channel_id)


@shared_task(name="holds.sweep")
def sweep() -> None:
    """Close the requests that have run out, and escalate those that nobody has answered."""
    notify.delay()  # during an upgrade, an older scheduler starts only this task
    approval_requests.sweep()
    escalation.sweep()
    groups.forget()
    incoming.forget()


@shared_task(name="holds.deliver")
def deliver(delivery_id: str) -> None:
    """An older worker sends this during an upgrade."""
    notify.delay()
