"""Readers for the languages other than Bash. Each turns text into steps."""

from collections.abc import Callable, Sequence

from policies.engine.languages.mongo import read_mongo
from policies.engine.languages.patch import read_patch
from policies.engine.languages.redis import read_redis
from policies.engine.languages.sql import read_sql
from policies.engine.steps import Step

_READERS: dict[str, Callable[[str], Sequence[Step]]] = {
    "mongo": read_mongo,
    "patch": read_patch,
    "redis": read_redis,
    "sql": read_sql,
}


def read_steps(language: str, text: str) -> list[Step]:
    """What the text would do, in order. A language with no reader gives no steps."""
    reader = _READERS.get(language)
    return list(reader(text)) if reader else []
