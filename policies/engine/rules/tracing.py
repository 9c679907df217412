"""How a verdict came about: as data for the record, and as text for a person."""

from collections.abc import Callable, Sequence
from typing import Any

from policies.engine.calls import Call
from policies.engine.effects import (
    UNKNOWN,
    ActionEffect,
    Command,
    Disclosure,
    HostEffect,
    How,
    PackageEffect,
    PathEffect,
    ScriptFile,
    Statement,
)
from policies.engine.rules.matching import Subject, origin_of
from policies.engine.verdicts import Hit, Note, Verdict

MAX_ITEMS = 40
MAX_TEXT = 300
_LONGEST_PLACE = 150


def shorten(text: str, limit: int = MAX_TEXT) -> str:
    """Shorten text between words and outside quotes, as the redactor would miss half a secret."""
    if len(text) > limit:
        end = max(text.rfind(" ", 0, limit), text.rfind("\n", 0, limit), 0)
        text = text[:end]
        for quote in "'\"":
            if text.count(quote) % 2:
                text = text[: text.rfind(quote)].rpartition(" ")[0]
        text = f"{text.partition('-----BEGIN')[0]} …".lstrip()
    return text.replace(UNKNOWN, "…")


def describe(subject: Subject) -> str:
    """The subject in words, with the script and the line that it is written in."""
    origin = origin_of(subject)
    if not origin:
        return _name(subject)
    # A message keeps only so much of this, and the place must not be what is cut.
    where = f" ({shorten(origin.path)[-_LONGEST_PLACE:]}{str(origin).removeprefix(origin.path)})"
    return shorten(_name(subject), MAX_TEXT - len(where) - 2) + where


def _name(subject: Subject) -> str:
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
    if isinstance(subject, ActionEffect):
        return shorten(subject.text)
    if isinstance(subject, PackageEffect):
        source = f" from {subject.source}" if subject.source else ""
        return shorten(f"{subject.ecosystem} {subject.name or 'packages'}{source}")
    if isinstance(subject, Disclosure):
        way = "written to" if subject.path else "sent to"
        return f"{subject.kind} {way} {shorten(subject.to)}"
    return f"{subject.trouble} text"


