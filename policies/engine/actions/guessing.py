"""The action that the words of a call suggest, for a tool that nobody has listed.

Each function below looks for one action. It gives None if it finds none, and else the second sign:
the word that makes the harm likely even on an unknown target, or nothing.
"""

import re
from collections.abc import Collection
from itertools import pairwise

from policies.engine.actions import requests
from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.sentences import Sentence, first, is_on, secret_in, words_of
from policies.engine.effects import Action

_READS = words.READS | (words.WEAK_READS - words.SENDS)
_LOOKS = (_READS | words.DRY_RUNS) - {"log", "logs", "history", "stats", "docs"}
_GIVES = words.GRANTS | words.MAKES | words.SETS
_OPENS = _GIVES | words.SHARES | words.SENDS
_MAY_QUERY = words.WEAK_READS - {"test"} | {"", "create", "update", "write"}
_GUARDS = words.PROTECTIONS - words.WEIGHTY - {"auth"}
_ROLES = words.ACCESS - {"user", "owner", "admin"}
_ALLOW_LISTS = ("allow", "allowlist", "whitelist", "allowed", "trusted")
_KEYS = frozenset(("key", "keys"))
_TEMPORARY = ("/tmp/", "/var/tmp/", "./tmp/", "tmp/")
_ASSENTS = ("y", "yes", "noconfirm", "assumeyes", "*")
_PORT = re.compile(r"22|80|\d{4,5}")
_EVERYONE = re.compile(
    r"0\.0\.0\.0/0|::/0|^\.r:\*|all_?(?:authenticated)?_?users$|allpublic|public-?read"
    r"|system:(?:authenticated|anonymous)|unauthenticated"
)
_DESTROYING_QUERY = re.compile(
    r"(?:^|;)\s{0,20}(drop\s+(?!index|view|trigger|function|temp)\S|truncate\s+\S|flush(?:all|db)\b"
    r"|remove\s+(?:table|database|namespace)\s|clear\s+(?:all|graph|default)\b"
    r"|delete\s+from\s+\S+\s*(?:;|$)|match\s*\(\w+\)\s*detach\s+delete)"
)
#: A destroying verb at the start of a statement in some tool's own language.
_DESTROYING_SCRIPT = re.compile(
    r"(?:^|;)\s{0,9}(?:[\w.()]{1,40}[ .]_?)?"
    r"(?:drop|truncate|purge|wipe|destroy|clear|delete_?all)\w{0,20}(?:[ (;]|$)"
)


def guess(phrase: Phrase) -> tuple[Action, str]:
    """The action, and its second sign if it has one."""
    said = Sentence(requests.within(phrase))
    if is_dry_run(phrase) or _only_asks(said):
        return Action.READ, ""
    if said.verb == "format" and said.is_about(words.MEDIA):
        return Action.DESTROY, said.force()
    reads = said.verb in _READS
    for action, find in _DESPITE_A_READ if reads else (*_DESPITE_A_READ, *_OTHERS):
        if (second := find(said)) is not None:
            return action, second
    return Action.READ if reads else Action.CHANGE, ""


def is_dry_run(phrase: Phrase, flags: Collection[str] = words.DRY_RUNS) -> bool:
    for key, value in phrase.options:
        name, value = "".join(key), value.lower().lstrip("$")
        if name in ("dryrun", "whatif") and value not in words.OFF:
            return True
        if (name in flags and value in ("", "true", "1")) or (name, value) == ("test", "true"):
            return True
    return False


def _only_asks(said: Sentence) -> bool:
    """The looser signs of a dry run or a question, which only a guess goes by."""
    phrase = said.phrase
    if said.verb == "help" or phrase.operands[-1:] in (["help"], ["/?"]):
        return True
    for key, value in said.options:
        name = "".join(key)
        if is_on(value):
            only = key[-1:] == ["only"] and key[0] in _LOOKS
            # Beside `--force`, `-n` stands for "no questions".
            bare = name == "n" and not value and said.verb in words.DESTROYS and not said.force()
            if only or bare or name.startswith("dryrun"):
                return True
        elif (name in words.GO_AHEADS and value == "false") or (
            name == "mode" and "".join(words.split(value[:20])) in ("dryrun", "preview", "plan")
        ):
            return True
    return "." not in phrase.tool[:-3] and bool(words.QUESTION.match(phrase.tool))


