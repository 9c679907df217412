"""The fact gate: deny once, ask for what has to be looked up, and let the retry through."""

from collections.abc import Iterator

from approvals.decision import signs
from approvals.decision.checks.run import CheckRun
from approvals.decision.checks.tracking import makes, words
from approvals.sessions.state import CREATED, EDITED, GATED, GATED_IN_DRY_RUN, SEEN, digest, put
from policies.engine.effects import Access, Effects, How, PathEffect
from policies.engine.links import follow
from policies.engine.paths import Zone, within
from policies.engine.rules import ActiveRule
from policies.engine.rules.matching import Subject
from policies.engine.rules.patterns import has_glob
from policies.engine.rules.tracing import describe

_RETRY = "The same edit then passes on a retry."
# These texts are kept short, because Grok Build cuts off a longer reason.
_FOR_EXISTING = (
    "Look up and state: (1) which files import it; (2) the public API affected; (3) the shape of"
    f" its data; (4) the user's instruction, in their own words. {_RETRY}"
)
_FOR_NEW = (
    "It is a new file. State: (1) who will call it; (2) whether one already does the job;"
    f" (3) the shape of its data; (4) the user's instruction, quoted. {_RETRY}"
)
#: Files that are imported by their folder's name.
_INDEXES = ("index", "__init__", "mod")
_FILES_PER_CALL = 100
_BATCH_LIMIT = 200


def first_edit(run: CheckRun, rule: ActiveRule) -> None:
    if run.effects.kind not in signs.EDITORS or run.event.subagent or _left_alone(run, rule):
        return
    session, settings, place = run.session, rule.settings, run.effects.place
    # A call's files must all fit in the state, or its retry would be denied again.
    edits = {
        edit.path: edit
        for edit in run.edits[:_FILES_PER_CALL]
        if not signs.path_fits(edit.path, settings["exempt"], place)
    }
    if not edits or not run.remembers(rule):
        return
    if rule.enforced and (waiting := _waiting_on_batch(run, list(edits), rule)):
        reason = (
            f"An earlier edit of {run.named(waiting)} was just denied, and this one would land"
            " without it. Both pass once that edit has been sent again."
        )
        run.add(rule, rule.hit(reason=reason, instead=""))
        return

    # A dry run keeps its own count, so that it uses up nothing.
    bit, counter = (GATED, "facts") if rule.enforced else (GATED_IN_DRY_RUN, "dry facts")
    fresh = [path for path in edits if not (session.has(path, bit) or _studied(run, path))]
    denials = session.counts.get(counter, 0)
    if not fresh or 0 < settings["max_denials"] <= denials:
        return
    session.counts[counter] = denials + 1
    for path in fresh:
        session.flag(path, bit)
    for path in edits if rule.enforced and rule.effect.stops else ():
        put(session.batches, digest(path), (run.digest, run.now), _BATCH_LIMIT)
    if denials < settings["full_denials"]:
        known = session.read_bits | EDITED
        new = all(edits[p].how is How.PLAIN and not session.has(p, known) for p in fresh)
        run.add(rule, rule.hit(run.named(fresh), instead=_FOR_NEW if new else _FOR_EXISTING))
    else:
        reason = f"First edit of {run.named(fresh)}: state the same facts as before, then retry."
        run.add(rule, rule.hit(reason=reason, instead=""))


def _left_alone(run: CheckRun, rule: ActiveRule) -> bool:
    """Whether another rule already stops the call, or an exception excuses it from one."""
    return run.stopped(rule) or bool(run.verdict.exempted)


def _waiting_on_batch(run: CheckRun, paths: list[str], rule: ActiveRule) -> list[str]:
    session, since = run.session, run.now - rule.settings["batch_seconds"]
    session.batches = {
        file: (edit, at)
        for file, (edit, at) in session.batches.items()
        if at > since and edit != run.digest
    }
    return [path for path in paths if session.batches and digest(path) in session.batches]


