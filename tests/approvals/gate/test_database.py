import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from approvals.gate.database import Database


@pytest.mark.parametrize("turns", range(3))
def test_a_read_that_is_cancelled_as_it_ends_stays_cancelled(monkeypatch, turns):
    """Or the poller would go on, and the gate would never finish stopping."""
    work = Future()
    monkeypatch.setattr(ThreadPoolExecutor, "submit", lambda *_: work)

    async def cancel_a_read():
        reading = asyncio.create_task(Database("test").read(30, int))
        await asyncio.sleep(0)
        work.set_result(0)
        for _ in range(turns):
            await asyncio.sleep(0)
        asked = reading.cancel()
        await asyncio.wait([reading])
        assert reading.cancelled() == asked

    asyncio.run(cancel_a_read())
