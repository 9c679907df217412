"""The service's status as Prometheus gauges. Every gate gives the same ones."""

import math
from collections.abc import Iterable, Iterator

from prometheus_client.core import GaugeMetricFamily, Metric

from approvals.health.status import Status


def status_metrics(status: Status | None) -> Iterator[Metric]:
    usable = status is not None and not status.read_only
    yield GaugeMetricFamily("hookgate_database_up", "Whether it answers and takes writes.", usable)
    if status is None:
        return
    roles = status.roles
    yield _gauge(
        *("role_processes", "Processes with a recent heartbeat.", "role"),
        [(one.name, len(one.living)) for one in roles],
    )
    yield _gauge(
        *("heartbeat_age_seconds", "Since any process of the role was heard from.", "role"),
        [(one.name, math.inf if one.seconds is None else one.seconds) for one in roles],
    )
    yield _gauge(
        *("other_key_processes", "Processes whose secret key is not this gate's.", "role"),
        [(one.name, len(one.with_another_key)) for one in roles],
    )
    yield _gauge(
        *("clock_offset_seconds", "How far the worst clock is ahead of the database's.", "role"),
        [(one.name, one.clock_offset) for one in roles],
    )
    yield _gauge(
        *("queue_stall_seconds", "Since a scheduled task last came through.", "queue"),
        status.stalls.items(),
    )
    yield _gauge(
        *("backlog_seconds", "The age of the oldest work that waits for a worker.", "backlog"),
        [(one.name, one.seconds or 0) for one in status.backlogs],
    )
    yield _gauge(
        *("failing_backlog_seconds", "The same for work whose receiver is failing.", "backlog"),
        [(one.name, one.failing_seconds or 0) for one in status.backlogs],
    )


def _gauge(name: str, meaning: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(f"hookgate_{name}", meaning, labels=[label])
    for key, value in values:
        family.add_metric([key], value)
    return family