def _studied(run: CheckRun, path: str) -> bool:
    """Whether the session has read the file, and searched for its name."""
    if not run.session.has(path, run.session.read_bits):
        return False
    *_, folder, name = f"/{path}".split("/")
    stem = name.lstrip(".").partition(".")[0]
    names = [stem, folder] if stem in _INDEXES else [stem]
    searched = set(run.session.searched)
    return any(wanted and searched.issuperset(wanted) for wanted in map(words, names))


def destructive(run: CheckRun, rule: ActiveRule) -> None:
    effects = run.effects
    if not _may_destroy(effects, rule) or _left_alone(run, rule):
        return
    if not (target := next(_destroyed(run, rule), None)):
        return
    command = f"{effects.place.cwd}\0{effects.script or run.digest}"
    if run.remembers(rule) and run.session.first_time(f"{rule.id} {rule.enforced} {command}"):
        run.add(rule, rule.hit(describe(target)))


def _may_destroy(effects: Effects, rule: ActiveRule) -> bool:
    """A cheap first test, which rules out most calls."""
    for effect in effects.paths:
        if effect.access is Access.DELETE:
            return True
    for command in effects.commands:
        if command.program == "git":
            return True
    return bool(effects.statements or signs.commands_fitting(effects, rule.settings["commands"]))


def _destroyed(run: CheckRun, rule: ActiveRule) -> Iterator[Subject]:
    """What the call destroys, except what other built-in rules cover: a team may turn those off."""
    effects = run.effects
    made: list[str] = []
    # `find -name` gives the folder that it searches, and then what it picks there.
    picking = {e.command for e in effects.paths if e.access is Access.DELETE and not _sweeps(e)}
    for effect in effects.paths:
        if makes(effect, effects.place) and not effect.recursive:
            made = [*made[-19:], effect.path]
        elif _sweeps(effect) and effect.command in picking:
            continue
        elif _wipes(run, effect) and not _disposable(run, rule, effect.path, made):
            yield effect
    for command in effects.commands:
        cleans = command.program == "git" and command.args[:1] == ("clean",)
        if cleans and "--force" in command.flags and "--dry-run" not in command.flags:
            paths = [effects.place.at(command.cwd).resolve(arg) for arg in command.args[1:]]
            inside = [path for path in paths if effects.place.zone(path) is Zone.INSIDE]
            if not all(_disposable(run, rule, path, made) for path in inside):
                yield command
    yield from signs.commands_fitting(effects, rule.settings["commands"])
    yield from (one for one in effects.statements if one.verb == "delete" and not one.unbounded)


def _sweeps(effect: PathEffect) -> bool:
    return effect.recursive and effect.filtered


def _wipes(run: CheckRun, effect: PathEffect) -> bool:
    command = effect.command
    if effect.access is Access.DELETE:
        many = effect.recursive or has_glob(effect.path)
        if not many or effect.how is How.MOVE or (command and "-empty" in command.flags):
            return False
    elif effect.access is Access.WRITE and command and command.program == "git":
        # Restoring a file drops its uncommitted changes, which may be the user's.
        restores = command.args[:1] in (("checkout",), ("restore",))
        if not restores or run.session.has(effect.path, EDITED):
            return False
    else:
        return False
    zone = run.effects.place.zone(effect.path)
    return zone in (Zone.INSIDE, Zone.UNKNOWN) and not signs.is_remote(effect)


def _disposable(run: CheckRun, rule: ActiveRule, path: str, made: list[str]) -> bool:
    place, session = run.effects.place, run.session
    # What lies behind a link is an effect of its own, and is judged by where it is.
    if place.was_made(path) or follow(run.effects.history.links, path) != path:
        return True
    known = [p for p in session.paths_with(SEEN | EDITED) if not session.paths[p] & CREATED]
    # What this very call makes is new, unless the session has been in there before.
    new = [one for one in made if not any(within(held, one) for held in known)]
    if any(within(path, folder) for folder in (*new, *session.paths_with(CREATED))):
        return True
    if place.zone(path) is Zone.UNKNOWN:
        path = f"{place.workspace}/{path}"
    return signs.path_fits(path, rule.settings["exempt"], place)