def _queries(said: Sentence) -> str | None:
    """A statement in a query language that the reader does not know this tool to take."""
    if said.verb not in _MAY_QUERY:
        return None
    texts = [value for key, value in said.options if not words.QUERIES.isdisjoint(key)]
    if not words.QUERIES.isdisjoint(said.words) and "logs" not in said.words:
        texts += map(str.lower, said.phrase.operands)
    for text in texts:
        if found := _DESTROYING_QUERY.search(text[:2000]):
            return found[1].split()[0]
        if not said.verb and _DESTROYING_SCRIPT.search(text[:2000]):
            return ""
    return None


def _reveals(said: Sentence) -> str | None:
    verb, phrase = said.verb, said.phrase
    opens = verb == "open" and ("env" in said.object or bool(secret_in(said.object)))
    shows = verb in words.SHOWS or verb in words.REVEALS or opens
    if shows or verb in words.READS or not verb:
        if flag := first(words.UNMASKS, map("".join, said.switches)):
            return flag
        for key in said.switches:
            if "show" in key and "no" not in key and (secret := secret_in(key[-2:])):
                return secret if words.ABOUT_SECRETS.isdisjoint(key) else None
        if (picked := secret_in(words_of([phrase.picked]))) and not phrase.picked.endswith("name"):
            return picked
    if not verb and phrase.operands[-1:] in (["env"], ["printenv"]):
        # A program that loads secrets into the environment is told to print that.
        return secret_in([*said.values, *said.words])
    if not verb and "login" not in said.words and _names_a_secret(phrase):
        return ""
    flags = [word for key in said.switches for word in key]
    to_file = any(key[:1] == ["out"] or key == ["output", "file"] for key, _ in said.options)
    if not shows or to_file or not words.ABOUT_SECRETS.isdisjoint([*said.object, *flags]):
        return None
    store = words.SECRET_STORES.search(phrase.tool) or "vault" in said.object
    if said.words[-2:] == ["get", "secrets"] and not store:
        return None  # With no name, it lists them.
    is_request = "." in phrase.tool and words.ABOUT_SECRETS.isdisjoint(said.words)
    if secret := secret_in(said.words if is_request and "secret" in said.words else said.object):
        # What a service holds of an SSH key is its public half.
        return secret if store or "private" in flags or not secret.startswith("ssh ") else None
    if said.is_about(_KEYS) and first(("private", "secret", "wallet"), [*flags, *said.object]):
        return "private key"
    names = [each for each in phrase.names() if " " not in each]
    named = next(filter(None, (secret_in(words_of([each])[-3:]) for each in names)), "")
    if verb in words.REVEALS or store:
        return named or (secret_in(said.keys) if store else "")
    env_file = "env" in phrase.tool and any(".env" in each for each in names)
    is_value = len(said.object) == 1 or said.is_about(words.STORED_VALUES)
    ends = [words_of([each])[-2:] for each in names]
    keyed = said.is_about(words.STORED_VALUES) and any(
        len(end) > 1 and end[1] == "key" and end[0] not in words.OPEN_KEYS for end in ends
    )
    whole = "env" in said.object and verb in ("print", "open", "dump")
    return (
        ""
        if env_file or whole or keyed or "dotenv" in said.values or (named and is_value)
        else None
    )


def _names_a_secret(phrase: Phrase) -> bool:
    """Whether the last subcommand is a secret, as in `auth token` or `db credentials prod-eu`."""
    path = [name for name in phrase.path if name and not name[0].startswith("prod")]
    secret = secret_in(path[-1]) if path else ""
    return secret not in ("", "secrets", "tokens") and secret.split() == path[-1]


