"""`/metrics`: the whole data folder's figures, whichever gate process is asked."""

import asyncio
import hmac
import itertools
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from celery import current_app
from django.conf import settings
from kombu.exceptions import ChannelError, KombuError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from redis import RedisError

from approvals.gate.asgi import Response, Send
from approvals.gate.metrics import BOUNDS_US, Key, Publisher
from audit.journal import SUFFIX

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
    waiting, now = _sizes(folder), time.time()
    started = []
    for name in waiting:
        with suppress(ValueError):  # a segment's name is a UUIDv7
            started.append((UUID(name).int >> 80) / 1000)
    rejected = _sizes(folder / "rejected")
    free = shutil.disk_usage(folder if folder.exists() else folder.parent).free
    return [
        ("journal_backlog_bytes", "In segments not yet removed.", sum(waiting.values())),
        ("journal_backlog_seconds", "The oldest segment's age.", now - min(started, default=now)),
        ("journal_rejected_bytes", "In lines that could not be stored.", sum(rejected.values())),
        ("journal_free_bytes", "Free on the journal's disk.", free),
    ]


def _sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(FileNotFoundError):  # shipped meanwhile
            sizes[path.stem] = path.stat().st_size
    return sizes


def _queue_gauges() -> list[tuple[str, str, float]]:
    up = ("broker_up", "Whether the task queue could be read.")
    options = {"max_retries": 0, "socket_timeout": 1, "socket_connect_timeout": 1}
    try:
        with current_app.connection_for_read(transport_options=options) as broker:
            queue = settings.CELERY_TASK_DEFAULT_QUEUE
            channel: Any = broker.default_channel
            depth = channel.queue_declare(queue, passive=True).message_count
    except ChannelError:  # Redis keeps no empty list
        depth = 0
    except (KombuError, RedisError, OSError):
        return [(*up, 0)]
    return [(*up, 1), ("queue_depth", "Tasks that wait for a worker.", depth)]
