"""The Celery app. Its broker is Redis, or a folder when embedded."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deploy.settings")
# `serve` has checked the project already, and the checks would import every page.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("hookgate")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()
