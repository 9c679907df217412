"""How many tasks wait in Celery's queues."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from celery import current_app
from kombu.exceptions import ChannelError, KombuError
from redis import RedisError

_IMPATIENT = {"max_retries": 0, "socket_timeout": 1, "socket_connect_timeout": 1}


def queue_names() -> list[str]:
    return list(current_app.amqp.queues)


def queue_depth(queues: Iterable[str] = ()) -> int | None:
    """In these queues, or else in all. None if the broker cannot be read."""
    depth = 0
    try:
        with current_app.connection_for_read(transport_options=_IMPATIENT) as broker:
            channel: Any = broker.default_channel
            for queue in queues or queue_names():
                with suppress(ChannelError):  # Redis keeps no empty list
                    depth += channel.queue_declare(queue, passive=True).message_count
    except (KombuError, RedisError, OSError):
        return None
    return depth
