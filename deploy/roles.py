"""The processes that `serve` runs."""

import ctypes
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from django.conf import settings
from setproctitle import setproctitle

from approvals.gate.asgi import App
from audit.shipper import Shipper
from audit.wakeups import Wakeups
from deploy import watchdog
from deploy.asgi import create_app
from deploy.certificates import Certificate
from deploy.liveness import Liveness

log = logging.getLogger(__name__)

BUFFER_BYTES = 64 * 1024
#: Seconds without a pulse that are allowed to the gates' parent, and to a gate while it starts.
PATIENCE = 60
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def gate(host: str, port: int, workers: int, tls: Certificate | None = None) -> None:
    from granian import Granian
    from granian.constants import HTTPModes, Interfaces, SSLProtocols
    from granian.http import HTTP1Settings
    from granian.log import LogLevels

    _give_back_large_blocks()
    static = {"hookgate": "frontend", "django_htmx": "django_htmx"}
    Granian(
        "deploy.roles:gate_process",
        factory=True,
        interface=Interfaces.ASGI,
        http=HTTPModes.http1,
        # Each open connection keeps its buffer, a stranger's too. It also bounds the headers.
        http1_settings=HTTP1Settings(max_buffer_size=BUFFER_BYTES),
        websockets=False,
        address=host,
        port=port,
        workers=workers,
        ssl_cert=tls.chain if tls else None,
        ssl_key=tls.key if tls else None,
        ssl_protocol_min=SSLProtocols.tls12,  # the Python that comes with macOS knows no later one
        process_name="hookgate gate",
        # Each agent keeps a connection open, and one that waits for a place runs unguarded.
        backpressure=50_000,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
        # Its own messages go through our handler too, which masks secrets.
        log_dictconfig=settings.LOGGING
        | {"loggers": {**settings.LOGGING["loggers"], "_granian": {}}},
        static_path_route=[f"/static/{folder}" for folder in static],
        static_path_mount=[
            Path(str(files(package) / "static" / folder)) for folder, package in static.items()
        ],
        static_path_expires=300,
    ).serve()


def gate_process() -> App:
    end_with_parent()
    watchdog.pulse(PATIENCE)
    with crashes_logged("gate"):
        return create_app()


def _give_back_large_blocks() -> None:
    """Once glibc has seen large blocks it keeps them, for each thread, and floods would add up."""
    with suppress(AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)


def shipper() -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    liveness = Liveness("shipper")
    Shipper(settings.HOOKGATE_DATA_DIR / "journal", Wakeups().wake).run(stop, liveness.progress)
    liveness.stop()


def run(name: str, work: Callable[..., None], *arguments: Any) -> None:
    """The life of a child of `serve`."""
    setproctitle(f"hookgate {name}")
    # Ctrl-C reaches every process at once, but `serve` stops them in the right order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent(pulsing=work is gate)
    logging.captureWarnings(True)
    with crashes_logged(name):
        work(*arguments)


@contextmanager
def crashes_logged(name: str) -> Iterator[None]:
    """Through the log, a traceback has its secrets masked and its cause told to `serve`."""
    try:
        yield
    except Exception:
        log.exception("The %s crashed", name)
        sys.exit(1)


def end_with_parent(pulsing: bool = False) -> None:
    """A process that outlived a killed parent would hold its port and its work for ever.

    `pulsing` is for the gates' own parent, whose only work is to be there when one of them ends.
    """

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
            if pulsing:
                watchdog.pulse(PATIENCE)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
