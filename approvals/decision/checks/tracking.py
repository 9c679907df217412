"""Keeps the session's state up to date with what its calls did, whichever rules are on."""

import re

from approvals.decision import signs
from approvals.decision.checks.run import CheckRun
from approvals.sessions.state import (
    ASKED_FOR,
    CREATED,
    EDITED,
    LIST_LIMIT,
    PATH_LIMIT,
    SEEN,
    UNCHECKED,
    digest,
    path_key,
)
from audit.redaction.secrets import find_shapes
from policies.engine.effects import Access, Effects, How, PathEffect, ToolKind
from policies.engine.paths import Place, within
from policies.engine.rules.dependencies import SECRET_READ, UNTRUSTED_TEXT
from policies.engine.rules.marks import brings_untrusted_text
from policies.packs.checks import is_transient

#: How much of a tool's result is scanned for secrets here. Analysis scans the rest later.
_SCANNED = 16 * 1024
_SILENCED = re.compile(r"[2&]> ?(?:/dev/null|\$null)")
_WORD = re.compile(r"\\[a-zA-Z]|([\w-]+)")


def words(text: str) -> list[int]:
    """Digests of the text's words. `user_service`, `user-service` and `UserService` are equal."""
    found = (word.replace("_", "").replace("-", "").lower() for word in _WORD.findall(text[:500]))
    return [digest(word) for word in dict.fromkeys(filter(None, found))]


def looks(effects: Effects) -> bool:
    """Whether the call is a read or a search. `sed -i` reads too, but only to write."""
    accesses = {effect.access for effect in effects.paths}
    return effects.kind is ToolKind.SEARCH or bool(effects.searches) or accesses == {Access.READ}


def makes(effect: PathEffect, place: Place) -> bool:
    if effect.access is not Access.WRITE or effect.filtered or signs.is_remote(effect):
        return False
    if within(place.workspace, effect.path):
        return False
    program, args = (effect.command.program, effect.command.args) if effect.command else ("", ())
    # These fill a folder that is usually there already.
    if effect.recursive and (program == "rsync" or any(arg.endswith("/.") for arg in args)):
        return False
    if effect.how is How.METADATA:
        return program == "touch"
    return effect.how in (How.PLAIN, How.FOLDER)


def before_tool(run: CheckRun) -> None:
    session, effects = run.session, run.effects
    if session.batches and looks(effects):
        session.batches.clear()
    looking = effects.kind in (ToolKind.READ, ToolKind.SEARCH)
    if looking and effects.kind.value not in session.recent and not run.stopped():
        _note_searches(run)
        for effect in effects.paths[:20] if effects.kind is ToolKind.READ else ():
            session.flag(effect.path, ASKED_FOR)
    binding = run.verdict.binding
    if binding and binding.outcome == "deny" and not is_transient(binding.rule):
        session.happened("denied", run.now)


def after_tool(run: CheckRun) -> None:
    session, effects, failed = run.session, run.effects, run.event.failed
    session.compacting = False
    session.happened(effects.kind.value, run.now)
    if failed:
        session.happened("failed", run.now)
    if any(host.sends for host in effects.hosts):
        session.happened("sent", run.now)
    if looks(effects):
        session.batches.clear()
    # A search that finds nothing exits with an error, and has still been made.
    _note_searches(run)
    if not failed:
        _note_paths(run)
    _note_checks(run)
    _note_marks(run)


def _note_searches(run: CheckRun) -> None:
    session, effects = run.session, run.effects
    if effects.searches and effects.kind is not ToolKind.FETCH:
        found = [word for text in effects.searches[:10] for word in words(text)[:20]]
        session.searched = list(dict.fromkeys([*session.searched, *found]))[-LIST_LIMIT:]


def _found(run: CheckRun) -> list[str]:
    """The files read. `cat a 2>/dev/null || echo none` succeeds whether or not there is one."""
    effects = run.effects
    read = [
        effect.path
        for effect in effects.paths[:PATH_LIMIT]
        if effect.access is Access.READ and not signs.is_remote(effect)
    ]
    if not read or len(effects.commands) < 2:
        return read
    if _SILENCED.search(effects.script):
        return []
    output = signs.text_of(run.event.output, _SCANNED)
    return [path for path in read if f"{path.rpartition('/')[2]}: No such file" not in output]


def _note_paths(run: CheckRun) -> None:
    session, paths = run.session, run.effects.paths[:PATH_LIMIT]
    for path in _found(run):
        session.flag(path, SEEN)
    for effect in paths:
        if effect.access is Access.DELETE and not (effect.filtered or signs.is_remote(effect)):
            for path in [path for path in session.paths if within(path, effect.path)]:
                session.paths[path] &= ~(UNCHECKED | CREATED)
    output = run.event.output
    replaced = isinstance(output, dict) and output.get("type") == "update"
    made = [] if replaced else [effect for effect in paths if makes(effect, run.effects.place)]
    for effect in made[:20]:
        # `mkdir -p src` makes nothing if the session has already been in there.
        known = (path for path, bits in session.paths.items() if bits & (SEEN | EDITED))
        if not any(within(path, effect.path) for path in known):
            session.flag(effect.path, CREATED)
    for effect in run.edits[:PATH_LIMIT]:
        session.flag(effect.path, EDITED | UNCHECKED * signs.is_source(effect.path))


def _note_checks(run: CheckRun) -> None:
    """Mark edits as checked, even if the check failed, except those made after it in the call."""
    if checks := signs.checks_in(run.effects, run.caller.policy):
        commands = run.effects.commands
        later = set(commands[commands.index(checks[-1]) + 1 :])
        spared = {path_key(edit.path) for edit in run.edits if edit.command in later}
        for path in run.session.paths_with(UNCHECKED):
            if path not in spared:
                run.session.paths[path] &= ~UNCHECKED


def _note_marks(run: CheckRun) -> None:
    session, event = run.session, run.event
    if not event.failed and brings_untrusted_text(run.effects):
        session.mark(UNTRUSTED_TEXT)
    if SECRET_READ not in session.marks and (
        any(find_shapes(signs.text_of(event.output, _SCANNED).encode()))
        or (not event.failed and signs.reads_credentials(run.call, run.effects))
    ):
        session.mark(SECRET_READ)


def at_prompt(run: CheckRun) -> None:
    run.session.asked_at_stop = run.session.compacting = False


def at_compaction(run: CheckRun) -> None:
    session, event = run.session, run.event
    if signs.is_compaction(event.name, event.details) and not event.subagent:
        session.counts.pop("edits", None)
        # One compaction can send three events. The summary saved at the first will do.
        if event.name == "PreCompact" or not (session.compacted or session.compacting):
            session.compacted = run.now
        session.compacting = True


def at_stop(run: CheckRun) -> None:
    if run.verdict.hits:
        run.session.asked_at_stop = True
