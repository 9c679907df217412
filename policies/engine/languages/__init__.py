"""Readers for the languages other than Bash. Each turns text into steps."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from policies.engine.languages.cmd import read_cmd
from policies.engine.languages.loose_files import read_file_loosely
from policies.engine.languages.mongo import read_mongo
from policies.engine.languages.node_files import read_node_file
from policies.engine.languages.one_liners import read_loosely
from policies.engine.languages.patch import read_patch
from policies.engine.languages.powershell import read_powershell
from policies.engine.languages.python import read_python
from policies.engine.languages.python_files import read_python_file
from policies.engine.languages.redis import read_redis
from policies.engine.languages.sql import read_sql
from policies.engine.steps import Source, Step

_READERS: dict[str, Callable[[str], Sequence[Step]]] = {
    "cmd": read_cmd,
    "mongo": read_mongo,
    "node": partial(read_loosely, "node"),
    "patch": read_patch,
    "perl": partial(read_loosely, "perl"),
    "python": read_python,
    "redis": read_redis,
    **{name: partial(read_loosely, name) for name in ("php", "r", "ruby")},
    "sql": read_sql,
}
#: The same for a file. These say on which line each step is written.
_FILE_READERS: dict[str, Callable[[str, Source], Sequence[Step]]] = {
    "cmd": read_cmd,
    "mongo": read_mongo,
    "node": read_node_file,
    "perl": partial(read_loosely, "perl"),
    "python": read_python_file,
    "redis": read_redis,
    **{name: partial(read_file_loosely, name) for name in ("go", "php", "r", "ruby")},
    "sql": read_sql,
}


def read_steps(
    language: str,
    text: str,
    inherited: Mapping[str, str] | None = None,
    source: Source | None = None,
) -> list[Step]:
    """What the text would do, in order. A language with no reader gives no steps."""
    if language == "powershell":
        return read_powershell(text, inherited, source)
    if source and language in _FILE_READERS:
        return list(_FILE_READERS[language](text, source))
    reader = _READERS.get(language)
    return list(reader(text)) if reader else []
