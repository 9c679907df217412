"""Removes what signing in leaves behind. Django only ignores it once it has expired."""

from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django.utils import timezone


def forget_sign_ins() -> None:
    SessionStore.clear_expired()
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:  # attempts are counted there, by network address
        cursor.execute("DELETE FROM cache WHERE expires < %s", [now])
