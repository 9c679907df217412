"""This package as the one readable file that the service serves."""

from __future__ import annotations

import hashlib
import importlib.util
from functools import cache
from importlib.abc import InspectLoader
from typing import cast

MODULES = """
    managed stamp
    cline denials droid hook_scripts kiro opencode
    addresses agents bundle cli codex connection context doctor
    enrolment files home hooks install jsonc login
    merge options relay service settings_file setup_problems transport usage windows_relay
"""
_QUOTES = "'" * 3
_HEAD = """#!/usr/bin/env python3
# Points coding agents' hooks at Hookgate: python3 connect.py --help
# It needs Python 3.9 and nothing else. Its modules follow, and are loaded at the end.
SOURCES = {}
"""
_TAIL = """

import sys

if sys.version_info < (3, 9):
    sys.exit("hookgate connect needs Python 3.9 or later.")
# Drop the current or download folder from the path, so that a json.py there is never run.
if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    del sys.path[0]

import importlib.util


class Modules:
    def find_spec(self, name, path=None, target=None):
        if name in SOURCES:
            return importlib.util.spec_from_loader(name, self, is_package="." not in name)

    def get_source(self, name):
        return SOURCES[name]

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        name = module.__name__
        exec(compile(SOURCES[name], name, "exec"), vars(module))


sys.meta_path.insert(0, Modules())
importlib.import_module("hookgate_connect.cli").main(sys.argv[1:])
"""


def script() -> str:
    """The same text whether this runs from the package, from that file or from a pipe."""
    names = ["", *(f".{name}" for name in MODULES.split())]
    parts = (
        f'\nSOURCES["hookgate_connect{name}"] = r{_QUOTES}{source(name or ".")}{_QUOTES}\n'
        for name in names
    )
    return _HEAD + "".join(parts) + _TAIL


@cache
def version() -> str:
    """The start of the script's SHA-256, so that no change can go without a new version."""
    return version_of(script().encode())


def version_of(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:8]


def source(name: str) -> str:
    spec = importlib.util.find_spec(name, __package__)
    assert spec
    return cast(InspectLoader, spec.loader).get_source(spec.name) or ""
