"""Which queue each task goes to, and how often the schedule starts it."""

DEFAULT = "hookgate"
#: By queue: how many tasks its worker process runs at once.
THREADS = {DEFAULT: 8}
ROUTES: dict[str, dict[str, str]] = {}
SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": 30}}
    for task, seconds in {
        "policies.sweep": 3,
        "policies.expire": 600,
        "replay.sweep": 10,
        "holds.sweep": 3,
        "mcp.sweep": 2,
        "audit.sweep": 5,
        "rollups.sweep": 3,
        "rollups.forget": 3600,
    }.items()
}