def _set_only(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _command(command: Command) -> dict[str, Any]:
    """A command's trace. This and `_path` run for most calls, so they avoid `_set_only`."""
    shown: dict[str, Any] = {}
    if program := shorten(command.program):
        shown["program"] = program
    if text := shorten(command.text):
        shown["text"] = text
    if command.via:
        shown["via"] = list(map(shorten, command.via))
    if command.remote:
        shown["remote"] = shorten(command.remote)
    if command.background:
        shown["background"] = True
    return shown


def _path(effect: PathEffect) -> dict[str, Any]:
    shown: dict[str, Any] = {"access": str(effect.access), "path": shorten(effect.path)}
    if effect.how is not How.PLAIN:
        shown["how"] = str(effect.how)
    if effect.recursive:
        shown["recursive"] = True
    if effect.filtered:
        shown["filtered"] = True
    return shown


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


def _action(effect: ActionEffect) -> dict[str, Any]:
    shown = {
        "action": str(effect.action),
        "target": str(effect.target),
        "basis": str(effect.basis),
        "text": shorten(effect.text),
    }
    if effect.sign:
        shown["sign"] = shorten(effect.sign)
    return shown


def _package(effect: PackageEffect) -> dict[str, Any]:
    return _set_only(
        ecosystem=str(effect.ecosystem),
        name=shorten(effect.name),
        version=shorten(effect.version),
        source=shorten(effect.source),
    )


def _disclosure(found: Disclosure) -> dict[str, Any]:
    return _set_only(kind=found.kind, to=shorten(found.to), credential=found.credential)


def _script(file: ScriptFile) -> dict[str, Any]:
    return _set_only(
        path=shorten(file.origin.path),
        language=file.language,
        partial=file.partial,
        trouble=file.trouble and file.trouble.value,
    )


def _placed(show: Callable[[Any], Any]) -> Callable[[Any], object]:
    return lambda subject: show(subject) | _set_only(at=shorten(str(origin_of(subject) or "")))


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


def _note(note: Note) -> dict[str, Any]:
    return {"rule": note.rule, "text": note.text}


def trace(verdict: Verdict) -> dict[str, Any]:
    """Plain JSON data. Empty lists of effects are left out; `omitted` counts what did not fit."""
    effects = verdict.effects
    omitted: dict[str, int] = {}
    shown: dict[str, Any] = {"kind": str(effects.kind)}
    for name, show in _EFFECTS:
        if items := getattr(effects, name):
            shown[name] = _some(name, items, _placed(show) if effects.scripts else show, omitted)
    if effects.scripts:
        files = list({(file.origin.path, file.trouble): file for file in effects.scripts}.values())
        shown["scripts"] = _some("scripts", files, _script, omitted)
    if actions := verdict.actions:
        if len(actions) > MAX_ITEMS:
            actions = sorted(actions, key=lambda effect: not effect.action.harmful)
        shown["actions"] = _some(
            "actions", actions, _placed(_action) if effects.scripts else _action, omitted
        )
    if verdict.unlisted:
        shown["unlisted"] = _some("unlisted", verdict.unlisted, shorten, omitted)
    if effects.mcp:
        shown["mcp"] = [shorten(name) for name in effects.mcp]
    lead, hits, notes = verdict.lead, verdict.hits, verdict.notes
    if lead:
        hits = sorted(hits, key=lambda hit: (hit is not lead, hit.outcome.rank))
    return {
        "outcome": lead.outcome.value if lead else "pass",
        "effects": shown,
        "hits": _some("hits", hits, _hit, omitted) if hits else [],
        "notes": _some("notes", notes, _note, omitted) if notes else [],
        "omitted": omitted,
    }


def _some(
    name: str, items: Sequence[Any], show: Callable[[Any], object], omitted: dict[str, int]
) -> list[object]:
    if len(items) > MAX_ITEMS:
        omitted[name] = len(items) - MAX_ITEMS
    return list(map(show, items[:MAX_ITEMS]))


_EFFECTS: tuple[tuple[str, Callable[[Any], object]], ...] = (
    ("commands", _command),
    ("paths", _path),
    ("hosts", _host),
    ("statements", _statement),
    ("packages", _package),
    ("disclosures", _disclosure),
    ("unreadable", lambda part: {"trouble": part.trouble.value}),
)


def _line(label: str, item: dict[str, Any], main: str, *details: str) -> str:
    remarks = []
    for name in (*details, "at"):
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
    for item in effects.get("scripts", ()):
        lines.append(_line("script", item, "path", "language", "partial", "trouble"))
    for item in effects.get("commands", ()):
        lines.append(_line("run", item, "text", "via", "remote", "background"))
    for item in effects.get("paths", ()):
        lines.append(_line(item["access"], item, "path", "how", "recursive", "filtered"))
    for item in effects.get("hosts", ()):
        lines.append(_line("reach", item, "host", "sends", "uploads", "executed"))
    for item in effects.get("statements", ()):
        lines.append(_line(item["language"], item, "text", "verb", "unbounded"))
    for item in effects.get("packages", ()):
        lines.append(_line("package", item, "name", "ecosystem", "version", "source"))
    for item in effects.get("disclosures", ()):
        lines.append(_line("contains", item, "kind", "to", "credential"))
    for item in effects.get("actions", ()):
        lines.append(_line(item["action"], item, "text", "target", "sign", "basis"))
    lines += [_line("unreadable", item, "trouble") for item in effects.get("unreadable", ())]
    lines += [f"  and {count:,} more {name}" for name, count in trace["omitted"].items()]
    if len(lines) == before:
        lines.append("  none that rules can see")
    if trace["notes"]:
        lines += ["", "Notes", *(f"  {note['rule']}: {note['text']}" for note in trace["notes"])]
    return "\n".join(lines)