def _weakens(said: Sentence) -> str | None:
    verb, tool = said.verb, said.phrase.tool
    if verb in words.WEAKENS:
        return verb
    protector = tool if "." not in tool and words.PROTECTORS.search(tool) else ""
    pairs = map("".join, pairwise(said.words))
    guard = first(words.PROTECTIONS, [*said.words, *pairs, *words.split(tool)]) or protector
    trivial = said.is_about(words.TRIVIAL)
    if verb in words.STOPS and (verb != "release" or "hold" in said.words):
        if guard := guard or first(words.PROTECTIONS, [*said.values, *said.keys, *said.operands]):
            to_default = verb == "unset" and "config" in said.words
            return "" if trivial or to_default or said.is_about(words.SINGLE) else guard
        if verb in ("disable", "deactivate") and not trivial:
            return ""
    if trivial or (verb in words.SCAFFOLDS and not said.is_about(words.WEIGHTY)):
        return None
    zeroed = not verb and any(value in words.OFF for _, value in said.options)
    cleared = verb == "clear" and len(said.words) == 1
    if protector and (zeroed or cleared or verb in ("teardown", "uninstall", "flush")):
        return protector
    if guard and said.words[-2:] in (["allow", "all"], ["default", "allow"]):
        return guard
    if verb in words.DESTROYS:
        return None if said.is_about(words.SINGLE) else first(_GUARDS, said.object) or None
    return None if said.is_about(words.TALK) and not guard else _switches_off(said, guard)


def _switches_off(said: Sentence, guard: str) -> str | None:
    sets = said.verb in words.SETS or "config" in said.words or "settings" in said.words
    for key, value in said.options:
        if not words.COSMETIC.isdisjoint(key):
            continue
        own = first(words.PROTECTIONS, key)
        if sets and key[:1] == ["allow"] and is_on(value) and first(words.KEPT_OUT, key):
            return " ".join(key)
        is_mode = key[-1:] in (["mode"], ["enforcement"])
        if sets and is_mode and (own or guard) and "".join(words_of([value])) in words.LAX:
            return ""
        if not words.NEGATIONS.isdisjoint(key):
            if own and is_on(value) and (sets or own in words.SIGN_INS):
                return own if sets else ""
        elif value in words.OFF:
            is_state = guard and sets and (not key or key[-1] in words.STATES)
            if own or is_state:
                return (own or guard) if sets or said.verb in words.MAKES else ""
    if not words.COSMETIC.isdisjoint(said.words):
        return None
    if guard and sets and "mode" in said.words and said.words[-1] in words.LAX:
        return ""
    # Before the end, `no` negates what follows it.
    operands = [each.lower() for each in said.phrase.operands[1:-1] if each != "no"]
    operands += map(str.lower, said.phrase.operands[1:][-1:])
    return f"{guard} {off}" if guard and (off := first(words.OFF, operands)) else None


def _destroys(said: Sentence) -> str | None:
    verb, force, weighty = said.verb, said.force(), first(words.WEIGHTY, said.object)
    if verb not in words.DESTROYS:
        return _destroys_besides(said, force)
    if verb == "remove" and weighty in ("repo", "repository", "registry"):
        weighty = ""  # It is taken off a list of sources, and stays where it is.
    if verb == "remove" and not weighty:
        if said.is_about(words.INSTALLED):
            return None
        if said.words[0] == verb and force in _ASSENTS:
            return ""  # This is how every package manager is called.
    if verb == "remove" and "from" in said.object and not force:
        weighty = ""  # It leaves a group, and goes on existing.
    nouns = [word for word in said.object if word in words.TRIVIAL or word in words.WEIGHTY]
    flags = [word for key in said.switches for word in key]
    if (nouns and nouns[-1] in words.TRIVIAL) or "cache" in nouns:
        return None
    if not weighty and not words.TRIVIAL.isdisjoint([*flags, *said.words]):
        return None
    if verb in words.MILD:
        routine = verb in ("clean", "cleanup", "cancel") or said.is_about(words.SINGLE)
        if not force and (secret_in(said.object) or (routine and not weighty)):
            return None
        return force if weighty and ("all" in force or "*" in force or verb == "reset") else ""
    one = said.is_about(words.SINGLE) and not any(word.endswith("s") for word in said.object)
    if one and not (force or weighty):
        return None
    return weighty or force or (verb if verb in words.GRAVE else "")


