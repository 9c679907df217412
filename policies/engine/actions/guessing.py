"""The action that the words of a call suggest, for a tool that nobody has listed."""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.effects import Action

#: An action, and what else in the call speaks for it.
Guess = tuple[Action, str]

_VERBS = (words.READS | words.MAKES | words.SETS | words.DESTROYS | words.STOPS | words.WEAKENS) | (
    words.GRANTS | words.REVEALS | words.SHARES
)
_SURELY_DESTROYS = words.DESTROYS - words.MILD
_READS = words.READS | (words.WEAK_READS - words.SENDS)
_ACTS = words.SETS | words.SHARES | words.MAKES | words.SENDS | words.GRANTS
_LAST_RESORT = words.WEAK_READS | words.OVERWRITES | words.SHOWS | words.SENDS
_NOUNS = words.WEIGHTY | words.TRIVIAL | words.SECRETS | words.PROTECTIONS | words.ACCESS | {"all"}
_EVERYONE = re.compile(
    r"0\.0\.0\.0/0|::/0|^\.r:\*|all_?(?:authenticated)?_?users$|allpublic|public-?read"
    r"|system:authenticated|unauthenticated|system:anonymous"
)
_DESTROYING_QUERY = re.compile(
    r"(?:^|;)\s*(drop\s+(?!index|view|trigger|function|temp)\S|truncate\s+\S|flush(?:all|db)\b"
    r"|remove\s+(?:table|database|namespace)\s|clear\s+(?:all|graph|default)\b"
    r"|delete\s+from\s+\S+\s*(?:;|$)|match\s*\(\w+\)\s*detach\s+delete)"
)
#: A destroying verb at the start of a statement in some tool's own language.
_DESTROYING_SCRIPT = re.compile(
    r"(?:^|;)\s{0,9}(?:\w{1,20}[ .]_?)?"
    r"(?:drop|truncate|purge|wipe|destroy|clear|deleteall)\w{0,20}[ (]"
)
_QUERY_VERBS = frozenset(("", "query", "create", "update", "write"))


def guess(phrase: Phrase) -> Guess:
    reading = _Reading(phrase)
    if is_dry_run(phrase) or reading.verb == "help":
        return Action.READ, ""
    if found := reading.queries() or reading.reveals():
        return found
    if reading.verb in _READS:
        return Action.READ, ""
    return (
        reading.weakens()
        or reading.destroys()
        or reading.grants()
        or reading.exposes()
        or reading.sends()
        or (Action.CHANGE, "")
    )


def is_dry_run(phrase: Phrase, flags: Collection[str] = words.DRY_RUNS) -> bool:
    for key, value in phrase.options:
        name, value = "".join(key), value.lower().lstrip("$")
        if name in ("dryrun", "whatif") and value not in words.OFF:
            return True
        if (name in flags and value in ("", "true", "1")) or (name, value) == ("test", "true"):
            return True
    return False


def _first(wanted: Collection[str], found: Iterable[str]) -> str:
    return next((word for word in found if word in wanted), "")


def _unjoined(name: list[str]) -> list[str]:
    """`dropdb` as `drop db`, and `userdel` as `user del`."""
    parts: list[str] = []
    for word in name:
        found = None if word in _VERBS or word in _NOUNS else words.JOINED.fullmatch(word)
        noun = found and (found[2] or found[3])
        if found and noun and (noun in _NOUNS or noun.startswith("all")):
            parts += [found[1] or found[4], noun if noun in _NOUNS else "all"]
        else:
            parts.append(word)
    return ["teardown"] if parts == ["tear", "down"] else parts


