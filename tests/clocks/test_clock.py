import time
from email.utils import parsedate_to_datetime

import psycopg
import pytest

from tests.support.programs import CLOCK


@pytest.mark.skipif(not CLOCK, reason="runs with make test-clocks")
def test_the_service_and_the_database_share_the_shifted_clock(service, postgres):
    before = int(time.time())
    served = parsedate_to_datetime(service.http.get("/healthz").headers["Date"])
    with psycopg.connect(postgres.url()) as connection:
        now, zone = connection.execute("SELECT now(), current_setting('TimeZone')").fetchone()
    assert before - 60 <= served.timestamp() <= time.time()  # servers cache this header
    assert before <= now.timestamp() <= time.time()
    assert zone == CLOCK["TZ"]
