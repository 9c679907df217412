"""Prints, as JSON, the names that other programs can rely on in the checkout that it is run in."""

import argparse
import contextlib
import hashlib
import importlib
import inspect
import io
import json
import os
import re
import sys
from pathlib import Path
from unittest import mock

MODULES = (
    *("deploy.cli", "deploy.asgi", "deploy.celery", "policies.packs", "policies.engine"),
    *(f"policies.engine.{name}" for name in ("calls", "effects", "reading", "verdicts")),
    *(f"policies.engine.{name}" for name in ("languages", "programs", "rules", "shell")),
)


def variables_read():
    """Sets Django up, and returns the HOOKGATE_* variables that it looked at."""
    import django

    with mock.patch.object(os.environ, "get", wraps=os.environ.get) as get:
        django.setup()
    return sorted({one.args[0] for one in get.mock_calls if one.args[0].startswith("HOOKGATE_")})


def parameters(function):
    """The name and kind of each, and whether it must be given."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        [one.name, one.kind.name, one.default is one.empty and "VAR" not in one.kind.name]
        for one in found
    ]


def exported(module):
    for name, value in vars(module).items():
        # What it merely imports is not its own, unless it says so.
        defined = inspect.isclass(value) or inspect.isroutine(value)
        own = value.__module__ == module.__name__ if defined else name.isupper() or name == "app"
        if name in getattr(module, "__all__", ()) or (own and not name.startswith("_")):
            yield name


def names_in(module, wanted):
    for name in (*exported(module), *wanted):
        if not hasattr(module, name):
            continue
        value = getattr(module, name)
        yield name, parameters(value) if callable(value) else None
        for base in value.__mro__ if inspect.isclass(value) else ():
            for member in vars(base) if base.__module__.startswith("policies.") else ():
                if not member.startswith("_"):
                    found = getattr(value, member, None)
                    yield f"{name}.{member}", parameters(found) if callable(found) else None


def commands_in(name, parser):
    """Each command's flags and their choices, and what it demands."""
    accepts, demands = [], []
    for place, action in enumerate(one for one in parser._actions if not one.option_strings):
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from commands_in(f"{name} {word}", inner)
        else:
            accepts.append(f"argument {place + 1}")
            demands += accepts[-1:] * action.required
    for action in parser._actions:
        for flag in action.option_strings:
            accepts += [flag, *(f"{flag} {choice}" for choice in action.choices or ())]
            demands += [flag] * action.required
    yield name, {"accepts": accepts, "demands": demands}


def commands():
    from django.core.management import get_commands, load_command_class

    from deploy.cli import main

    for name, app in get_commands().items():
        if app == "deploy":
            yield from commands_in(name, load_command_class(app, name).create_parser("", name))
    sys.argv[1:] = ["connect", "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as usage, contextlib.suppress(SystemExit):
        main()
    words = re.findall(r"--[a-z-]+|(?<=connect )[a-z]+", usage.getvalue())
    yield "connect", {"accepts": sorted(set(words)), "demands": []}


def migrations():
    from django.db.migrations.loader import MigrationLoader

    for (app, name), migration in MigrationLoader(None).disk_migrations.items():
        if not migration.__module__.startswith(("django.", "allauth.")):
            source = Path(inspect.getfile(type(migration))).read_bytes()
            yield f"{app}.{name}", hashlib.sha256(source).hexdigest()


def surface(wanted):
    """`wanted` has more names to look for in each module, since one may be imported there now."""
    variables = variables_read()
    from deploy import settings
    from deploy.celery import app

    app.loader.import_default_modules()
    tasks = {name: task for name, task in app.tasks.items() if not name.startswith("celery.")}
    return {
        "variables": variables,
        "settings": sorted(name for name in vars(settings) if name.isupper()),
        "commands": dict(commands()),
        "tasks": {name: parameters(task.run) for name, task in tasks.items()},
        "names": {
            name: dict(names_in(importlib.import_module(name), wanted.get(name, ())))
            for name in MODULES
        },
        "migrations": dict(migrations()),
    }


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())
    os.environ["DJANGO_SETTINGS_MODULE"] = "deploy.settings"
    earlier = json.loads(Path(sys.argv[1]).read_text())["names"] if sys.argv[1:] else {}
    print(json.dumps(surface(earlier), sort_keys=True))
