"""Loaded by each Python that runs on a shifted clock.

Under libfaketime 0.9.10, `time.sleep` of Python 3.11 fails with EINVAL, because its deadline on the
monotonic clock is shifted too: https://github.com/wolfcw/libfaketime/issues/426
"""

import select
import time


def sleep(seconds):
    select.select([], [], [], seconds)


time.sleep = sleep
