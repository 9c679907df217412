"""What a worker does about a stored credential that its secret key does not open.

Either this worker is set up wrongly and another can do the work, or the key has changed for good.
So it uses up no attempt, and tells the operator at once but the admins only when the trouble lasts.
"""

import logging
import time
from uuid import UUID

log = logging.getLogger(__name__)

LOG_EVERY_SECONDS, LASTING_SECONDS = 60, 300
#: For each row's id, when the trouble began and when it was last logged.
_seen: dict[UUID, tuple[float, float]] = {}


def report(what: str, row_id: UUID) -> bool:
    """Log the cause. True once it has lasted, so that the row should show it."""
    now = time.monotonic()
    began, logged = _seen.get(row_id, (now, float("-inf")))
    if now - logged > 2 * LOG_EVERY_SECONDS:  # another worker did the work in between
        began = now
    if now - logged >= LOG_EVERY_SECONDS:
        _seen[row_id] = began, now
        log.error(
            "The %s %s was stored under another secret key, so its work is left waiting. Give this"
            " worker the same HOOKGATE_SECRET_KEY as the gates.",
            what,
            row_id,
        )
    return now - began >= LASTING_SECONDS
