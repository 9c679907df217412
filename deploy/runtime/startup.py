"""Makes the database ready for `serve`, or says why that cannot be done."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from django.core.management import CommandError
from django.db import Error, connection

from approvals.health import database
from deploy.runtime import preflight
from deploy.runtime.migration import migrate

log = logging.getLogger(__name__)
T = TypeVar("T")

QUIET_SECONDS = 15
RETRY_SECONDS = 1


def prepare_database() -> None:
    # Behind a pooler whose server is down, a query waits for minutes before it fails.
    notice = threading.Timer(
        QUIET_SECONDS, log.warning, ["Still waiting for the database to answer, or to be migrated"]
    )
    notice.daemon = True
    notice.start()
    try:
        if database.is_read_only():
            raise CommandError(database.READ_ONLY)
        migrate()
        preflight.warn_of_another_key()
    except Error as error:
        raise CommandError(
            f"{database.describe(error)}\nCheck HOOKGATE_DATABASE_URL. Hookgate needs PostgreSQL 14"
            " or later, with pg_trgm."
        ) from error
    finally:
        notice.cancel()


def once_database_is_ready(then: Callable[[], T]) -> T:
    """Tries for as long as it takes, since a gate is answering by its saved policy meanwhile."""
    logged = ""
    while True:
        try:
            prepare_database()
            return then()
        except (CommandError, Error) as error:
            if logged != (logged := str(error)):
                log.error("Gates keep to their saved policy, and all else waits. %s", error)
            connection.close()
        time.sleep(RETRY_SECONDS)
