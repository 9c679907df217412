"""Scripts for the MongoDB shell.

The verb is the method in lower case: `dropdatabase`, `drop`, `dropuser`, `dropallusers`,
`dropindex`, `dropindexes`, `shutdownserver`, `deletemany`, `remove`, `updatemany`, `find` and
so on. `deletemany`, `remove` and `updatemany` are unbounded when their filter is empty. A
command document given to `runCommand` or `adminCommand` has the verb of the method like it.
"""

import re

from policies.engine.effects import Statement
from policies.engine.languages.values import SHOWN
from policies.engine.steps import Line, Source, Step

_TOKEN = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)
    |(?:\.\s*+(?P<method>\w++)|\[["'](?P<quoted>\w++)["']\])\s*+\(
    |"(?>[^"\\\n]++|\\.)*+"?|'(?>[^'\\\n]++|\\.)*+'?|`(?>[^`\\]++|\\.)*+`?""",
    re.S | re.X,
)
_NO_FILTER = re.compile(r"\s*+(?:\)|\{\s*+\}\s*+[,)])")
_FIRST_KEY = re.compile(r"""\s*+\{?\s*+["']?(\w+)""")
_MANY = {"deletemany", "remove", "updatemany"}


def read_mongo(text: str, source: Source | None = None) -> list[Step]:
    steps: list[Step] = []
    shown = text.strip()[:SHOWN]
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        verb = (token["method"] or token["quoted"] or "").lower()
        if verb in ("runcommand", "admincommand") and (key := _FIRST_KEY.match(text, token.end())):
            verb = "shutdownserver" if key[1] == "shutdown" else key[1].lower()
        if verb and source:
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            near = text[max(counted - SHOWN // 2, 0) : counted].rpartition("\n")[2]
            shown = (near + text[counted : counted + SHOWN // 2].partition("\n")[0]).strip()
            steps.append(Line(line))
        if verb:
            unbounded = verb in _MANY and bool(_NO_FILTER.match(text, token.end()))
            steps.append(Statement("mongo", verb, unbounded, shown))
    return steps
