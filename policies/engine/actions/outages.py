"""Changes that are routine anywhere else, but in production take a service or its data away."""

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.sentences import Sentence
from policies.engine.effects import Command

_ELSEWHERE = frozenset(("--context", "--host", "-H", "DOCKER_HOST", "DOCKER_CONTEXT"))
_FILE_TOOLS = (words.EVERYDAY_WRITERS | {"mkdir", "touch", "tar"}) - words.SUPERVISORS
_RELOADS = frozenset(("hup", "sighup", "usr1", "sigusr1", "usr2", "sigusr2", "0", "list"))
_SCHEDULES = frozenset(("scheduler", "schedule", "schedules", "cron"))
_PLANNERS = frozenset(("terraform", "tofu", "terragrunt", "pulumi"))
_UNATTENDED = frozenset(("autoapprove", "yes", "y", "skippreview"))
_REBUILDS = frozenset(("fullrefresh", "replace", "recreate", "dropexisting", "reset"))
_BEGINNINGS = frozenset(("0", "zero", "first", "base"))


def is_outage(phrase: Phrase, command: Command | None) -> bool:
    """Whether the call stops something, scales it to nothing, replaces it or undoes a schema."""
    if phrase.tool in _FILE_TOOLS:
        return False
    said = Sentence(phrase)
    if said.verb in words.MAKES or said.verb in words.READS:
        return False
    if command and command.program in words.SUPERVISORS:
        # Here `prod` in `compose.prod.yml` or `NODE_ENV` is only how something was built.
        if not command.remote and _ELSEWHERE.isdisjoint((*command.flags, *command.env)):
            return False
        if _ends_processes(said, command):
            return True
    return _stops(said) or _scales_to_zero(said) or _replaces(said) or _undoes_schema(said)


def _ends_processes(said: Sentence, command: Command) -> bool:
    given = {word.lower().rpartition("=")[2].lstrip("-") for word in command.words[:8]}
    if not given.isdisjoint(("kill", "pkill", "killall")):
        return given.isdisjoint(_RELOADS)
    if said.verb in ("rm", "disable", "mask"):
        return not given.isdisjoint(("f", "force", "now"))
    return said.verb == "delete" or (command.program == "nginx" and bool(given & {"stop", "quit"}))


def _stops(said: Sentence) -> bool:
    if "restage" in said.words:
        return not any(value in ("rolling", "canary") for _, value in said.options)
    if said.verb == "pause":
        return not _SCHEDULES.isdisjoint(said.words) or not said.is_about(words.PASSING)
    if said.verb not in words.HALTS or "scale" in said.words:
        return False
    # Nomad calls a service a job.
    return said.phrase.tool == "nomad" or not said.is_about(words.PASSING | words.TRIVIAL)


def _scales_to_zero(said: Sentence) -> bool:
    zeroed = [key for key, value in said.options if value == "0" and "min" not in key]
    if "scale" in said.words or "resize" in said.words:
        return bool(zeroed) or "0" in said.phrase.operands
    sizes = [key for key in zeroed if words.CAPACITY.issuperset(key) and len(key) > 1]
    return bool(sizes) or (said.verb in words.SETS and ["replicas"] in zeroed)


def _replaces(said: Sentence) -> bool:
    named = any(key[-1:] == ["replace"] and value for key, value in said.options)
    switches = {"".join(key) for key in said.switches}
    if said.words[:1] in (["up"], ["apply"]):
        # Nobody sees the plan, which may replace anything.
        unseen = said.phrase.tool in _PLANNERS and not switches.isdisjoint(_UNATTENDED)
        return named or unseen
    return not switches.isdisjoint(_REBUILDS)


def _undoes_schema(said: Sentence) -> bool:
    """Going back to an earlier release loses nothing, but a migration's way down drops data."""
    undoes = not words.UNDOES.isdisjoint(said.words)
    if words.MIGRATIONS.isdisjoint([said.phrase.tool, *said.words]):
        return undoes and ["all"] in said.switches
    return undoes or ("migrate" in said.words and not _BEGINNINGS.isdisjoint(said.phrase.operands))