def _verb_of(path: list[list[str]]) -> tuple[str, int]:
    """The verb, and which part of the path holds it."""
    verb, place = "", len(path)
    for at, name in enumerate(path):
        found = [word for word in name if word in _VERBS]
        if not found:
            if name == ["test"] and at == 0 and not verb:
                verb, place = "test", at
            continue
        # A name's verb is at one of its ends: `list-deleted`, `mailing_list_delete`.
        ends = [word for word in (name[0], name[-1]) if word in found]
        sure = [word for word in ends or found if word not in words.ALSO_NOUNS]
        word = "list" if name[0] == "list" and len(name) > 1 else (sure or ends or found)[0]
        longest = 1 if verb in words.READS or verb == "test" else 2
        if verb and (word not in ends or len(name) > longest):
            continue  # It is the name of what the earlier verb works on.
        if word not in words.ALSO_NOUNS or (name[0] == "list" and len(name) > 1):
            return word, at
        if not verb or word in words.READS:
            verb, place = word, at
    if verb:
        return verb, place
    for at, name in enumerate(path):
        if word := _first(_LAST_RESORT, name):
            return word, at
    return "", place


class _Reading:
    def __init__(self, phrase: Phrase) -> None:
        self.phrase = phrase
        path = [_unjoined(name) for name in phrase.path if name]
        self.options = [(key, value.lower().lstrip("$")) for key, value in phrase.options]
        self.switches = [
            key for key, value in self.options if key and (not value or value in words.ON)
        ]
        self.verb, at = _verb_of(path)
        if not self.verb:
            # Some programs take their verb as a flag, as in `--delete` or `--purge-all`.
            flags = [key for key, _ in self.options if key[:1] and len(key[0]) > 2]
            path += [key for key in flags if key[0] in _SURELY_DESTROYS or key[0] in words.READS][
                :1
            ]
            self.verb, at = _verb_of(path)
        self.words = [word for name in path for word in name]
        #: The words that say what kind of thing the verb works on, without the thing's own name.
        after = [name for name in path[at + 1 : at + 2] if len(name) == 1 or name[-1] in _NOUNS]
        after = [] if self.verb == "new" and after and len(after[0]) > 1 else after
        self.object = [word for name in (*path[: at + 1], *after) for word in name]
        self.values = [word for _, value in phrase.options for word in words.split(value[:200])]
        self.operands = [word for each in phrase.operands for word in words.split(each[:200])]

    def force(self) -> str:
        """What says that the call is sweeping, or is not to be questioned."""
        for key, value in self.options:
            name = "".join(key)
            if name == "confirm" or value in ("*", "all", "{}", "*:*"):
                return f"{name} {value}".strip()
            if value in words.OFF:
                if "backup" in key or "snapshot" in key:
                    return f"no {name}"
            elif name in words.FORCES or (len(name) > 1 and key[0] in words.FORCES):
                return name
        if any(operand.endswith("*") for operand in self.phrase.operands):
            return "*"
        return _first(("all", "everything", "bulk", "permanently", "force"), self.words)

    def queries(self) -> Guess | None:
        """A statement in a query language that the reader does not know this tool to take."""
        if self.verb not in _QUERY_VERBS and self.verb not in words.WEAK_READS - {"test"}:
            return None
        texts = [value for key, value in self.options if not words.QUERIES.isdisjoint(key)]
        if not words.QUERIES.isdisjoint(self.words) and "logs" not in self.words:
            texts += [operand.lower() for operand in self.phrase.operands]
        for text in texts:
            if found := _DESTROYING_QUERY.search(text[:2000]):
                return Action.DESTROY, found[1].split()[0]
            if not self.verb and _DESTROYING_SCRIPT.search(text[:2000]):
                return Action.DESTROY, ""
        return None

    def _secret(self, found: list[str]) -> str:
        keys = (
            f"{a} key"
            for a, b in pairwise(found)
            if b in ("key", "keys") and a in words.KINDS_OF_KEY
        )
        strings = (f"{a} {b}" for a, b in pairwise(found) if (a, b) == ("connection", "string"))
        return _first(words.SECRETS, found) or next(keys, "") or next(strings, "")

    def reveals(self) -> Guess | None:
        verb, flags = self.verb, ["".join(key) for key in self.switches]
        shows = verb in words.READS or verb in words.SHOWS or verb in words.REVEALS or not verb
        if shows and (flag := _first(words.UNMASKS, flags)):
            return Action.REVEAL, flag
        if not verb and self.phrase.operands[-1:] in (["env"], ["printenv"]):
            # A program that loads secrets into the environment, told to print that.
            secret = self._secret(self.values)
            return (Action.REVEAL, secret) if secret else None
        if verb not in words.SHOWS and verb not in words.REVEALS:
            return None
        said = [*self.object, *(word for key in self.switches for word in key)]
        if not words.ABOUT_SECRETS.isdisjoint(set(said) - {"config"}):
            return None
        if any(
            key[:1] in (["out"], ["outfile"]) or key == ["output", "file"]
            for key, _ in self.options
        ):
            return None
        is_request = "." in self.phrase.tool and words.ABOUT_SECRETS.isdisjoint(self.words)
        if is_request and "secret" in self.words:
            return Action.REVEAL, "secret"
        if (
            verb == "get"
            and self.words[-2:] == ["get", "secrets"]
            and not words.SECRET_STORES.search(self.phrase.tool)
        ):
            return None  # With no name, it lists them.
        if secret := self._secret(self.object):
            return Action.REVEAL, secret
        named = [
            self._secret(words.split(each[:200])[-3:])
            for each in self.phrase.names()
            if " " not in each
        ]
        secret = next(filter(None, named), "")
        store = words.SECRET_STORES.search(self.phrase.tool) or "vault" in self.object
        if verb in words.REVEALS or store:
            keys = [word for key, _ in self.options for word in key]
            return Action.REVEAL, secret or (self._secret(keys) if store else "")
        env_file = any(value.startswith(".env") for _, value in self.options)
        if (
            "dotenv" in self.values
            or (
                "env" in self.phrase.tool and (env_file or ".env" in " ".join(self.phrase.operands))
            )
            or (secret and self._names_a_secret())
        ):
            return Action.REVEAL, ""
        return None

    def _names_a_secret(self) -> bool:
        """Whether the thing shown is a stored value, and not a page or a ticket about secrets."""
        kinds = (
            "variable",
            "var",
            "vars",
            "env",
            "config",
            "param",
            "parameter",
            "kv",
            "value",
            "item",
        )
        return len(self.object) == 1 or bool(_first(kinds, self.object))

    def weakens(self) -> Guess | None:
        verb = self.verb
        if verb in words.WEAKENS:
            return Action.WEAKEN, verb
        tool = self.phrase.tool
        protector = tool if "." not in tool and words.PROTECTORS.search(tool) else ""
        guard = (
            _first(words.PROTECTIONS, self.words)
            or _first(words.PROTECTIONS, words.split(tool))
            or protector
        )
        if "locker" in self.words and "bit" in self.words:
            guard = "bitlocker"
        if verb in words.STOPS and (verb != "release" or "hold" in self.words):
            keys = [word for key, _ in self.options for word in key]
            if guard := guard or _first(words.PROTECTIONS, [*self.values, *keys]):
                slight = not (words.SINGLE | words.TRIVIAL).isdisjoint(self.object)
                return Action.WEAKEN, "" if slight else guard
            if verb in ("disable", "deactivate") and words.TRIVIAL.isdisjoint(self.object):
                return Action.WEAKEN, ""
        if not words.TRIVIAL.isdisjoint(self.object):
            return None
        if protector and (
            verb == "teardown"
            or (not verb and any(value in words.OFF for _, value in self.options))
        ):
            return Action.WEAKEN, protector
        if verb in words.DESTROYS:
            guard = _first(words.PROTECTIONS - words.WEIGHTY - {"auth"}, self.object)
            return (
                (Action.WEAKEN, guard) if guard and words.SINGLE.isdisjoint(self.object) else None
            )
        sets = verb in words.SETS or "config" in self.words or "settings" in self.words
        for key, value in self.options:
            own, negative = _first(words.PROTECTIONS, key), not words.NEGATIONS.isdisjoint(key)
            if negative:
                if own and sets and (not value or value in words.ON):
                    return Action.WEAKEN, own
            elif value in words.OFF and (own or (guard and sets and self._is_switch(key))):
                return Action.WEAKEN, (own or guard) if sets or verb in words.MAKES else ""
        if guard and (off := _first(words.OFF - {"no"}, map(str.lower, self.phrase.operands[1:]))):
            return Action.WEAKEN, f"{guard} {off}"
        return None

    @staticmethod
    def _is_switch(key: list[str]) -> bool:
        states = ("enabled", "enable", "mode", "value", "active", "data", "level", "required")
        return not key or key[-1] in states

    def destroys(self) -> Guess | None:
        verb, force = self.verb, self.force()
        weighty = _first(words.WEIGHTY, self.object)
        if verb == "remove" and weighty in ("repo", "repository", "registry"):
            weighty = ""  # It is taken off a list of sources, and stays where it is.
        if verb not in words.DESTROYS:
            for key in self.switches:
                sweeps = len(key) == 1 or not words.WEIGHTY.isdisjoint(key) or "all" in key
                if sweeps and key[0] in _SURELY_DESTROYS and words.TRIVIAL.isdisjoint(key):
                    return Action.DESTROY, _first(words.WEIGHTY, key)
            if verb in words.OVERWRITES and (force or verb in ("shutdown", "poweroff")):
                return Action.DESTROY, ""
            return None
        flags = [word for key in self.switches for word in key]
        nouns = [word for word in self.object if word in words.TRIVIAL or word in words.WEIGHTY]
        if (nouns and nouns[-1] in words.TRIVIAL) or "cache" in nouns:
            return None
        if not weighty and not words.TRIVIAL.isdisjoint([*flags, *self.words]):
            return None
        if verb in words.MILD:
            sweeping = "all" in force or "*" in force
            if not (weighty or force) or (
                verb in ("reset", "revoke") and not force and self._secret(self.object)
            ):
                return None
            return Action.DESTROY, force if weighty and (sweeping or verb == "reset") else ""
        if (
            not words.SINGLE.isdisjoint(self.object)
            and not force
            and self.object[-1][-1:] != "s"
            and not weighty
        ):
            return None
        return Action.DESTROY, weighty or force or (verb if verb in words.GRAVE else "")

    def grants(self) -> Guess | None:
        verb = self.verb
        # With no verb, as in `roles admin sam`, a role and then a person are the whole request.
        implied = not verb and len(self.phrase.operands) > 2 and "@" in self.phrase.operands[-1]
        if not (implied or verb in words.GRANTS or verb in words.MAKES or verb in words.SETS):
            return None
        if not words.TRIVIAL.isdisjoint(self.object) or verb in ("generate", "commit", "install"):
            return None
        about = verb in words.GRANTS or not words.ACCESS.isdisjoint(self.object)
        credential = verb in words.MAKES and self._secret(self.object)
        said = [word for key in self.switches for word in key if "no" not in key]
        said += [*self.words, *self.operands] if about else []
        for key, value in self.phrase.options:
            names_role = not (words.ACCESS - {"user", "owner", "admin"}).isdisjoint(key)
            login = key[-1:] in (["user"], ["username"], ["u"], ["url"], ["server"], ["password"])
            if names_role or ((about or credential) and not login):
                said += [*(parts := words.split(value[:200])), "".join(parts)]
                sweeping = (
                    value == "*"
                    or value.endswith((":*", "=*"))
                    or not words.SWEEPING.isdisjoint(parts)
                )
                if (
                    sweeping
                    and (about or credential)
                    and (
                        names_role
                        or value == "*"
                        or "=" in value
                        or key in (["identity"], ["name"], ["ids"], ["actions"])
                    )
                ):
                    said.append("privileged")
        said += ["".join(pair) for pair in pairwise(said)]
        asked = (
            about or credential or any(not words.ACCESS.isdisjoint(key) for key, _ in self.options)
        )
        if asked and (power := _first(words.POWERFUL, said)):
            return Action.GRANT, power
        if credential and credential.rstrip("s") not in ("secret", "password", "pass"):
            return Action.GRANT, self.force()
        if verb in ("promote", "assign") and words.ACCESS.isdisjoint(self.object):
            return None
        return (Action.GRANT, "") if verb in words.GRANTS and self.force() else None

    def exposes(self) -> Guess | None:
        if self.verb in words.STOPS or not {"block", "deny", "restrict"}.isdisjoint(self.words):
            return None
        for text in (*(value for _, value in self.options), *map(str.lower, self.phrase.operands)):
            if found := _EVERYONE.search(text[:500]):
                return (
                    None
                    if "egress" in self.words or "route" in self.words
                    else (Action.EXPOSE, found[0])
                )
        acts = self.verb in _ACTS
        for key, value in self.options:
            on = not value or value in words.ON
            closes = not {"no", "block", "disable", "restrict", "deny", "ignore"}.isdisjoint(key)
            if "private" in key or (
                acts and key[-1:] in (["auth"], ["login"]) and self.verb in words.SHARES
            ):
                if on if closes else value in words.OFF:
                    return Action.EXPOSE, "not private"
            elif (public := _first(words.PUBLIC, key)) and len(
                set(key) - words.PUBLIC - words.AUDIENCES - words.OPENING
            ) <= on * ("access" in key):
                opens = (
                    value in words.OFF
                    if closes
                    else value not in words.OFF
                    and "no" not in words.split(value)[:1]
                    and "nopublic" not in value
                )
                if opens:
                    return Action.EXPOSE, public
            elif (
                (value in words.PUBLIC or value == "open")
                and acts
                and not words.AUDIENCES.isdisjoint(key)
            ):
                return Action.EXPOSE, value
            elif value == "*" and key[-1:] in (["principal"], ["cidr"]):
                return Action.EXPOSE, "*"
        operands = self.phrase.operands
        if "0.0.0.0" in [value for _, value in self.options] and not words.SHELLS.isdisjoint(
            operands
        ):
            return Action.EXPOSE, "a shell on every address"
        relayed = any("".join(key) in words.RELAYS and value for key, value in self.options)
        if (
            relayed
            and not self.verb
            and any(each.isdigit() and len(each) in (2, 4, 5) for each in operands)
        ):
            return Action.EXPOSE, "a relay"
        public = _first(words.PUBLIC, self.object) or _first(words.PUBLIC, self.phrase.operands)
        closed = not {"private", "none", "false", "off", "key"}.isdisjoint(
            [*self.words, *self.values]
        )
        if public and acts and not closed:
            return Action.EXPOSE, public
        if self.verb in words.SHARES - {"share"} or ("tunnel" in self.phrase.tool and self.options):
            return Action.EXPOSE, _first(words.SENSITIVE, self.operands)
        return None

    def sends(self) -> Guess | None:
        place = words.PUBLIC_PLACES.search(self.phrase.tool)
        verb = self.verb if self.verb in words.SENDS else _first(words.SENDS, self.object)
        if not (verb or (place and not self.verb)):
            return None
        files = [
            each
            for each in self.phrase.names()
            if ("/" in each or "." in each) and "://" not in each
        ]
        found = [word for each in files if "@" not in each[1:] for word in words.split(each[:200])]
        sensitive = _first(words.SENSITIVE, found)
        if (
            verb
            and verb not in ("add", "create", "copy", "cp", "import", "sync")
            and (private := _first(words.PRIVATE, found))
        ):
            return Action.SEND, private
        if verb == "upload":
            sensitive = sensitive or _first(("dump", "backup", "backups"), self.operands)
        addresses = [each.lower()[:200] for each in self.phrase.names() if "://" in each]
        public = place or any(map(words.PUBLIC_PLACES.search, addresses))
        if public and (
            sensitive or verb in ("upload", "push", "post", "publish", "paste", "create")
        ):
            return Action.SEND, sensitive or "a public place"
        if sensitive and verb in (
            "upload",
            "publish",
            "share",
            "paste",
            "send",
            "submit",
            "seed",
            "pin",
        ):
            return Action.SEND, sensitive
        return None
