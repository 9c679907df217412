"""What edits leave behind: debug output, debugger statements, secrets, and code never checked."""

from collections.abc import Mapping
from itertools import islice

import re2

from approvals.decision import signs
from approvals.decision.checks.run import CheckRun
from approvals.sessions.state import UNCHECKED, Litter, path_key, put
from audit.redaction.secrets import find_shapes
from policies.engine.effects import Access, Command, How, PathEffect
from policies.engine.paths import UNKNOWN, within
from policies.engine.rules import ActiveRule
from policies.engine.rules.tracing import shorten
from policies.engine.tools import OLD_TEXT_FIELDS
from policies.engine.verdicts import Outcome

# The start of a line, up to a place that is in neither a comment nor a string.
_CODE = rb"""(?m)^[ \t]*(?:[^\s/#*"'`](?:[^\n/#"'`]|"[^"\n]*"|'[^'\n]*'|/[^/*\n])*?)?"""
_DEBUG_OUTPUT = re2.compile(
    _CODE + rb"\b(?:console\.(?:log|debug|dir|trace|table)|var_dump|print_r|dbg!|debugPrint)\s*\("
)
_DEBUGGER = re2.compile(
    _CODE + rb"(?:\b(?:debugger|byebug|binding\.(?:pry|irb))[ \t\r]*(?:[;}]|//|$)"
    rb"|\b(?:breakpoint|i?pdb\.set_trace)\(\))"
)
_CONVENTIONAL = re2.compile(r"(\w+)(?:\([^()]+\))?!?: \S")
_BY_GIT = ("Merge ", "Revert ", "fixup! ", "squash! ", "amend! ")
_ENV_FILES = (".env", ".env.*", "*.env", ".envrc", ".dev.vars")
_SCANNED, _COUNTED, _FILE_LIMIT = 256 * 1024, 100, 100


def track_litter(run: CheckRun) -> None:
    if run.event.failed:
        return
    litter = run.session.litter
    for effect in run.effects.paths[:_FILE_LIMIT] if litter else ():
        # A file that a command rewrote with unknown text is assumed to be clean.
        rewritten = effect.access is Access.WRITE and effect.command and not effect.content
        if effect.access is Access.DELETE or (rewritten and effect.how is not How.METADATA):
            for path in [path for path in litter if within(path, effect.path)]:
                del litter[path]
    for edit in run.edits[:_FILE_LIMIT]:
        key = path_key(edit.path)
        held = litter.pop(key, Litter())
        held = Litter() if edit.how is How.PLAIN else held
        added = _added(run, edit)
        left = Litter(
            max(held.debug_output + added.debug_output, 0),
            max(held.debuggers + added.debuggers, 0),
            max(held.secrets + added.secrets, 0),
        )
        if left != Litter():
            put(litter, key, left, _FILE_LIMIT)


def _added(run: CheckRun, edit: PathEffect) -> Litter:
    """What the edit adds, less what it takes away."""
    new, old = _count(run, edit.path, edit.content), _count(run, edit.path, _replaced(run, edit))
    return Litter(
        new.debug_output - old.debug_output,
        new.debuggers - old.debuggers,
        new.secrets - old.secrets,
    )


def _replaced(run: CheckRun, edit: PathEffect) -> str:
    if edit.how is not How.IN_PLACE or edit.command:
        return ""
    fields = run.effects.arguments
    edits = fields.get("edits")
    parts = [fields, *(edits[:1000] if isinstance(edits, list) else ())]
    names = (*OLD_TEXT_FIELDS, "oldText")
    texts = [part.get(name) for part in parts if isinstance(part, Mapping) for name in names]
    if old := [text for text in texts if isinstance(text, str)]:
        return "\n".join(old)
    # A patch: the lines that it removes from this file.
    name, ours = edit.path.rpartition("/")[2].lower(), False
    for line in signs.text_of(dict(fields), _SCANNED).splitlines():
        if line.startswith("*** ") and "File:" in line:
            ours = line.rstrip().lower().endswith(name)
        elif ours and line.startswith("-"):
            old.append(line[1:])
    return "\n".join(old)


