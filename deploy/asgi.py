"""The service as ASGI apps. `serve` runs the gate and the pages in processes of their own."""

import os

import django
from django.conf import settings

from approvals.gate.http.asgi import App


def create_app() -> App:
    """The gate with the pages behind it in one process, for a server of your own."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deploy.settings")
    django.setup(set_prefix=False)
    from deploy.runtime import liveness
    from deploy.web.app import Pages

    return liveness.of_app(create_gate(Pages()), "pages")


def create_gate(pages: App) -> App:
    # These import models, so they have to wait until Django is set up.
    from approvals.gate.app import Gate
    from approvals.sessions.stores import LocalStore, RedisStore
    from deploy.runtime import liveness

    redis_url = settings.HOOKGATE_REDIS_URL
    store = RedisStore(redis_url) if redis_url else LocalStore()
    rates = settings.HOOKGATE_RATE_LIMIT, settings.HOOKGATE_ORG_RATE_LIMIT
    return liveness.of_app(Gate(pages, settings.HOOKGATE_DATA_DIR, store, *rates), "gate")
