"""The one reading of the service's health, behind `hookgate status`, metrics and the banner."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import connection

from approvals.health import database
from approvals.health.backlogs import Backlog, backlogs
from approvals.health.broker import queue_names
from approvals.health.heartbeats import ROLES, SILENT_SECONDS
from approvals.health.models import Heartbeat, Tick
from audit import clock
from audit.integrity.signing import public_key

#: Past this, a clock shortens or lengthens holds and exceptions enough to be noticed.
CLOCK_LIMIT_SECONDS = 15
#: What is lost while a role is silent.
_COSTS = {
    "gate": "Agents run unguarded.",
    "pages": "Nobody can approve a call, or use the API.",
    "shipper": "Decisions are not reaching the trail.",
    "worker": "There are no notifications, findings, reconnects or pushes.",
    "scheduler": "Notifications, reconnects and pushes are not being started.",
}


class Line(NamedTuple):
    subject: str
    #: `failing` is about an organization's receiver, and is no fault of the service.
    state: str
    text: str
    #: The machines concerned. They are for the operator, and never shown to a tenant.
    hosts: tuple[str, ...] = ()

    @property
    def is_problem(self) -> bool:
        return self.state not in ("ok", "failing")


@dataclass(frozen=True)
class RoleStatus:
    name: str
    living: list[Heartbeat]
    #: Since any process of the role was heard from; None if none ever was.
    seconds: float | None

    @property
    def with_another_key(self) -> list[Heartbeat]:
        return [one for one in self.living if one.public_key != public_key()]

    @property
    def clock_offset(self) -> float:
        return max((one.clock_offset for one in self.living), key=abs, default=0)


@dataclass(frozen=True)
class Status:
    read_only: bool
    roles: list[RoleStatus]
    #: By queue: for how long it has run no scheduled task although it could have.
    stalls: dict[str, float]
    backlogs: list[Backlog]

    def lines(self) -> Iterator[Line]:
        if self.read_only:
            yield Line("database", "read-only", database.READ_ONLY)
        for role in self.roles:
            yield from _role_lines(role)
        for queue, seconds in self.stalls.items():
            if seconds > SILENT_SECONDS:
                text = f"No worker has run a task from the queue {queue} for {duration(seconds)}."
                yield Line("queue", "stalled", text)
        for backlog in self.backlogs:
            yield from _backlog_lines(backlog)


def read_status(org_id: UUID | None = None) -> Status:
    """With an organization, the backlogs are its own."""
    now, beats = clock.now(), list(Heartbeat.objects.all())
    roles = {name: _role(name, [one for one in beats if one.role == name], now) for name in ROLES}
    ticks = dict(Tick.objects.values_list("queue", "at"))
    # While the scheduler or the worker is silent, that is the cause, and no queue is to blame.
    could_run = max(
        min((one.started_at for one in roles[name].living), default=now)
        for name in ("scheduler", "worker")
    )
    stalls = {
        queue: max((now - max(could_run, ticks.get(queue, could_run))).total_seconds(), 0)
        for queue in queue_names()
    }
    return Status(database.is_read_only(), list(roles.values()), stalls, backlogs(now, org_id))


def read_status_in_thread() -> Future[Status]:
    """For a caller that must give up in time: behind a pooler, a query can hang for minutes."""
    result: Future[Status] = Future()

    def read() -> None:
        try:
            result.set_result(read_status())
        except Exception as error:
            result.set_exception(error)
        finally:
            connection.close()

    threading.Thread(target=read, name="status", daemon=True).start()
    return result


def duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"


def _role(name: str, beats: list[Heartbeat], now: datetime) -> RoleStatus:
    ages = {one: max((now - one.at).total_seconds(), 0) for one in beats}
    living = [one for one in beats if not one.stopped and ages[one] <= SILENT_SECONDS]
    return RoleStatus(name, living, min(ages.values(), default=None))


def _role_lines(role: RoleStatus) -> Iterator[Line]:
    name, count = role.name, len(role.living)
    last = "never" if role.seconds is None else f"{duration(role.seconds)} ago"
    if not count:
        yield Line(
            name, "silent", f"No {name} process is running (last heard: {last}). {_COSTS[name]}"
        )
    if others := role.with_another_key:
        text = (
            f"A {name} process has another secret key, so it cannot read stored credentials."
            " Give every process the same HOOKGATE_SECRET_KEY."
        )
        yield Line(name, "wrong key", text, _hosts(others))
    if skewed := [one for one in role.living if abs(one.clock_offset) > CLOCK_LIMIT_SECONDS]:
        offset = role.clock_offset
        way = f"{duration(abs(offset))} {'ahead of' if offset > 0 else 'behind'}"
        yield Line(
            name,
            "wrong clock",
            f"The clock of a {name} process is {way} the database's.",
            _hosts(skewed),
        )
    if count and not others and not skewed:
        text = f"{count} {'process' if count == 1 else 'processes'}, last heard {last}."
        yield Line(name, "ok", text, _hosts(role.living))


def _hosts(beats: list[Heartbeat]) -> tuple[str, ...]:
    return tuple(sorted({one.host for one in beats}))


def _backlog_lines(backlog: Backlog) -> Iterator[Line]:
    name, item, limit, seconds, failing_seconds = backlog
    if seconds is not None:
        state = "behind" if seconds > limit else "ok"
        yield Line(name, state, f"The oldest {item} is {duration(seconds)} old.")
    if failing_seconds is not None:
        text = f"The oldest {item} for a failing receiver is {duration(failing_seconds)} old."
        yield Line(name, "failing" if failing_seconds > limit else "ok", text)
    if seconds is None and failing_seconds is None:
        yield Line(name, "ok", f"There is no {item}.")
