"""Tells in one pass the Python files that reach nothing outside themselves, as most do not."""

import re2

from policies.engine.languages.sdks import TELLING
from policies.engine.steps import Source

_REACHES = re2.compile(
    (
        r"\b(?:open|exec|eval|shutil|pathlib|Path|subprocess|pty|asyncio|dotenv|nox|invoke|fabric"
        r"|__import__|importlib|getattr|from os|import os as|= *os\b[^.]|os\.[a-df-oq-z]\w*"
        r"|os\.(?:exec|popen|putenv))|\benviron\b(?:[^.\[]|\.[^sg])|(?i:" + TELLING + ")"
    ).encode()
)
#: These are common, and each would otherwise count as a sign.
_HARMLESS = (b"on_delete", b"os.getcwd", b"os.listdir")


def may_reach_out(text: str, source: Source) -> bool:
    if not text.isascii() or any(name in text for name in source.modules()):
        return True
    data = text.encode()
    for word in _HARMLESS:
        data = data.replace(word, b"")
    return _REACHES.search(data) is not None
