"""Celery's processes: a worker for each queue, and the scheduler."""

import warnings

from deploy.runtime import queues


def worker(queue: str = queues.DEFAULT) -> None:
    from deploy.celery import app

    # That warning is about pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    pool = ["--pool=threads", f"--concurrency={queues.THREADS[queue]}"]
    app.start(["--quiet", "worker", f"--queues={queue}", *pool, *alone])


def scheduler() -> None:
    from deploy.celery import app

    # Every task is a sweep that can run at any time, so the schedule needs no file.
    app.start(["--quiet", "beat", "--scheduler=celery.beat:Scheduler", "--max-interval=1"])
