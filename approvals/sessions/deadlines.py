"""A time limit for what every call does."""

import asyncio


class Deadline:
    """As `asyncio.timeout`, which would take a twentieth of a decision's time.

    Of several `steps`, a stall of the event loop uses up only one, so it is not blamed on a peer.
    """

    __slots__ = ("_passed", "_task", "_timer")

    def __init__(self, seconds: float, steps: int = 1) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task, self._passed = task, False
        self._step(seconds / steps, steps)

    def _step(self, seconds: float, left: int) -> None:
        if left:
            self._timer = self._task.get_loop().call_later(seconds, self._step, seconds, left - 1)
        else:
            self._passed = True
            self._task.cancel()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        if self._passed and not self._task.uncancel() and kind is asyncio.CancelledError:
            raise TimeoutError
