"""The processes that `serve` runs: `python -m deploy.roles ROLE`."""

import os
import signal
import sys
import threading
from importlib.resources import files
from pathlib import Path

import django
from django.conf import settings


def gate(host: str, port: str, workers: str) -> None:
    from granian import Granian
    from granian.constants import HTTPModes, Interfaces
    from granian.log import LogLevels

    Granian(
        "deploy.asgi:create_app",
        factory=True,
        interface=Interfaces.ASGI,
        http=HTTPModes.http1,
        websockets=False,
        address=host,
        port=int(port),
        workers=int(workers),
        # Each agent keeps a connection open, and one that waits for a place runs unguarded.
        backpressure=50_000,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_level=LogLevels.warning,
        static_path_route=["/static"],
        static_path_mount=[Path(str(files("frontend") / "static"))],
        static_path_expires=300,
    ).serve()


def shipper() -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    # Ctrl-C reaches every process at once. This one waits for `serve`, to ship the last records.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    django.setup()
    import deploy.celery  # noqa: F401  (wake-ups are sent through it)
    from audit.shipper import Shipper
    from audit.wakeups import Wakeups

    Shipper(settings.HOOKGATE_DATA_DIR / "journal", Wakeups().wake).run(stop)


def worker() -> None:
    from deploy.celery import app

    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool=threads", "--concurrency=4", *alone])


def scheduler() -> None:
    from deploy.celery import app

    # Every task is a sweep that can run at any time, so the schedule needs no file.
    app.start(["--quiet", "beat", "--scheduler=celery.beat:Scheduler", "--max-interval=1"])


def _end_with_parent() -> None:
    """`serve` holds the other end of our input, so it closes when `serve` is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    role = sys.argv[1]
    if role == "gate":
        gate(*sys.argv[2:])
    else:
        {"shipper": shipper, "worker": worker, "scheduler": scheduler}[role]()
