import asyncio

from approvals.sessions.stores import RedisStore, StoreAway
from tests.support.deployments import frozen
from tests.support.programs import Redis


def test_only_one_call_waits_to_learn_whether_a_frozen_redis_is_back():
    async def calls(server):
        store = RedisStore(server.url)

        async def waiting_after_a_rest():
            store._resting_until = 1
            reads = [asyncio.create_task(store.read_all(["a", "b"], 1)) for _ in range(5)]
            await asyncio.sleep(0)
            waiting = sum(not read.done() for read in reads)
            return waiting, await asyncio.gather(*reads, return_exceptions=True)

        with frozen(server.process.pid):
            waiting, results = await waiting_after_a_rest()
        assert (waiting, {type(one) for one in results}) == (1, {StoreAway})
        while (await waiting_after_a_rest())[1][0] != [b"", b""]:
            pass
        assert await store.swap({"a": (b"", b"1")}, 1)
        await store.close()

    with Redis() as server:
        asyncio.run(asyncio.wait_for(calls(server), 30))
