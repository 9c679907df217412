"""Codex CLI.

Its parser is strict. An unknown key, a top-level `decision` of deny, an ask, an allow or a denial
without a reason each void the answer, and the tool then runs.
"""

import re
from collections.abc import Mapping
from typing import Any

from approvals.clients import claude
from approvals.clients.client import Client
from approvals.clients.events import (
    CONTEXT_EVENTS,
    POST_TOOL,
    TOOL_FAILURE,
    Answer,
    Event,
    read_common,
    result_text,
)
from policies.engine.verdicts import Outcome

_NOTE_EVENTS = CONTEXT_EVENTS - {TOOL_FAILURE}
#: Only a patch's result shows an exit code. A command's is not sent at all.
_FAILED = re.compile(r"Exit code: -?[1-9]")


def read(body: dict[str, Any]) -> Event:
    event = read_common(body)
    if event.tool == "apply_patch" and isinstance(event.output, str):
        event.failed = event.failed or bool(_FAILED.match(event.output))
    event.replaceable = event.name == POST_TOOL
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.output is not None:  # a block's reason takes the output's place
        note = claude.write(event, Answer(context=answer.context))
        return {"decision": "block", "reason": result_text(answer.output), **note}
    if answer.outcome != Outcome.DENY:
        answer = Answer(context=answer.context, notice=answer.notice)
    return claude.write(event, answer)


def recognises(body: Mapping[str, Any]) -> bool:
    return "turn_id" in body and "model" in body and not body.keys() & {"timestamp", "prompt_id"}


CLIENT = Client(
    "codex", read, write, timeout_seconds=600, context_events=_NOTE_EVENTS, recognises=recognises
)
