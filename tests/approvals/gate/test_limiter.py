import asyncio

import pytest

from approvals.gate.limits.limiter import Busy, Limiter


def test_keys_that_wait_are_served_in_rotation():
    limiter, served = Limiter(each=2, total=1), []

    async def work(key):
        async with limiter.turn(key):
            served.append(key)
            await asyncio.sleep(0)

    async def crowd():
        await asyncio.gather(*map(work, "aaaaabbc"))

    asyncio.run(crowd())
    assert ("".join(served), limiter.used) == ("aabcabaa", 0)


def test_a_waiter_that_gives_up_or_is_cancelled_takes_no_turn_with_it():
    limiter = Limiter(1)

    async def wait(seconds=None):
        async with limiter.turn("a", seconds):
            pass

    async def run():
        assert limiter.try_take("a")
        with pytest.raises(Busy):
            await wait(0)
        cancelled, patient = asyncio.create_task(wait()), asyncio.create_task(wait(30))
        await asyncio.sleep(0)
        limiter.give_back("a")
        cancelled.cancel()  # just as its turn has come
        await patient

    asyncio.run(run())
    assert limiter.used == 0


def test_each_key_is_sure_of_its_part_when_the_total_is_used_up():
    limiter = Limiter(each=10, total=10, assured=2)
    taken = [limiter.try_take(*one) for one in (("a", 10), ("a", 1), ("b", 2), ("b", 1))]
    assert taken == [True, False, True, False]
