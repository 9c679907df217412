"""Reads what a developer's machine says of itself. Whatever it sends, the sound part is used."""

import re
from itertools import islice
from typing import Any
from urllib.parse import unquote_to_bytes

from approvals.clients.events import Malformed
from approvals.connect.context import without_credentials
from approvals.decision.parsing import decode
from audit.redaction.redactor import Redactor
from policies.engine.checkouts import reported, standing
from policies.engine.history import CONTEXT_KEYS, Context, History
from policies.engine.paths import Place

HEADER_LIMIT = 32 * 1024
REMOTE_LIMIT = 20
#: The longest name, and the longest path or URL.
NAME_LENGTH, PATH_LENGTH = 255, 1024
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")

#: The context, unless nothing in it was sound, and a sentence on each part that was left out.
Reading = tuple[Context | None, tuple[str, ...]]


def read_header(header: bytes, redactor: Redactor) -> Reading:
    if len(header) > HEADER_LIMIT:
        return None, (f"Hookgate-Context was ignored: it is over {HEADER_LIMIT // 1024} KiB.",)
    text = unquote_to_bytes(header).strip()
    try:
        try:
            given = decode(text)
        except Malformed:  # an encoder for forms writes a space as a plus
            given = decode(unquote_to_bytes(header.replace(b"+", b" ")))
    except Malformed as error:
        return None, (f"Hookgate-Context was ignored: {error}.",)
    return read_context(given, redactor)


def read_context(given: dict[str, Any], redactor: Redactor) -> Reading:
    """From decoded JSON. Unknown keys are passed over, as a newer relay may send some."""
    sound: dict[str, Any] = {}
    faults = []
    for key in filter(given.__contains__, CONTEXT_KEYS):
        value = given[key]
        if value is None or value in ("", {}):
            sound[key] = {} if key == "remotes" else ""
        elif key != "remotes":
            longest = PATH_LENGTH if key == "repository_root" else NAME_LENGTH
            if _is_line(value, longest):
                sound[key] = redactor.derived(value.strip())
            else:
                faults.append(f"{key} was ignored: it is not a line of up to {longest} characters")
        elif isinstance(value, dict):
            if remotes := _remotes(value, redactor):
                sound[key] = remotes
            if len(remotes) < len(value):
                faults.append(f"remotes were not all kept: {len(remotes)} of {len(value)} were")
        else:
            faults.append("remotes were ignored: they are not an object of names and URLs")
    cleared = tuple(key for key, value in sound.items() if not value)
    context = Context(**sound, cleared=cleared) if sound else None
    return context, tuple(f"Hookgate-Context's {fault}." for fault in faults)


def _remotes(given: dict[str, Any], redactor: Redactor) -> dict[str, str]:
    sound = (
        (redactor.derived(name.strip()), redactor.derived(without_credentials(url.strip())))
        for name, url in sorted(given.items(), key=lambda remote: remote[0] != "origin")
        if _is_line(name, NAME_LENGTH) and _is_line(url, PATH_LENGTH) and url.strip()
    )
    return dict(islice(sound, REMOTE_LIMIT))


def _is_line(value: object, longest: int) -> bool:
    return isinstance(value, str) and len(value) <= longest and not _CONTROL.search(value.strip())


def repo_and_branch(history: History, place: Place, keep_text: bool) -> tuple[str, str]:
    """Where the session stands, for the record: in the event's folder, or else in its workspace."""
    checkout = standing(history, place.cwd)
    if not (checkout.branch or checkout.remotes):
        checkout = standing(history, place.workspace)
    repo = checkout.remotes.get("origin") or next(filter(None, checkout.remotes.values()), "")
    if keep_text:
        return repo, checkout.branch
    # A branch's name is free text, and another repository's came from a command or its output.
    return repo if repo in reported(history.context).remotes.values() else "", ""
