"""What a call has selected, exported, opened or created, for the targets of later calls."""

import re
from collections.abc import Sequence

from policies.engine.actions import phrases
from policies.engine.actions import vocabulary as words
from policies.engine.actions.standing import processes, resources, switches
from policies.engine.actions.standing.families import family_of, of_server
from policies.engine.actions.standing.resources import Resources
from policies.engine.actions.standing.state import REPORTED, Standing
from policies.engine.effects import UNKNOWN, Command
from policies.engine.history import Context, History, Selection
from policies.engine.learning import reports, variables
from policies.engine.learning.lesson import Lesson

_MOST_COMMANDS = 1000
_ERROR = re.compile(
    r"^\W{0,5}(?:[\w.-]{1,40}: ){0,2}(?:error|fatal|failed)\b|already (?:exists|in use|owned)"
    r"|does ?n.t exist|not found|no such|no context exists",
    re.I | re.M,
)
_NEW_VOLUME = re.compile(r"Volume \S{1,200} {1,80}Created|Creating volume ")
_ONLY_ID = re.compile(r'"?([\w-]*\d[\w-]*)"?')
_NEW_ID = re.compile(r"\W{0,5}created (?:[a-z]{2,20} ){0,2}[\"'#]?([\w-]*\d[\w-]*)", re.I)
_SWITCHED = re.compile(r"switched to|now using|updated property|activated", re.I)
#: The variables that take the place of what the machine reports.
_OVERRIDES = {
    "aws profile": ("AWS_PROFILE", "AWS_DEFAULT_PROFILE"),
    "gcloud project": ("CLOUDSDK_CORE_PROJECT",),
    "terraform workspace": ("TF_WORKSPACE",),
    "kubectl context": ("KUBECONFIG", "HELM_KUBECONTEXT"),
}


def learn(lesson: Lesson) -> None:
    effects = lesson.effects
    if not (effects.commands or effects.exported or effects.mcp):
        return
    standing = Standing(effects, lambda steps: None)
    commands = effects.commands[:_MOST_COMMANDS]
    acting = [each for each in commands if reports.acts(each)]
    if effects.mcp:
        _follow_mcp(lesson, standing, *effects.mcp)
    for command in commands:
        if not reports.acts(command):
            if not (lesson.failed and len(commands) == 1):
                standing.follow(command)
        elif (worked := _worked(lesson, command, acting)) is not False:
            standing.follow(command, sure=bool(worked))
            if worked and len(acting) == 1:
                _take_ids(lesson, standing, command)
    variables.take_exports(lesson, standing)
    if not effects.mcp:
        variables.take_shown(lesson, standing, commands)
        reports.take(lesson, standing, commands)
        _take_processes(lesson, standing, commands)
    for table in ("variables", "selections", "tunnels", "created"):
        _store(lesson, table, getattr(standing, table))


def take_context(history: History, context: Context) -> None:
    """To be called before the history has the new context."""
    for selection, key in REPORTED.items():
        if not context.says(key):
            continue
        family, changed = (
            selection.split()[0],
            getattr(context, key) != getattr(history.context, key),
        )
        for name in list(history.selections):
            # The machine says nothing of the namespace, or of another kubeconfig or machine.
            own = name == selection or (
                family == "terraform" and changed and name.startswith(selection)
            )
            if own or (changed and name in (f"{family} namespace", f"{family}: last context")):
                del history.selections[name]
        # The relay does not see what a shell has exported, so only news from it outweighs that.
        for name in _OVERRIDES[selection] if changed and getattr(context, key) else ():
            history.variables.pop(name, None)
            history.selections.pop(f"${name}", None)


def _worked(lesson: Lesson, command: Command, acting: Sequence[Command]) -> bool | None:
    """None if it cannot be told. A pipe or a `;` hides a failure from the exit status."""
    if command.background and not command.conditional:
        return True
    if not (lesson.failed or command.conditional or _ERROR.search(lesson.output, 0, 2000)):
        return True
    if command is not acting[-1] or not lesson.failed:
        said = (line for line in lesson.output[:2000].splitlines() if _SWITCHED.search(line))
        if any(command.args and command.args[-1] in line for line in said):
            return True
    alone = len(acting) == 1 and not (command.conditional or reports.shows_files(lesson))
    return False if alone else None


