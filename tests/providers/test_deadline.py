import asyncio

import pytest

from seatau_harness.providers.deadline import Deadline, DeadlineQueue

SECONDS = 0.05


async def seconds_until_timeout(queue):
    loop = asyncio.get_running_loop()
    started = loop.time()
    with pytest.raises(TimeoutError), Deadline(queue):
        await loop.create_future()
    return loop.time() - started


def test_each_deadline_of_a_queue_gets_its_whole_time():
    async def scenario():
        queue = DeadlineQueue(SECONDS)
        with Deadline(queue):  # it sets the timer, which is too early for those below
            pass
        await asyncio.sleep(SECONDS / 5)
        together = await asyncio.gather(*(seconds_until_timeout(queue) for _ in range(3)))
        return *together, await seconds_until_timeout(queue)  # after the queue has run empty

    assert min(asyncio.run(asyncio.wait_for(scenario(), 30))) >= SECONDS
