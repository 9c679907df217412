"""Adds a session's token totals to its Stop event. Only those four numbers leave the transcript."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

#: The totals follow Anthropic's convention: input leaves out what the cache read or wrote.
TOTALS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Transcript(NamedTuple):
    """Where a line of an agent's transcript has its token counts."""

    #: The dotted path to a line's id. Of lines with one id, or with none, only the last counts.
    id_path: str
    counts_path: str
    #: The keys there for each of `TOTALS`, in order. `a+b` adds up two, and the last is optional.
    keys: str
    input_includes_cache: bool = True

    def counts(self, line: Any) -> list[int]:
        found = _at(line, self.counts_path)
        given, made, read, written = (
            sum(int(found.get(key) or 0) for key in keys.split("+"))
            for keys in [*self.keys.split(), ""][:4]
        )
        uncached = max(given - read - written, 0) if self.input_includes_cache else given
        return [uncached, made, read, written]


def added_to(body: bytes, layout: Transcript | None) -> bytes:
    """A transcript that cannot be read never keeps the event from being sent."""
    with suppress(Exception):
        event = json.loads(body)
        if layout and (counts := dict(_counts_by_id(Path(event["transcript_path"]), layout))):
            totals = dict(zip(TOTALS, map(sum, zip(*counts.values()))))
            return json.dumps(event | {"usage": totals}).encode()
    return body


def _counts_by_id(transcript: Path, layout: Transcript) -> Iterator[tuple[object, list[int]]]:
    for path in (transcript, *transcript.with_suffix("").glob("subagents/*.jsonl")):
        with path.open("rb") as lines:
            for text in lines:
                with suppress(AttributeError, LookupError, TypeError, ValueError):
                    if b"oken" in text:  # parse only lines that mention a token or Token
                        line = json.loads(text)
                        yield layout.id_path and _at(line, layout.id_path), layout.counts(line)


def _at(value: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        value = value[key]
    return value