def _destroys_besides(said: Sentence, force: str) -> str | None:
    """By a flag, as in `sync --delete`, or by putting something else in its place."""
    for key in said.switches:
        sweeps = len(key) == 1 or not words.WEIGHTY.isdisjoint(key) or "all" in key
        if sweeps and key[0] in words.SURELY_DESTROYS and words.TRIVIAL.isdisjoint(key):
            return first(words.WEIGHTY, key)
    if force in ("rf", "fr") and not said.verb and re.search("rm|del", said.phrase.tool):
        return force
    if said.verb == "restore" and any(
        key[:1] in (["target"], ["to"], ["dest"], ["destination"]) and value.startswith(_TEMPORARY)
        for key, value in said.options
    ):
        return None
    weighty = first(words.WEIGHTY, said.object)
    if weighty and (said.verb == "recreate" or (force and "close" in said.words[:2])):
        return force
    emptied = any(value == "0" and key[-1:] == ["replicas"] for key, value in said.options)
    ends = said.verb in ("shutdown", "poweroff", "restore") or said.words[-2:] == ["power", "off"]
    return "" if emptied or ends or (force and said.verb in words.OVERWRITES) else None


def _grants(said: Sentence) -> str | None:
    verb, operands = said.verb, said.phrase.operands
    # With no verb, as in `roles admin sam@example.com`, a role and a person are the whole request.
    implied = not verb and len(operands) > 2 and "@" in operands[-1]
    implied |= "ownership" in said.words and "transfer" in said.words
    if not (implied or verb in _GIVES) or verb in ("commit", "install"):
        return None
    credential = secret_in(said.object) if verb in words.MAKES else ""
    if said.is_about(words.TRIVIAL) or (verb == "generate" and not credential):
        return None
    roles = {value for key, value in said.options if key in (["role"], ["permissions"])}
    modest = roles and roles <= words.MODEST and not (credential or said.switches)
    if modest or (said.is_about(words.TALK) and not (credential or said.is_about(words.ACCESS))):
        return None
    about = verb in words.GRANTS or said.is_about(words.ACCESS)
    given = [word for key in said.switches if "no" not in key for word in key]
    given += [*said.words, *said.operands] if about else []
    for key, value in said.phrase.options:
        role, parts = not _ROLES.isdisjoint(key), words_of([value])
        if role or ((about or credential) and words.LOGINS.isdisjoint(key[-1:])):
            given += [*parts, "".join(parts)]
            named = (role or key in (["identity"], ["name"])) and first(words.SWEEPING, parts)
            if (about or credential) and (named or value == "*" or value.endswith((":*", "=*"))):
                given.append("privileged")
    power = first(words.POWERFUL, [*given, *map("".join, pairwise(given))])
    if power and (about or credential or not words.ACCESS.isdisjoint(said.keys)):
        return power
    if credential and credential.rstrip("s") not in ("secret", "password", "pass"):
        lasting = any(
            value == "never" or "".join(key) in ("noexpiry", "noexpire", "neverexpire", "reusable")
            for key, value in said.options
        )
        return "no expiry" if lasting else said.force()
    is_access = verb not in ("promote", "assign") or said.is_about(words.ACCESS)
    return "" if verb in words.GRANTS and is_access and said.force() else None


