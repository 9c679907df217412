import asyncio
import signal
import time

import pytest
import redis as redis_py

from approvals.sessions.deadlines import Deadline
from approvals.sessions.pipelining import Pipeline
from tests.support.programs import Redis


def test_each_reply_reaches_its_asker_whatever_happens_to_the_connection():
    async def echoes(line, words):
        return await asyncio.gather(*(line.ask("ECHO", word) for word in words))

    async def scenario(server):
        line, words = Pipeline(server.url, 30), [b"%d" % n * n for n in range(1, 200)]
        line.ask("ECHO", "given up on").cancel()
        assert await echoes(line, words) == words

        with redis_py.Redis.from_url(server.url) as other:
            assert other.client_kill_filter(_type="normal", skipme=True) == 1
        assert await echoes(line, words) == words

        assert isinstance(await line.ask("NOSUCHCOMMAND"), redis_py.ResponseError)
        assert await echoes(line, words) == words

        server.process.send_signal(signal.SIGSTOP)
        line._seconds = 0.05
        late = await echoes(line, words)
        server.process.send_signal(signal.SIGCONT)
        assert {type(one) for one in late} == {TimeoutError}
        line._seconds = 30
        assert await echoes(line, [b"fresh"]) == [b"fresh"]
        await line.close()

    with Redis() as server:
        asyncio.run(scenario(server))


def test_a_deadline_tells_its_own_end_from_a_cancellation():
    async def wait(seconds):
        with Deadline(seconds):
            await asyncio.Event().wait()

    async def scenario():
        with pytest.raises(TimeoutError):
            await wait(0)
        with Deadline(0):
            pass
        waiting = asyncio.create_task(wait(30))
        await asyncio.sleep(0.01)  # the deadline that was met must not strike here
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting

    asyncio.run(scenario())


def test_a_stalled_event_loop_uses_up_one_step_of_a_deadline():
    async def stall(steps):
        with Deadline(0.01, steps):
            time.sleep(0.02)
            for _ in range(5):
                await asyncio.sleep(0)

    asyncio.run(stall(steps=10))
    with pytest.raises(TimeoutError):
        asyncio.run(stall(steps=1))
