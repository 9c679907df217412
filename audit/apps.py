from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules


class AuditConfig(AppConfig):
    name = "audit"

    def ready(self) -> None:
        post_migrate.connect(_prepare, sender=self)
        autodiscover_modules("personal_data")


def _prepare(**_: Any) -> None:
    """Install triggers after every migration: SQLite drops them when it rebuilds a table."""
    from audit import postgres
    from audit.integrity import triggers

    if "audit_record" in connection.introspection.table_names():
        triggers.install()
        postgres.keep_partitions(timezone.now())
