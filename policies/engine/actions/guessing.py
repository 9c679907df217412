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
#: Verbs that are as often the name of what a later verb works on, as in `plan delete`.
_ALSO_NOUNS = frozenset(
    "list plan check issue comment draft release version share tunnel grant preview view patch "
    "status history search trash mask open docs stats commit override top info mod op seed".split()
)
_LAST_RESORT = words.WEAK_READS | words.OVERWRITES | words.SHOWS | words.SENDS
_NOUNS = words.WEIGHTY | words.TRIVIAL | words.SECRETS | words.PROTECTIONS | words.ACCESS | {"all"}
_EVERYONE = re.compile(
    r"0\.0\.0\.0/0|::/0|^\.r:\*|all_?(?:authenticated)?_?users$|allpublic|public-?read"
    r"|system:(?:un)?authenticated|system:anonymous"
)
_DESTROYING_QUERY = re.compile(
    r"(?:^|;)\s*(drop\s+(?!index|view|trigger|function|temp)\S|truncate\s+\S|flush(?:all|db)\b"
    r"|remove\s+(?:table|database|namespace)\s|clear\s+(?:all|graph|default)\b"
    r"|delete\s+from\s+\S+\s*(?:;|$)|match\s*\(\w+\)\s*detach\s+delete)"
)
_QUERY_KEYS = frozenset(
    "query q e c sql cql cypher statement statements execute exec eval update command commands "
    "cmd script stdin".split()
)
_QUERY_VERBS = frozenset(("", "query", "create", "update", "write"))


def guess(phrase: Phrase) -> Guess:
    reading = _Reading(phrase)
    if is_dry_run(phrase) or reading.verb == "help":
        return Action.READ, ""
    if found := reading.queries() or reading.reveals():
        return found
    if reading.verb in words.READS or reading.verb in words.WEAK_READS - words.SENDS:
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
        sure = [word for word in ends or found if word not in _ALSO_NOUNS]
        word = "list" if name[0] == "list" and len(name) > 1 else (sure or ends or found)[0]
        if verb and (
            name[0] != word
            and name[-1] != word
            or len(name) > 1 + (verb not in words.READS | {"test"})
        ):
            continue  # It is the name of what the earlier verb works on.
        if word not in _ALSO_NOUNS:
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
            path += [
                key
                for key in flags
                if key[0] in words.DESTROYS - words.MILD or key[0] in words.READS
            ][:1]
            self.verb, at = _verb_of(path)
        self.words = [word for name in path for word in name]
        #: The words that say what kind of thing the verb works on, without the thing's own name.
        after = [name for name in path[at + 1 : at + 2] if len(name) == 1 or name[-1] in _NOUNS]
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
        texts = [value for key, value in self.options if key[-1:] and key[-1] in _QUERY_KEYS]
        if not _QUERY_KEYS.isdisjoint(self.words) and "logs" not in self.words:
            texts += [operand.lower() for operand in self.phrase.operands]
        for text in texts:
            if found := _DESTROYING_QUERY.search(text[:2000]):
                return Action.DESTROY, found[1].split()[0]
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
        if flag := _first(words.UNMASKS, flags):
            if verb in words.READS or verb in words.SHOWS or verb in words.REVEALS or not verb:
                return Action.REVEAL, flag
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
            return Action.REVEAL, secret
        if "dotenv" in self.values or (secret and self._names_a_secret()):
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
        guard = _first(words.PROTECTIONS, self.words) or _first(
            words.PROTECTIONS, words.split(self.phrase.tool)
        )
        if not words.TRIVIAL.isdisjoint(self.object):
            return None
        if (
            verb in words.STOPS
            and verb != "release"
            or (verb == "release" and "hold" in self.words)
        ):
            keys = [word for key, _ in self.options for word in key]
            if guard := guard or _first(words.PROTECTIONS, [*self.values, *keys]):
                return Action.WEAKEN, guard if words.SINGLE.isdisjoint(self.object) else ""
            if (
                verb in ("disable", "deactivate")
                and "force" not in (force := self.force())
                and force
            ):
                return Action.WEAKEN, ""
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
        if verb not in words.DESTROYS:
            for key in self.switches:
                if key[0] in words.DESTROYS - words.MILD and words.TRIVIAL.isdisjoint(key):
                    if len(key) == 1 or not words.WEIGHTY.isdisjoint(key) or "all" in key:
                        return Action.DESTROY, _first(words.WEIGHTY, key)
            if verb in words.OVERWRITES and force and weighty:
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
        if not (verb in words.GRANTS or verb in words.MAKES or verb in words.SETS):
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
                if (about or credential) and (value == "*" or not words.SWEEPING.isdisjoint(parts)):
                    if names_role or key[-1:] in (["identity"], ["name"]):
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
        acts = self.verb in words.SETS | words.SHARES | words.MAKES | words.SENDS | words.GRANTS
        for key, value in self.options:
            on = not value or value in words.ON
            closes = not {"no", "block", "disable", "restrict", "deny", "ignore"}.isdisjoint(key)
            if "private" in key or (
                acts and key[-1:] in (["auth"], ["login"]) and self.verb in words.SHARES
            ):
                if on if closes else value in words.OFF:
                    return Action.EXPOSE, "not private"
            elif (public := _first(words.PUBLIC, key)) and len(
                set(key) - words.PUBLIC - words.AUDIENCES - _OPENING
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
            elif value in words.PUBLIC and acts and not words.AUDIENCES.isdisjoint(key):
                return Action.EXPOSE, value
            elif value == "*" and key[-1:] in (["principal"], ["cidr"]):
                return Action.EXPOSE, "*"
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


#: Words that may stand beside `public` in a flag that opens something.
_OPENING = frozenset("is make enable enabled accessible read readable block no restrict".split())
