"""The gate, mounted in front of Django."""

import os
from typing import cast

from django.conf import settings
from django.core.asgi import get_asgi_application

from approvals.gate.asgi import App


def create_app() -> App:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deploy.settings")
    pages = cast(App, get_asgi_application())

    # These import models, so they have to wait until Django is set up.
    from approvals.gate.app import Gate
    from approvals.sessions.stores import LocalStore, RedisStore
    from deploy import liveness
    from deploy.admission import Admission

    redis_url = settings.HOOKGATE_REDIS_URL
    store = RedisStore(redis_url) if redis_url else LocalStore()
    rates = settings.HOOKGATE_RATE_LIMIT, settings.HOOKGATE_ORG_RATE_LIMIT
    return liveness.of_gate(Gate(Admission(pages), settings.HOOKGATE_DATA_DIR, store, *rates))
