"""Codex CLI.

Its parser is strict. An unknown key, a top-level `decision` of deny, an ask, an allow or a denial
without a reason each void the answer, and the tool then runs.
"""

import re
from typing import Any

from approvals.clients import claude
from approvals.clients.events import (
    POST_TOOL,
    PRE_TOOL,
    PROMPT,
    SESSION_START,
    STOP,
    Answer,
    Event,
    read_common,
)
from policies.engine.verdicts import Outcome

NAME = "codex"
ENFORCES_ASK = False
TIMEOUT_SECONDS = 600
CONTEXT_EVENTS = frozenset({SESSION_START, PROMPT, PRE_TOOL, POST_TOOL, STOP})

#: Only a patch's result has one. A command's exit code is not sent at all.
_FAILED = re.compile(r"Exit code: -?[1-9]")


def read(body: dict[str, Any]) -> Event:
    event = read_common(body)
    if event.tool == "apply_patch" and isinstance(event.output, str):
        event.failed = event.failed or bool(_FAILED.match(event.output))
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome != Outcome.DENY:
        answer = Answer(context=answer.context)
    return claude.write(event, answer)
