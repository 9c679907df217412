"""Redis commands, one to a line.

The verb is the command in lower case (`flushall`, `flushdb`, `del`, `shutdown`), with its
subcommand where it has one (`config set`, `cluster reset`, `script flush`). `flushall` and
`flushdb` are unbounded, and so is a `del` or `unlink` of every key from a Lua script.
"""

import re

from policies.engine.effects import Statement
from policies.engine.languages.values import SHOWN
from policies.engine.steps import Line, Source, Step

_GROUPS = {"acl", "client", "cluster", "config", "debug", "function", "memory", "module", "script"}
_FLUSHES = {"flushall", "flushdb"}
_LUA_CALL = re.compile(r"""redis\.p?call\(\s*\\?['"](\w+)""")
_EVERY_KEY = re.compile(r"""['"]keys\\?['"]\s*,\s*\\?['"]\*\\?['"]|\s0\s+['"]?\*['"]?$""")


def read_redis(text: str, source: Source | None = None) -> list[Step]:
    steps: list[Step] = []
    for number, line in enumerate(text.split("\n"), 1):
        lower, shown = line.strip().lower(), line.strip()[:SHOWN]
        words = [word.strip("'\";") for word in lower.split(maxsplit=3)]
        if words and words[0].isdigit():
            del words[0]  # redis-cli takes a number of repeats first
        if not words or words[0].startswith("#"):
            continue
        steps += [Line(number)] if source else []
        verb = " ".join(words[:2]) if words[0] in _GROUPS else words[0]
        steps.append(Statement("redis", verb, verb in _FLUSHES, shown))
        if verb == "eval":
            every_key = bool(_EVERY_KEY.search(lower))
            for called in dict.fromkeys(_LUA_CALL.findall(lower)):
                unbounded = called in _FLUSHES or (every_key and called in ("del", "unlink"))
                steps.append(Statement("redis", called, unbounded, shown))
    return steps
