"""The functions of a Python file that a runner calls: tests, tasks and management commands."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from policies.engine.languages.python_arguments import Function, decorators
from policies.engine.languages.values import Value
from policies.engine.steps import Source

_TESTS = re.compile(r"test_\w*\.py|\w*_test\.py|conftest\.py")
_TEST = re.compile(r"test|set_?up|tear_?down", re.I)
#: By the file's name: the decorator of a task, and what the task is given.
_TASKS = {
    "noxfile.py": ("session", "nox.Session"),
    "tasks.py": ("task", "invoke.Context"),
    "fabfile.py": ("task", "invoke.Context"),
}


def entry_points(
    source: Source, functions: Sequence[Function]
) -> Iterator[tuple[Function, list[Value]]]:
    name, given = posixpath.basename(source.path), source.args or ()
    if _TESTS.fullmatch(name):
        for function in functions:
            if _TEST.match(function.name) or "fixture" in decorators(function):
                yield function, []
    elif "/management/commands/" in source.path:
        yield from ((function, []) for function in functions if function.name == "handle")
    elif name in _TASKS:
        decorator, context = _TASKS[name]
        asked = {word.replace("-", "_") for word in given}
        for function in functions:
            if decorator in decorators(function) and (function.name in asked or "*" in asked):
                yield function, [Value(name=context)]