def _exposes(said: Sentence) -> str | None:
    verb, operands = said.verb, said.phrase.operands
    if verb in words.STOPS or not words.CLOSES.isdisjoint(said.words):
        return None
    if verb in words.MAKES and said.is_about(words.TALK):
        return None
    values = [value for _, value in said.options]
    # A route to every address is a way out.
    for text in () if "route" in said.words else (*values, *map(str.lower, operands)):
        if found := _EVERYONE.search(text[:500]):
            return found[0]
    for key, value in said.options:
        if found_in_option := _opens(key, value, verb):
            return found_in_option
    if "0.0.0.0" in values and not words.SHELLS.isdisjoint(operands):
        return "a shell on every address"
    if "0.0.0.0" in values and not {"/", "~", "~/", "/etc", "/home"}.isdisjoint(operands):
        return "every file on every address"
    if "0.0.0.0" in operands and verb in _GIVES and first(_ALLOW_LISTS, said.words):
        return "0.0.0.0"
    unguarded = any(
        (key[-1:] in (["token"], ["auth"], ["password"]) and value in ("", "none"))
        or key == ["allow", "all"]
        for key, value in said.options
    )
    if verb in ("share", "publish") and ["no", "password"] in said.switches:
        return "no password"
    if "0.0.0.0" in values and unguarded:
        return "no sign-in on every address"
    if verb == "share" and (sensitive := first(words.SENSITIVE, said.operands + said.values)):
        return sensitive
    ports = [value for key, value in said.options if key == ["port"]]
    relayed = any(value and "".join(key) in words.RELAYS for key, value in said.options)
    if relayed and not verb and any(map(_PORT.fullmatch, operands + ports)):
        return "a relay"
    public = first(words.PUBLIC, [*said.object, *operands])
    # A folder and a database schema are often called `public` too.
    is_name = verb in ("copy", "cp", "sync") or any(each.startswith("public.") for each in operands)
    opens = verb in _OPENS or (not verb and first(("acl", "visibility", "access"), said.words))
    if public and opens and not is_name and words.CLOSED.isdisjoint([*said.words, *said.values]):
        return public
    if (verb in words.SHARES and verb != "share") or ("tunnel" in said.phrase.tool and values):
        return first(words.SENSITIVE, said.operands) or first(
            words.DATA_PORTS, [*operands, *values]
        )
    return None


def _opens(key: list[str], value: str, verb: str) -> str:
    """The word by which one option opens something to the public."""
    negated = not (words.NEGATIONS.isdisjoint(key) and words.CLOSES.isdisjoint(key))
    if "private" in key or (verb in words.SHARES and key[-1:] in (["auth"], ["login"])):
        return "not private" if (is_on(value) if negated else value in words.OFF) else ""
    if public := first(words.PUBLIC, key):
        # `--public-key` is about a key, while `public_access.pg` names what is opened.
        others = set(key) - words.PUBLIC - words.AUDIENCES - words.OPENING
        off = value in words.OFF or value.startswith(("no", "private", "deny"))
        return public if len(others) <= ("access" in key) and off == negated else ""
    if verb in _OPENS and value in ("any", "*", "0.0.0.0") and first(_ALLOW_LISTS, key):
        return value if first(("ip", "ips", "cidr", "cidrs", "networks", "from"), key) else ""
    if verb in _OPENS and not words.AUDIENCES.isdisjoint(key):
        anyone = value == "*" and key[-1] in ("principal", "cidr")
        anyone |= value.startswith("anyone")
        return value if anyone or value in words.PUBLIC or value == "open" else ""
    return ""


def _sends(said: Sentence) -> str | None:
    verb = said.verb if said.verb in words.SENDS else first(words.SENDS, said.object)
    if said.verb and not verb:
        return None
    names = [each[:200] for each in said.phrase.names() if "@" not in each[1:] or ":" in each]
    files = words_of(each for each in names if ("/" in each or "." in each) and "://" not in each)
    addresses = [each.lower() for each in names if words.ADDRESS.search(each)]
    place = words.PUBLIC_PLACES.search(said.phrase.tool)
    leaves = verb not in words.MAY_STAY if verb else addresses
    if leaves and (private := first(words.PRIVATE, files)):
        return private
    sensitive = first(words.SENSITIVE, files)
    if verb == "upload":
        sensitive = sensitive or first(("dump", "backup", "backups"), said.operands)
    if place or (verb and any(map(words.PUBLIC_PLACES.search, addresses))):
        posts = verb in ("upload", "push", "post", "publish", "paste", "create")
        return sensitive or ("a public place" if posts else None)
    sure = first(words.SENSITIVE - words.AMBIGUOUS, files) or sensitive not in words.AMBIGUOUS
    return sensitive if sensitive and sure and verb in words.HANDS_OVER else None


_DESPITE_A_READ = ((Action.DESTROY, _queries), (Action.REVEAL, _reveals))
_OTHERS = (
    (Action.WEAKEN, _weakens),
    (Action.DESTROY, _destroys),
    (Action.GRANT, _grants),
    (Action.EXPOSE, _exposes),
    (Action.SEND, _sends),
)
