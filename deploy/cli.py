"""The `hookgate` command, which `manage.py` is too."""

import os
import sys
from importlib.metadata import version
from itertools import takewhile

USAGE = """usage: hookgate COMMAND [options]

  serve       run the gate, the pages, the worker and its schedule
  status      show each role and backlog, and exit with 1 if something is wrong
  bootstrap   make an organization, a team and a member, and print their tokens
  demo        fill a separate organization with made-up sessions, or remove it
  link        print a one-time sign-in link for a member
  accounts    make, list, rotate and remove service accounts
  connect     point coding agents' hooks at the service, check them, or undo that
  explain     show the verdict on a command, and why
  policy      test, plan, publish, assign and export policy sets, or import from ECC
  audit       export or verify an organization's trail
  backup      save the database, the keys and the journal in one file
  restore     put a backup into an empty database

`hookgate COMMAND --help` says more. Django's own commands work too: `hookgate help --commands`."""
#: These work on a database that is there, and never make one.
_NEED_A_DATABASE = ("policy", "explain", "audit", "accounts", "link", "status")


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(USAGE)
    elif arguments in (["version"], ["--version"]):
        print(version("hookgate"))
    elif arguments[0] == "connect":  # runs on laptops, so it must not set up a data folder
        from approvals.connect import cli

        cli.main(arguments[1:])
    else:
        _run_django(arguments)


def _needs_data(arguments: list[str]) -> bool:
    """Whether the command may make the data folder and the secret key."""
    from deploy import environment

    command, *rest = arguments
    flags = [word.partition("=")[0] for word in takewhile("--".__ne__, rest)]

    def has(option: str) -> bool:  # argparse takes a flag's start too
        return any(len(flag) > 2 and option.startswith(flag) for flag in flags)

    if command == "help" or "-h" in flags or "--help" in flags:
        return False
    if command in ("policy", "explain") and (has("--url") or not has("--org")):
        return False
    if command == "audit" and not has("--org"):
        return rest[:1] == ["key"]  # it must print the key that will sign
    return command not in _NEED_A_DATABASE or environment.has_database()


def _run_django(arguments: list[str]) -> None:
    from deploy import environment

    environment.leave_no_trace = not _needs_data(arguments)
    os.environ["DJANGO_SETTINGS_MODULE"] = "deploy.settings"
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"hookgate: {error}")
    execute_from_command_line(["hookgate", *arguments])
