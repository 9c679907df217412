"""Which of a command's names can show that it works on something throwaway.

`kubectl -n test delete pvc data` does, as the namespace holds all that it touches.
`kubectl delete ns test payments` does not: without such a place, every object must be throwaway.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from policies.engine.actions import vocabulary as words
from policies.engine.actions.knowledge import Knowledge
from policies.engine.actions.targets import MOST_NAMES, Signs
from policies.engine.effects import Command, Target


@dataclass(frozen=True, slots=True)
class Grammar:
    """Patterns for the names of a tool's variables and flags."""

    #: The variables that say where it works. It takes no notice of `NODE_ENV=test`.
    variables: str
    #: The flags that say where it works.
    places: str
    #: The flags that name what it works on.
    objects: str = ""
    #: Its first operand is a database, and not a subcommand.
    connects: bool = False


_HOST = "-h|--host"
_AWS = r"AWS_(DEFAULT_)?PROFILE|AWS_ENDPOINT\w*"
_GRAMMARS = {
    "kubectl oc helm": Grammar(
        r"KUBE\w+|HELM_\w+",
        "--(namespace|(kube-)?context|cluster|kubeconfig|server)",
        "--filename|--kustomize",
    ),
    "terraform tofu terragrunt": Grammar(
        rf"TF_WORKSPACE|TF_VAR_(ENV\w*|STAGE)|{_AWS}",
        "--?(chdir|var-file|state|(terragrunt-)?working-dir)",
        "--?target",
    ),
    "aws": Grammar(
        _AWS, "--profile|--endpoint(-url)?", r"--(.*-)?(name|id|identifier|bucket|url)s?"
    ),
    "gcloud gsutil": Grammar(r"CLOUDSDK_\w+|\w+_EMULATOR_HOST", "--project|--configuration"),
    "az": Grammar(r"AZURE_\w+", "--resource-group|--subscription", "--name|--ids"),
    "heroku": Grammar("HEROKU_APP", "--app|--remote"),
    "docker podman docker-compose": Grammar(
        r"DOCKER_(HOST|CONTEXT)|COMPOSE_\w+", "--(host|context|project-name|file)"
    ),
    "psql dropdb dropuser pg_restore": Grammar(
        "PG(HOST|DATABASE|SERVICE)", _HOST, "--dbname|--url", connects=True
    ),
    "mysql mariadb": Grammar("MYSQL_HOST", _HOST, "-D|--database", connects=True),
    "mongosh mongo sqlite3 duckdb": Grammar("", "--host", connects=True),
    "redis-cli valkey-cli": Grammar("", f"{_HOST}|--url|-s"),
}
GRAMMARS = {name: row for names, row in _GRAMMARS.items() for name in names.split()}
_VERBS = words.DESTROYS | {"uninstall", "un", "rb", "rmi", "drain", "scale", "stop"}
_SETS_PLACE = re.compile(r"(?:env|environment|stage)=")
_ADDRESS = re.compile(r"(?!s3|gs|file|unix)[\w+]+://(?:[^/]*@)?([^/:?]*)|.*\bhost=([^ ]*)")
#: What a compose file or a CI job calls its own database.
_SERVICE = re.compile(r"db|database|postgres(?:ql)?|mysql|mariadb|redis|valkey|mongo(?:db)?|/.*|")


def read_known(command: Command, grammar: Grammar, signs: Signs, knowledge: Knowledge) -> None:
    """Adds the signs of a local target that a tool with a known grammar really has."""
    places: list[str] = []
    hosts: list[str] = []
    objects = _operands(command, grammar)
    for flag, given in list(command.flags.items())[:MOST_NAMES]:
        values = given[:MOST_NAMES]
        if re.fullmatch(grammar.places, flag):
            places += values
            hosts += values if flag in ("-h", "--host") else ()
        elif re.fullmatch(grammar.objects, flag):
            objects += values
        elif flag.lstrip("-") == "var":
            places += filter(_SETS_PLACE.match, values)
    hosts += [command.env[name] for name in ("PGHOST", "MYSQL_HOST") if name in command.env]
    for name in (*places, *objects[:MOST_NAMES], command.env.get("DOCKER_HOST", "")):
        if found := _ADDRESS.match(name[:500]):
            hosts.append(found[1] or found[2] or "")
    signs.read([*places, *hosts][:MOST_NAMES], knowledge)
    for host in hosts[:MOST_NAMES]:
        if "://" not in host and not is_service(host) and not _local(host, knowledge):
            signs.remote_host = signs.remote_host or host
    if objects and len(objects) <= MOST_NAMES and signs.target()[0] is Target.UNKNOWN:
        # What follows `?` in an address is settings.
        objects = [name.partition("?")[0] for name in objects]
        if all(_local(name, knowledge) for name in objects):
            signs.read(objects, knowledge)
            signs.by_object = True


def is_service(host: str) -> bool:
    return bool(_SERVICE.fullmatch(host))


def are_mixed(operands: Sequence[str], knowledge: Knowledge) -> bool:
    """Whether any tool is told to remove something else after a throwaway thing."""
    local = [_local(name, knowledge) for name in after_verb(operands)]
    return True in local and not all(local[local.index(True) :])


def after_verb(operands: Sequence[str]) -> list[str]:
    for at, word in enumerate(operands[:8]):
        if word.rpartition(":")[2].partition("-")[0] in _VERBS:
            return [name for name in operands[at + 1 : at + 2 + MOST_NAMES] if name]
    return []


def _operands(command: Command, grammar: Grammar) -> list[str]:
    if grammar.connects:
        return [] if command.program == "pg_restore" else list(command.args[:1])
    if command.program in ("redis-cli", "valkey-cli"):
        return []
    objects = after_verb(command.args) or list(command.args[2 : 3 + MOST_NAMES])
    if command.program in ("kubectl", "oc") and objects[1:] and "/" not in objects[0]:
        return objects[1:]  # The first is their kind.
    return objects


def _local(name: str, knowledge: Knowledge) -> bool:
    signs = Signs()
    signs.read((name,), knowledge)
    return signs.target()[0] is Target.LOCAL
