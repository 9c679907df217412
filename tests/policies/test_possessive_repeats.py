"""Before 3.11.5, Python's `(?:ab)*+` keeps what a failed last round took. Debian 12 has 3.11.2.

The shell reader then raised on everyday commands. `(?>ab)*+` means the same, and is right there.
"""

import re
from importlib import import_module
from pathlib import Path
from re import _constants as codes
from re import _parser as parser

ROOT = Path(__file__).parents[2]
SAFE = {codes.ATOMIC_GROUP, codes.LITERAL, codes.NOT_LITERAL, codes.IN, codes.ANY}


def is_unsafe(part):
    if isinstance(part, tuple) and part and part[0] is codes.POSSESSIVE_REPEAT:
        (first, _), *more = part[1][2]
        if more or first not in SAFE:
            return True
    return isinstance(part, tuple | list | parser.SubPattern) and any(map(is_unsafe, part))


def patterns_in(values):
    for value in values:
        if isinstance(value, re.Pattern):
            yield value
        elif isinstance(value, dict):
            yield from (one for one in value.values() if isinstance(one, re.Pattern))


def test_every_possessive_group_is_atomic():
    assert is_unsafe(parser.parse("x|(y(?:ab)*+)"))
    modules = [
        import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for package in ("approvals", "audit", "policies")
        for path in (ROOT / package).rglob("*.py")
        if re.search(r"[)}][*+?]\+", path.read_text())
    ]
    patterns = [one for module in modules for one in patterns_in(vars(module).values())]
    assert len(patterns) > 20
    assert not [one for one in patterns if is_unsafe(parser.parse(one.pattern, one.flags))]
