"""`/metrics`: the whole data folder's figures, whichever gate process is asked."""

import asyncio
import hmac
import itertools
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import Error
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from approvals.gate.http.asgi import Response, Send
from approvals.gate.metrics.counters import BOUNDS_US, Key, Publisher
from approvals.health.broker import queue_depth
from approvals.health.metrics import status_metrics
from approvals.health.status import Status, read_status_in_thread
from audit.ingest.journal import backlog_seconds, segment_sizes

STATUS_SECONDS = 3
_UNAUTHORIZED = {
    "error": "not_authenticated",
    "detail": "Set HOOKGATE_METRICS_TOKEN on the server, and send it as a bearer token.",
}
_COUNTERS = {
    "decision": ("hookgate_decisions", "Recorded hook events.", ["client", "verdict", "enforced"]),
    "refusal": ("hookgate_refusals", "Requests turned away without being judged.", ["rule"]),
    "fault": ("hookgate_faults", "Calls that met a fault of the service's own.", ["kind"]),
}
#: Apart from the threads that judge, so that a flood does not blind the operator.
_scrapes = ThreadPoolExecutor(2, "scrapes")


class Scraper:
    def __init__(self, publisher: Publisher, journal: Path) -> None:
        self._publisher, self._journal = publisher, journal
        self._status: Future[Status] | None = None

    async def answer(self, token: str, send: Send) -> None:
        wanted = settings.HOOKGATE_METRICS_TOKEN
        if not wanted or not hmac.compare_digest(token.encode(), wanted.encode()):
            await Response(401, _UNAUTHORIZED, ((b"www-authenticate", b"Bearer"),)).send(send)
            return
        text = await asyncio.wrap_future(_scrapes.submit(generate_latest, self))
        headers = [(b"content-type", CONTENT_TYPE_PLAIN_0_0_4.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": text})

    def collect(self) -> Iterator[Metric]:
        # A reading that hangs is waited for again, so that scrapes never pile up connections.
        if self._status is None or self._status.done():
            self._status = read_status_in_thread()
        reading = self._status
        totals: Counter[Key] = Counter()
        living = []
        for figures, alive in self._publisher.everyone():
            totals.update(figures)
            if alive:
                living.append(figures)
        yield from _counted(totals)
        stalest = min(one["refreshed",] for one in living)
        gauges = [
            ("gate_processes", "Gate processes that use this data folder.", len(living)),
            ("held_calls", "Calls waiting for a person.", sum(one["held",] for one in living)),
            ("snapshot_age_seconds", "Since the policy was last checked.", time.time() - stalest),
            *_journal_gauges(self._journal),
            *_queue_gauges(),
        ]
        for name, meaning, value in gauges:
            yield GaugeMetricFamily(f"hookgate_{name}", meaning, value)
        status = None
        with suppress(Error, TimeoutError):
            status = reading.result(STATUS_SECONDS)
        yield from status_metrics(status)


def _counted(totals: Counter[Key]) -> Iterator[Metric]:
    for kind, (name, meaning, labels) in _COUNTERS.items():
        family = CounterMetricFamily(name, meaning, labels=labels)
        for key, count in totals.items():
            if key[0] == kind:
                family.add_metric([str(label).lower() for label in key[1:]], count)
        yield family
    bounds = [*(str(bound / 1e6) for bound in BOUNDS_US), "+Inf"]
    counts = itertools.accumulate(totals["time", bucket] for bucket in range(len(bounds)))
    yield HistogramMetricFamily(
        "hookgate_decision_seconds",
        "From a request's headers to its record, for calls that were not held.",
        list(zip(bounds, counts, strict=True)),
        totals["microseconds",] / 1e6,
    )


def _journal_gauges(folder: Path) -> list[tuple[str, str, float]]:
    waiting, rejected = segment_sizes(folder), segment_sizes(folder / "rejected")
    free = shutil.disk_usage(folder if folder.exists() else folder.parent).free
    return [
        ("journal_backlog_bytes", "In segments not yet removed.", sum(waiting.values())),
        ("journal_backlog_seconds", "The oldest segment's age.", backlog_seconds(folder)),
        ("journal_rejected_bytes", "In lines that could not be stored.", sum(rejected.values())),
        ("journal_free_bytes", "Free on the journal's disk.", free),
    ]


def _queue_gauges() -> list[tuple[str, str, float]]:
    up = ("broker_up", "Whether the task queue could be read.")
    if (depth := queue_depth()) is None:
        return [(*up, 0)]
    return [(*up, 1), ("queue_depth", "Tasks that wait for a worker.", depth)]