def _count(run: CheckRun, path: str, text: str) -> Litter:
    found, data = Litter(), text[:_SCANNED].encode()
    if data and signs.is_source(path):
        found.debug_output = len(list(islice(_DEBUG_OUTPUT.finditer(data), _COUNTED)))
        found.debuggers = len(list(islice(_DEBUGGER.finditer(data), _COUNTED)))
    secrets = [data[start:end] for start, end, _ in islice(find_shapes(data), _COUNTED)]
    if secrets and not signs.path_fits(path, _ENV_FILES, run.effects.place):
        found.secrets = sum(b"example" not in secret.lower() for secret in secrets)
    return found


def _noisy(run: CheckRun, rule: ActiveRule, path: str, litter: Litter) -> bool:
    if litter.debug_output <= 0 and litter.debuggers <= 0:
        return False
    return not signs.path_fits(path, rule.settings["exempt"], run.effects.place)


def debug_output(run: CheckRun, rule: ActiveRule) -> None:
    for edit in () if run.event.failed else run.edits[:_FILE_LIMIT]:
        if path_key(edit.path) in run.session.litter and _noisy(
            run, rule, edit.path, _added(run, edit)
        ):
            run.add(rule, rule.hit(run.named([edit.path])), once=edit.path)


def debug_output_at_stop(run: CheckRun, rule: ActiveRule) -> None:
    if not (_may_ask(run) and run.remembers(rule)):
        return
    files = [
        path
        for path, litter in run.session.litter.items()
        if _noisy(run, rule, path, litter) and run.session.first_time(f"left in {path}")
    ]
    if files:
        run.add(rule, rule.hit(reason=f"{rule.rule.reason} Some is still in {run.named(files)}."))


def unchecked_edits(run: CheckRun, rule: ActiveRule) -> None:
    if not (_may_ask(run) and run.remembers(rule)):
        return
    if files := run.session.paths_with(UNCHECKED):
        run.add(rule, rule.hit(reason=f"{rule.rule.reason} The files: {run.named(files)}."))
        for path in files:
            run.session.paths[path] &= ~UNCHECKED


def _may_ask(run: CheckRun) -> bool:
    return not (run.event.final or run.event.subagent or run.session.asked_at_stop)


def commit_quality(run: CheckRun, rule: ActiveRule) -> None:
    for command in run.effects.commands:
        commits = command.program == "git" and command.args[:1] == ("commit",)
        if not commits or command.remote or {"--help", "--dry-run"} & command.flags.keys():
            continue
        held = run.session.litter.items() if run.remembers(rule) else ()
        left = {
            "a debugger statement": [path for path, litter in held if litter.debuggers],
            "a secret": [path for path, litter in held if litter.secrets],
        }
        if found := [f"{what} in {run.named(paths)}" for what, paths in left.items() if paths]:
            reason = f"This session's edits left {' and '.join(found)}, which would be committed."
            run.add(rule, rule.hit(shorten(command.text), reason))
        elif faults := _subject_faults(command, rule):
            reason = f"The commit's subject {' and '.join(faults)}."
            instead = "A subject such as `fix(cart): round the total` reads well in a log."
            hit = rule.hit(shorten(command.text), reason, instead, Outcome.WARN)
            run.add(rule, hit, once=command.text)
        return


def _subject_faults(command: Command, rule: ActiveRule) -> list[str]:
    subject = next(iter(command.flags.get("--message", ())), "").strip().partition("\n")[0]
    if not subject or subject.startswith((UNKNOWN, *_BY_GIT)):
        return []
    faults, limit = [], rule.settings["subject_length"]
    if len(subject) > limit:
        faults.append(f"has {len(subject)} characters, over the usual {limit}")
    form = _CONVENTIONAL.match(subject)
    if not (form and form[1] in rule.settings["types"]):
        faults.append("is not in conventional form, `type(scope): summary`")
    return faults
