"""What the pool runs. Arguments and results go between processes, so they are kept small."""

import gc
import os
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from django.conf import settings
from msgspec import structs
from setproctitle import setproctitle

from approvals.clients import Client
from approvals.clients.events import Event, Malformed
from approvals.decision.decide import decide
from approvals.decision.inputs import Caller, Hook, State
from approvals.decision.outcome import Decision, verdict_of
from approvals.decision.parsing import read_event
from policies.engine.rules import Meter
from policies.packs import builtin_sets
from policies.sets.compiled import compiled

T = TypeVar("T")
#: What `read_event` takes, with the body still in pieces.
Upload = tuple[Client, list[bytes], str]
#: The input in the record of a large call that got no verdict.
LEFT_OUT = {"omitted": "The input was too large to check in time, and is not kept."}


def run(secret_key: str, job: Callable[..., T], given: Any) -> T:
    """A pool process's entry. It needs no more of Django than the key for fingerprints."""
    if not settings.configured:
        settings.configure(SECRET_KEY=secret_key)
        setproctitle("hookgate pool")
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C lets the gate finish its calls
        builtin_sets()
        gc.freeze()
        os.nice(5)  # where cores are short small calls go first, and yet this is not starved
    return job(*given)


def read_outline(upload: Upload) -> tuple[Event, Client] | Malformed:
    """The event without its bulk, which is enough to know what state to fetch."""
    try:
        event, client = _read(upload)
    except Malformed as error:
        return error
    return replace(event, input=LEFT_OUT, output=None, details={}), client


def decide_upload(
    caller: Caller, hook: Hook, upload: Upload, state: State, now: int, deadline: float
) -> Decision:
    """The caller comes without its compiled policy, and the hook without its event."""
    caller = structs.replace(caller, policy=compiled(caller.source))
    hook = structs.replace(hook, event=_read(upload)[0])
    meter = Meter(interrupted=lambda: time.monotonic() > deadline)
    decision = decide(caller, hook, state, now, meter)
    if decision.verdict:  # its effects hold the body's text once more
        decision.verdict = replace(decision.verdict, effects=verdict_of().effects)
    return decision


def _read(upload: Upload) -> tuple[Event, Client]:
    route, chunks, workspace = upload
    return read_event(route, b"".join(chunks), workspace)
