"""What the children of `serve` do. Celery's are in `deploy.runtime.workers`."""

import ctypes
import os
import signal
import socket
import threading
from contextlib import suppress
from importlib import import_module

from django.conf import settings

from approvals.gate.http.asgi import App
from audit.ingest.shipper import Shipper
from audit.ingest.wakeups import Wakeups
from deploy.asgi import create_gate
from deploy.runtime import liveness, server
from deploy.runtime.certificates import Certificate
from policies.tenants.last_use import HookUses

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def gate(listener: socket.socket, tls: Certificate | None, pages: App) -> None:
    _give_back_large_blocks()
    # The pool's processes must not import from whichever folder `serve` was started in.
    os.environ["PYTHONSAFEPATH"] = "1"
    server.serve(create_gate(pages), listener, tls)


def pages(listener: socket.socket, tls: Certificate | None, secret: bytes, nice: int) -> None:
    from deploy.web.app import Pages

    _give_back_large_blocks()
    app = liveness.of_app(Pages(secret), "pages")
    # At low priority on a busy machine, loading the views would time out the first visitor.
    import_module(settings.ROOT_URLCONF)
    os.nice(nice)
    server.serve(app, listener, tls)


def shipper() -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    alive = liveness.Liveness("shipper")
    journal = settings.HOOKGATE_DATA_DIR / "journal"
    Shipper(journal, Wakeups().wake, HookUses()).run(stop, alive.progress)
    alive.stop()


def _give_back_large_blocks() -> None:
    """Once glibc has seen large blocks it keeps them, for each thread, and floods would add up."""
    with suppress(AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
