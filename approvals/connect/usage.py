"""Adds a session's token totals to its Stop event. Only those four numbers leave the transcript."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

#: As Anthropic counts them, so input leaves out what came from the cache.
TOTALS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
#: What a transcript's line counts, and its counts. A later line replaces one about the same thing.
Reading = tuple[object, list[int]]


def added_to(body: bytes, agent: str) -> bytes:
    """A transcript that cannot be read never keeps the event from being sent."""
    with suppress(Exception):
        event = json.loads(body)
        readings = dict(_readings(Path(event["transcript_path"]), READERS[agent]))
        if readings:
            totals = dict(zip(TOTALS, map(sum, zip(*readings.values()))))
            return json.dumps(event | {"usage": totals}).encode()
    return body


def _readings(transcript: Path, read: Callable[[Any], Reading]) -> Iterator[Reading]:
    for path in (transcript, *transcript.with_suffix("").glob("subagents/*.jsonl")):
        with path.open("rb") as lines:
            for line in lines:
                with suppress(AttributeError, LookupError, TypeError, ValueError):
                    if b"oken" in line:
                        yield read(json.loads(line))


def _counts(counted: dict[str, Any], *names: str) -> list[int]:
    return [int(counted.get(name) or 0) for name in names]


def _claude(line: Any) -> Reading:
    """Each block of one message has a line, and all of them repeat its counts."""
    return line["message"]["id"], _counts(line["message"]["usage"], *TOTALS)


def _codex(line: Any) -> Reading:
    total = line["payload"]["info"]["total_token_usage"]
    given, made, cached = _counts(total, "input_tokens", "output_tokens", "cached_input_tokens")
    return "so far", [given - cached, made, cached, 0]


def _gemini(line: Any) -> Reading:
    given, made, thought, cached = _counts(line["tokens"], "input", "output", "thoughts", "cached")
    return line["id"], [given - cached, made + thought, cached, 0]


def _qwen(line: Any) -> Reading:
    names = ("promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount")
    given, made, cached = _counts(line["usageMetadata"], *names)
    return line["uuid"], [given - cached, made, cached, 0]


def _copilot(line: Any) -> Reading:
    names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    given, made, read, written = _counts(line["data"]["usage"], *names)
    return line["id"], [max(given - read - written, 0), made, read, written]


def _grok(line: Any) -> Reading:
    """A turn's line comes after its Stop, but one more Stop comes when the session ends."""
    turn = line["params"]["update"]
    names = ("inputTokens", "outputTokens", "cachedReadTokens", "cacheCreationTokens")
    given, made, read, written = _counts(turn["usage"], *names)
    return turn["prompt_id"], [max(given - read - written, 0), made, read, written]


READERS = {read.__name__[1:]: read for read in (_claude, _codex, _copilot, _gemini, _grok, _qwen)}
