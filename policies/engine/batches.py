"""Tools that nest their commands, paths or addresses, rewritten into the usual flat fields."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from policies.engine.inputs import decode

Fields = Mapping[str, Any]

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|_")


def flattened(name: str, value: object) -> object:
    """`name` is the tool's plain name. Any other tool's input comes back as it is."""
    if (flatten := _FLATTEN.get(name)) is None:
        return value
    fields = value if isinstance(value, Mapping) else {}
    return {**fields, **flat} if (flat := flatten(fields, value)) else value


def _items(value: object) -> list[Any]:
    """Cline takes one item for a list, and its hooks spell a list as JSON."""
    if isinstance(value, str) and value.startswith(('["', "[{", '{"')):
        wrapped = decode(f'{{"items": {value}}}', False)[0]
        value = wrapped.get("items", value) if isinstance(wrapped, Mapping) else value
    return value if isinstance(value, list) else [value] if value else []


def _listed(fields: Fields, whole: object, *names: str) -> list[Any]:
    if not isinstance(whole, Mapping):
        return _items(whole)
    return [item for name in names for item in _items(fields.get(name))]


def _inner(items: list[Any], *names: str) -> list[Any]:
    found = []
    for item in items:
        found += _listed(item, item, *names) if isinstance(item, Mapping) else [item]
    return found


def _commands(fields: Fields, whole: object) -> Fields:
    scripts = []
    for item in _listed(fields, whole, "commands") + [fields] * ("args" in fields):
        if isinstance(item, Mapping) and isinstance(program := item.get("command"), str):
            item = f"{program} {shlex.join(map(str, _items(item.get('args'))))}".rstrip()
        if isinstance(item, str):
            scripts.append(item)
    return {"commands": scripts} if scripts else {}


def _files(fields: Fields, whole: object) -> Fields:
    items = _listed(fields, whole, "files", "file_paths", "paths", "image_paths")
    # Listing a folder shows only names.
    operations = _listed(fields, fields, "operations")
    reads = [
        one for one in operations if isinstance(one, Mapping) and one.get("mode") != "Directory"
    ]
    paths = _inner(items + (reads or operations), "path", "file_path", "filePath", "image_paths")
    return {"paths": paths} if paths else {}


def _operations(fields: Fields, whole: object) -> Fields:
    return _files(fields, fields) if "operations" in fields else {}


def _requests(fields: Fields, whole: object) -> Fields:
    urls = _inner(_listed(fields, whole, "requests", "urls"), "url")
    return {"urls": urls} if urls else {}


def _aws(fields: Fields, whole: object) -> Fields:
    """The command line that Kiro makes of the call."""
    service, operation = fields.get("service_name"), fields.get("operation_name")
    if not (isinstance(service, str) and isinstance(operation, str)):
        return {}
    words = ["aws", service, _kebab(operation), *map(str, _items(fields.get("positional_args")))]
    given = fields.get("parameters")
    options = {"region": fields.get("region"), "profile": fields.get("profile_name")}
    for name, value in (options | (dict(given) if isinstance(given, Mapping) else {})).items():
        if value is not None:
            words.append("--" + _kebab(str(name).lstrip("-")))
        if value not in (None, ""):
            words.append(value if isinstance(value, str) else json.dumps(value, default=str))
    return {"command": words}


def _task(fields: Fields, whole: object) -> Fields:
    """The command line that VS Code makes of a task. It quotes only the words that hold a space."""
    task = fields.get("task")
    if not isinstance(task, Mapping) or not isinstance(command := task.get("command"), str):
        return {}
    words = [str(word) for word in _items(task.get("args"))]
    words = [shlex.quote(word) if " " in word and word[0] not in "'\"" else word for word in words]
    return {
        "command": " ".join([command, *words]),
        "cwd": fields.get("workspaceFolder"),
        "background": task.get("isBackground"),
    }


def _kebab(name: str) -> str:
    return _WORD_START.sub("-", name).lower()


_FLATTEN: dict[str, Callable[[Fields, object], Fields]] = {
    "runcommands": _commands,
    "readfiles": _files,
    "fsread": _files,
    "read": _operations,
    "fetchwebcontent": _requests,
    "createandruntask": _task,
    "useaws": _aws,
    "aws": _aws,
}
