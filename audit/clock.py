"""The time that leases and back-offs go by."""

from datetime import datetime

from django.db import connection
from django.utils import timezone


def now() -> datetime:
    """The database's time, which every role agrees on however wrong its own clock is."""
    if connection.vendor == "sqlite":  # it is on this machine
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        moment: datetime = cursor.fetchone()[0]
    return moment
