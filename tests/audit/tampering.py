"""What someone with full access to the database can do."""

from contextlib import contextmanager

from django.db import connection

from audit import postgres
from audit.integrity import triggers


@contextmanager
def unguarded():
    with connection.cursor() as cursor:
        if postgres.in_use():
            cursor.execute("SET session_replication_role = replica")
            try:
                yield
            finally:
                cursor.execute("RESET session_replication_role")
        else:
            for table in triggers.MAY_DELETE:
                cursor.execute(f"DROP TRIGGER {table}_update")
                cursor.execute(f"DROP TRIGGER {table}_delete")
            try:
                yield
            finally:
                triggers.install()