def _follow_mcp(lesson: Lesson, standing: Standing, server: str, tool: str) -> None:
    result = lesson.result
    if lesson.failed or (
        isinstance(result, dict) and (result.get("isError") or result.get("error"))
    ):
        return
    family = of_server(server)
    phrase = phrases.of_tool(server, tool, phrases.flatten(lesson.effects.arguments))
    chosen = switches.of_mcp(family, phrase)
    made = [*filter(None, [resources.of_mcp(phrase, creates=True)]), *standing.creations(None)]
    if (chosen or made) and _ERROR.search(lesson.output, 0, 300):
        return
    for switch in chosen:
        standing.select(switch, None)
    for each in made:
        standing.create(family, Resources(each.kind, (*each.names, *_ids(lesson, each))), None)
    standing.doubt_created(family, None)
    if not made:
        reports.take_from_mcp(lesson, standing, family, phrase, chosen)


def _take_processes(lesson: Lesson, standing: Standing, commands: Sequence[Command]) -> None:
    if any(each.program in processes.LISTERS for each in commands):
        known = standing.selections.pop(processes.LISTED, Selection())
        listed = processes.after_listing(known, lesson.output, lesson.effects.place.workspace)
        if listed.shown:
            standing.selections[processes.LISTED] = listed


def _take_ids(lesson: Lesson, standing: Standing, command: Command) -> None:
    if reports.shows_files(lesson):
        return
    if command.program in words.HTTP_CLIENTS:
        standing.create(family_of(command), _requested(lesson, command), command)
    elif project := resources.compose_project(command):
        if _NEW_VOLUME.search(lesson.output, 0, 4000):
            standing.create(family_of(command), project, command)
    elif made := resources.created_by(command):
        standing.create(family_of(command), Resources(made.kind, _ids(lesson, made)), command)


def _requested(lesson: Lesson, command: Command) -> Resources:
    """The address of a search index that a PUT has made, or of what a POST has added."""
    address = "".join(resources.addresses_in(command)[:1])
    method = re.search(r"(?:-X ?|--request[ =]|^https? )(PUT|POST)\b", command.text[:1000])
    made: tuple[str, ...] = ()
    if method and method[1] == "POST":
        made = tuple(f"{address}/{each}" for each in _ids(lesson, Resources("", ())))
    elif method and re.search(r'"shards_acknowledged" ?: ?true', lesson.output[:500]):
        made = (address,)
    return Resources("address", made if address else ())


def _ids(lesson: Lesson, made: Resources) -> tuple[str, ...]:
    """The id that the new thing was given, by which it is later removed."""
    for key, value in re.findall(r"(\w{2,40})\"? ?: ?\"?([\w-]{1,80})", lesson.output[:2000]):
        if words.split(key) in (["id"], [made.kind, "id"]):
            return (value,)
    found = _ONLY_ID.fullmatch(lesson.output[:200].strip()) or _NEW_ID.match(lesson.output, 0, 300)
    if not found and made.kind.isalpha():
        found = re.match(rf"(?i)\W{{0,5}}{made.kind} #?([\w-]*\d[\w-]*)", lesson.output[:300])
    return (found[1],) if found else ()


def _store(lesson: Lesson, table: str, entries: dict[str, object]) -> None:
    kept = getattr(lesson.history, table)
    if entries == kept:
        return
    before = dict(kept)
    for key in before.keys() - entries.keys():
        del kept[key]
    for key, value in entries.items():
        if value != before.get(key):
            kept.pop(key, None)
            lesson.put(table, key, _without_secrets(lesson, value))


def _without_secrets(lesson: Lesson, value: object) -> object:
    def clean(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name if lesson.may_keep(name) else UNKNOWN for name in names)

    if isinstance(value, Selection):
        return Selection(clean(value.chosen), clean(value.shown))
    return clean(value) if isinstance(value, tuple) else clean([str(value)])[0]
