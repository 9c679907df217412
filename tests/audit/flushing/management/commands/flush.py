from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management.commands import flush
from django.db import connection, transaction
from django.utils import timezone

from audit import postgres
from tests.audit.tampering import unguarded

FILLED_BY_MIGRATE = {ContentType._meta.db_table, Permission._meta.db_table}


class Command(flush.Command):
    """Deletes past the trail's triggers. Django's TRUNCATE and refill take longer than a test."""

    def handle(self, **options):
        tables = set(connection.introspection.django_table_names(only_existing=True))
        with unguarded(), transaction.atomic(), connection.cursor() as cursor:
            for table in tables - FILLED_BY_MIGRATE | {"cache"}:  # which has no model
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
        postgres.keep_partitions(timezone.now())
