"""How a verdict came about: as data for the record, and as text for a person."""

from collections.abc import Callable, Sequence
from typing import Any

from policies.engine.calls import Call
from policies.engine.effects import UNKNOWN, Command, HostEffect, How, PathEffect, Statement
from policies.engine.rules.matching import Subject
from policies.engine.verdicts import Hit, Verdict

MAX_ITEMS = 40
MAX_TEXT = 300


def shorten(text: str, limit: int = MAX_TEXT) -> str:
    """Cut between words only, and never inside quotes: the redactor cannot know half a secret."""
    if len(text) > limit:
        end = max(text.rfind(" ", 0, limit), text.rfind("\n", 0, limit), 0)
        text = text[:end]
        for quote in "'\"":
            if text.count(quote) % 2:
                text = text[: text.rfind(quote)].rpartition(" ")[0]
        text = f"{text.partition('-----BEGIN')[0]} …".lstrip()
    return text.replace(UNKNOWN, "…")


def describe(subject: Subject) -> str:
    if isinstance(subject, Call):
        return shorten(subject.tool)
    if isinstance(subject, Command):
        return shorten(subject.text) or subject.program
    if isinstance(subject, PathEffect):
        return f"{subject.access} {shorten(subject.path)}"
    if isinstance(subject, HostEffect):
        sent = ", ".join(subject.uploads[:3])
        return shorten(f"{sent} sent to {subject.host}" if sent else subject.host)
    if isinstance(subject, Statement):
        return shorten(subject.text) or subject.verb
    return f"{subject.trouble} text"


def _set_only(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _command(command: Command) -> dict[str, Any]:
    return _set_only(
        program=shorten(command.program),
        text=shorten(command.text),
        via=[shorten(wrapper) for wrapper in command.via],
        remote=shorten(command.remote),
        background=command.background,
    )


def _path(effect: PathEffect) -> dict[str, Any]:
    return _set_only(
        access=effect.access.value,
        path=shorten(effect.path),
        how=effect.how is not How.PLAIN and effect.how.value,
        recursive=effect.recursive,
        filtered=effect.filtered,
    )


def _host(effect: HostEffect) -> dict[str, Any]:
    return _set_only(
        host=shorten(effect.host),
        sends=effect.sends,
        uploads=[shorten(path) for path in effect.uploads[:MAX_ITEMS]],
        executed=effect.executed,
    )


def _statement(statement: Statement) -> dict[str, Any]:
    return _set_only(
        language=statement.language,
        verb=shorten(statement.verb),
        text=shorten(statement.text),
        unbounded=statement.unbounded,
    )


def _hit(hit: Hit) -> dict[str, Any]:
    return {
        "rule": hit.rule,
        "outcome": hit.outcome.value,
        "reason": hit.reason,
        "matched": hit.matched,
        "instead": hit.instead,
        "source": hit.source,
        "enforced": hit.enforced,
        "locked": hit.locked,
    }


def trace(verdict: Verdict) -> dict[str, Any]:
    """Plain JSON data. Empty lists of effects are left out; `omitted` counts what did not fit."""
    effects = verdict.effects
    omitted: dict[str, int] = {}

    def some(name: str, items: Sequence[Any], show: Callable[[Any], object]) -> list[object]:
        if len(items) > MAX_ITEMS:
            omitted[name] = len(items) - MAX_ITEMS
        return [show(item) for item in items[:MAX_ITEMS]]

    shown: dict[str, Any] = {"kind": effects.kind.value}
    for name, show in _EFFECTS:
        if items := getattr(effects, name):
            shown[name] = some(name, items, show)
    if effects.mcp:
        shown["mcp"] = [shorten(name) for name in effects.mcp]
    lead = verdict.lead
    hits = sorted(verdict.hits, key=lambda hit: (hit is not lead, hit.outcome.rank))
    return {
        "outcome": lead.outcome.value if lead else "pass",
        "effects": shown,
        "hits": some("hits", hits, _hit),
        "notes": some("notes", verdict.notes, lambda note: {"rule": note.rule, "text": note.text}),
        "omitted": omitted,
    }


_EFFECTS: tuple[tuple[str, Callable[[Any], object]], ...] = (
    ("commands", _command),
    ("paths", _path),
    ("hosts", _host),
    ("statements", _statement),
    ("unreadable", lambda part: {"trouble": part.trouble.value}),
)


def _line(label: str, item: dict[str, Any], main: str, *details: str) -> str:
    remarks = []
    for name in details:
        value = item.get(name)
        if isinstance(value, list):
            value = ", ".join(value)
        if value:
            remarks.append(name if value is True else f"{name} {value}")
    text = " ".join(item.get(main, "").split())
    return f"  {label:<10} {text}" + (f"  ({'; '.join(remarks)})" if remarks else "")


def render_trace(trace: dict[str, Any]) -> str:
    effects = trace["effects"]
    lines = [f"Verdict: {trace['outcome']}"]
    for hit in trace["hits"]:
        marks = [hit["source"], *["locked"] * hit["locked"], *["dry run"] * (not hit["enforced"])]
        lines += ["", f"{hit['outcome']} by {hit['rule']} ({', '.join(marks)})"]
        lines += [_line(key, hit, key) for key in ("reason", "matched", "instead") if hit[key]]
    lines += ["", f"Effects of this {effects['kind']} call"]
    before = len(lines)
    if "mcp" in effects:
        lines.append(f"  {'mcp':<10} {' / '.join(effects['mcp'])}")
    for item in effects.get("commands", ()):
        lines.append(_line("run", item, "text", "via", "remote", "background"))
    for item in effects.get("paths", ()):
        lines.append(_line(item["access"], item, "path", "how", "recursive", "filtered"))
    for item in effects.get("hosts", ()):
        lines.append(_line("reach", item, "host", "sends", "uploads", "executed"))
    for item in effects.get("statements", ()):
        lines.append(_line(item["language"], item, "text", "verb", "unbounded"))
    lines += [_line("unreadable", item, "trouble") for item in effects.get("unreadable", ())]
    lines += [f"  and {count:,} more {name}" for name, count in trace["omitted"].items()]
    if len(lines) == before:
        lines.append("  none that rules can see")
    if trace["notes"]:
        lines += ["", "Notes", *(f"  {note['rule']}: {note['text']}" for note in trace["notes"])]
    return "\n".join(lines)
