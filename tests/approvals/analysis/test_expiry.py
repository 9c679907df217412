from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.db import connection

from approvals.analysis import tasks


def test_sign_ins_and_counted_attempts_are_removed_once_they_expire(db):
    for name, seconds in (("old", -60), ("live", 3600)):
        session = SessionStore()
        session["name"] = name
        session.set_expiry(seconds)
        session.create()
        cache.set(name, True, seconds)
    tasks.expire()
    assert [one.get_decoded()["name"] for one in Session.objects.all()] == ["live"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key FROM cache")
        assert cursor.fetchall() == [(cache.make_key("live"),)]
