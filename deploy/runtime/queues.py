"""Which queue each task goes to, and how often the schedule starts it."""

from typing import Any

DEFAULT = "hookgate"
#: For what a person or an agent is waiting on. Its process computes nothing heavy.
URGENT = "urgent"
#: By queue: how many tasks its worker process runs at once. Tasks are brief, as they hand slow
#: work to the lanes of `audit.support.lanes`.
THREADS = {DEFAULT: 3, URGENT: 2}
#: A queue that holds this many messages takes no more. The schedule finds the work again later.
MOST_MESSAGES = 500
ROUTES = {
    task: {"queue": URGENT}
    for task in ("holds.notify", "holds.deliver", "mcp.sweep", "mcp.reconnect")
}
# No message expires: Celery would compare the sender's clock with the worker's.
SCHEDULE: dict[str, dict[str, Any]] = {
    task: {"task": task, "schedule": seconds}
    for task, seconds in {
        "policies.sweep": 3,
        "policies.expire": 600,
        "fleet.expire": 600,
        "replay.sweep": 10,
        "holds.notify": 1,
        "holds.sweep": 3,
        "mcp.sweep": 2,
        "audit.push": 1,
        "audit.sweep": 5,
        "rollups.sweep": 3,
        "rollups.forget": 3600,
        "erasures.sweep": 5,
        "submissions.expire": 300,
    }.items()
}
SCHEDULE |= {
    f"health.tick.{queue}": {
        "task": "health.tick",
        "schedule": 5,
        "args": [queue],
        "options": {"queue": queue},
    }
    for queue in THREADS
}
