"""Reads the commands and MCP calls that choose where later ones work, by their words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from policies.engine.actions import phrases
from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, tunnels
from policies.engine.actions.standing.families import Family, family_of, named
from policies.engine.effects import UNKNOWN, Command


@dataclass(frozen=True, slots=True)
class Switch:
    family: Family
    slot: str
    #: Empty where the selection is cleared, or is not known.
    names: tuple[str, ...]
    #: It gives these names to an alias or a context, and selects nothing.
    defines: str = ""


#: As in `kubectx -`.
BACK = "-"
_KEEPS_CONTEXT = frozenset(("d", "delete", "keepcontext"))
_CHOOSES = frozenset(("use", "select", "switch", "activate", "target", "choose"))
_JOINS = frozenset(("login", "link", "connect", "setup", "signin", "init"))
_LEAVES = frozenset(("logout", "unlink", "disconnect"))
_DEFINES = frozenset(("add", "create", "save", "set"))
_VERBS = _CHOOSES | _JOINS | _LEAVES | _DEFINES | {"default"}
_OTHER_VERBS = (words.READS | words.DESTROYS | words.MAKES | {"current", "update"}) - _CHOOSES
_SETTINGS = frozenset(("config", "configure", "auth", "settings", "defaults", "git", "set"))
_DEFINED = frozenset(("alias", "context", "profile", "remote", "connection", "target", "config"))
_VERSION = re.compile(r"v?\d+(?:\.\d+)*|lts\b.*|latest|stable|system|\w+@[\d.]+")

#: For listed families' slots: what a switch's operands match, and then the flags that may hold the
#: name. Otherwise the pattern's group holds it.
_LISTED = {
    "kubectl context": (
        r"(?:kubectl|oc|k) config (?:use|use-context|set current-context) (.+)",
        r"(?:kubectx|(?:kubectl|k|kubie) ctx|tsh kube login) ([^=]+)",
        r"oc login ?(.*) --server",
        r"(?:gcloud .*clusters|az aks) get-credentials ?(.*) --name --n --project --resourcegroup",
        r"aws eks update-kubeconfig() --name --alias --profile",
        r"eksctl (?:utils write-kubeconfig|create cluster)() --name --cluster",
        r"doctl \w+ cluster kubeconfig save (.+)",
        r"(kind) (?:create cluster|export kubeconfig)",
        r"(k3d) cluster create.*",
        r"(minikube) (?:start|update-context)",
    ),
    "kubectl namespace": (r"(?:kubens|(?:kubectl|k|kubie) ns|oc (?:new-)?project) (.+)",),
    "aws profile": (r"(?:awsume|assume|asp) (.+)",),
    "aws endpoint": (r"aws configure set (?:default\.)?endpoint_url ?(.*)",),
    "terraform workspace": (
        r"(?:terraform|tofu|terragrunt) (?:workspace|env) (?:select|new) ?(.*) --orcreate",
    ),
    "pulumi stack": (r"pulumi stack (?:select|init) ?(.*) --stack --s",),
    "gcloud project": (
        r"gcloud config (?:set (?:core/)?project|configurations (?:activate|create)) (.+)",
        r"gcloud config unset (?:core/)?project()",
    ),
    "az subscription": (
        r"az account set() --subscription --s --name --n",
        r"(?:set-azcontext|select-az(?:subscription|context)) ?(.*) --subscription --name"
        " --subscriptionid --subscriptionname",
    ),
    "docker context": (r"docker context use (.+)",),
    "railway environment": (r"railway (?:environment|env) (?!new|delete|list)(\S+)",),
}
_ROWS = [
    (re.compile(pattern), key.split()[0], key.split()[1], flags)
    for key, rows in _LISTED.items()
    for pattern, *flags in (row.split(" --") for row in rows)
]
_REGISTRY = re.compile(r"p?npm (?:config )?(?:set|delete) registry(?: (.*))?")
_ENDPOINT = re.compile(r"gcloud config (?:un)?set api_endpoint_overrides/([a-z]+) ?(.*)")
#: A command with none of these among its first words is no switch.
_CUES = re.compile(
    r"use|select|switch|activate|target|choose|log(?:in|out)|link|connect|set|signin|default|ctx"
    r"|kube(?:ns|config)|credentials|remote|\b(?:ns|new|init|add|create|save|start|env|environment"
    r"|context|config|profile|workspace|project|awsume|assume|asp|update-context)\b"
)


def of_command(command: Command) -> list[Switch]:
    if not _CUES.search(" ".join((command.program, *command.args[:5]))[:300].lower()):
        return []
    phrase = phrases.of_words(command.program, command.words[1:40])
    given = {"".join(key): value for key, value in phrase.options}
    if "help" in given or "dryrun" in given:
        return []
    family = family_of(command)
    operands = [word[:300] for word in phrase.operands[:8] if word]
    line = " ".join((command.program, *operands))
    for pattern, owner, slot, flags in _ROWS:
        if found := pattern.fullmatch(line):
            apart = "kubeconfig" in given and not command.flags.get("--kubeconfig")
            if owner == "kubectl" and (apart or not _KEEPS_CONTEXT.isdisjoint(given)):
                return []
            if owner == "kubectl" and found[1] == BACK:
                return [Switch(named(owner), slot, (BACK,))]
            values = [found[1], *(given.get(flag, "") for flag in flags)]
            return [Switch(named(owner), slot, _names(values))]
    if family.name == "kubectl" and operands[:2] == ["config", "set-context"]:
        namespace = given.get("namespace", given.get("n"))
        current = "current" in given or UNKNOWN in operands[2:]
        return [Switch(family, "namespace", _names([namespace]))] if namespace and current else []
    if family.name == "docker" and operands[:2] == ["context", "create"] and operands[2:]:
        return [Switch(family, "context", _names([given.get("host", "")]), operands[2])]
    if found := _REGISTRY.fullmatch(line):
        return [Switch(named("npm registry"), "registry", _names([found[1] or ""]))]
    if found := _ENDPOINT.fullmatch(line):
        return [Switch(family, "endpoint", _names([found[2]]), f"service:{found[1]}")]
    if family.whole or family.is_app:
        return []
    return list(_by_words(family, operands, phrase))


def of_mcp(family: Family, phrase: Phrase) -> list[Switch]:
    said = [word for part in phrase.path[:2] for word in part]
    verb = next((word for word in said if word in _VERBS | _OTHER_VERBS | {"change"}), "")
    noun = names.noun_of([word for word in said if word != verb])
    if verb in _LEAVES and not noun:
        return [Switch(family, "context", ())]
    if verb == "update":
        chooses = any(key[:1] in (["active"], ["current"]) for key, _ in phrase.options)
    elif verb in ("set", "change"):
        # `set_environment` with a key and a value sets a variable.
        chooses = bool(noun) and len(phrase.options) == 1
        chooses |= bool(noun) and not {"active", "current", "default"}.isdisjoint(said)
    else:
        chooses = (verb in _CHOOSES and bool(noun)) or verb in ("connect", "login")
    if not chooses:
        return []
    values = [
        value
        for key, value in phrase.options
        if names.noun_of(key) or key[-1:] in (["name"], ["id"]) or names.is_address(value)
    ]
    return [Switch(family, noun or "connection", _names(values))]


def _by_words(family: Family, operands: Sequence[str], phrase: Phrase) -> Iterator[Switch]:
    said: list[str] = []
    for at, operand in enumerate(operands[:4]):
        said += words.split(operand)
        following = words.split("".join(operands[at + 1 : at + 2]))[:1]
        # In `target set prod` and `target list`, the first word is a noun.
        if said[-1:] == ["target"] and not (_VERBS | _OTHER_VERBS).isdisjoint(following):
            continue
        verbs = [word for word in said if word in _VERBS or word in _OTHER_VERBS]
        if verb := next((word for word in verbs if word != "target"), "".join(verbs[:1])):
            rest = [word for word in said if word != verb]
            if verb != "set" or ":" not in operand:  # `config:set` is about an app's variables.
                yield from _read(family, verb, rest, list(operands[at + 1 :]), phrase)
            return
    if said == ["git", "remote"]:
        yield Switch(family, "context", _names(_placed(phrase, short=True)))
    elif len(operands) == 2 and (
        names.has_environment(operands[1]) or names.is_address(operands[1])
    ):
        noun = "context" if operands[0] == "config" else names.noun_of([operands[0]])
        if noun in ("context", "environment", "profile", "project", "workspace"):
            yield Switch(family, noun, _names(operands[1:]))


def _read(
    family: Family, verb: str, said: list[str], rest: list[str], phrase: Phrase
) -> Iterator[Switch]:
    noun = names.noun_of(said)
    if not noun and len(rest) > 1 and (noun := names.noun_of(words.split(rest[0]))):
        rest = rest[1:]  # as in `use project x`
    own = _SETTINGS.issuperset(said) or bool(names.noun_of(said))
    values = [*rest, *(value for _, value in phrase.options)]
    addresses = [value for value in values if names.is_address(value)]
    if verb in _DEFINES and addresses and not _DEFINED.isdisjoint(said[-1:]) and len(values) > 1:
        name = next((value for value in values if value not in addresses), "")
        if name and not (said[-1] == "config" and verb == "set"):
            yield Switch(family, "context", _names(addresses), name)
            if any(key[-1:] in (["select"], ["active"], ["use"]) for key, _ in phrase.options):
                yield Switch(family, "context", _names([name]))
            return
    if not own:
        return
    if verb in _LEAVES:
        if not rest:
            yield Switch(family, noun or "context", ())
    elif verb in _JOINS:
        # An operand of `login` may be a token or a user.
        known = [word for word in rest if names.has_environment(word)]
        known = rest if verb == "link" else [word for word in known if "@" not in word]
        if verb == "init":  # It may as well start a new project of that name.
            known = [value for key, value in phrase.options if key == ["p"]]
            known = list(filter(names.has_environment, known))
        if chosen := _names([*addresses, *known, *_placed(phrase, short=verb != "login")]):
            slot = "server" if verb == "login" else "context"
            if [key for key, _ in phrase.options] == [["realm"]] and not addresses:
                slot = "realm"
            yield Switch(family, noun or slot, chosen)
    elif verb in _CHOOSES:
        rest = [word for word in rest[:1] if not _VERSION.fullmatch(word) or noun]
        if chosen := _names([*rest, *_placed(phrase, short=not rest)]):
            flagged = [kind for key, _ in phrase.options if (kind := names.noun_of(key))]
            slot = noun or (flagged[0] if len(flagged) == 1 and not rest else "context")
            yield Switch(family, slot, chosen)
    elif verb in ("set", "default") and (said or noun):
        if not rest and any(key == ["active"] for key, _ in phrase.options):
            yield Switch(family, noun or "context", _names(_placed(phrase, short=True)))
        elif noun and len(rest) == 1:
            yield Switch(family, noun, _names(rest))
        elif (
            len(rest) == 2 and addresses and tunnels.is_loopback(rest[1]) and "prox" not in rest[0]
        ):
            yield Switch(family, "server", _names(rest[1:]))
        elif not rest and not (noun == "environment" and "context" not in said):
            for key, value in phrase.options:
                if (kind := names.noun_of(key)) and value:
                    yield Switch(family, kind, _names([value]))


def _placed(phrase: Phrase, short: bool) -> list[str]:
    """The values of the flags that name a place. Only some one-letter flags can hold no secret."""
    return [
        value
        for key, value in phrase.options
        if names.noun_of(key)
        or key in (["name"], ["config"], ["bucket"], ["path"])
        or (short and "".join(key) in ("a", "c", "e", "n", "o", "r", "s"))
    ]


def _names(values: Sequence[str]) -> tuple[str, ...]:
    return names.bare_names(value for value in values if value != "-")
