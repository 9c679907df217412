"""A phrase's verb, its object, and what else is said around them."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase, is_prose

_VERBS = frozenset().union(
    *(words.READS, words.MAKES, words.SETS, words.DESTROYS, words.STOPS),
    *(words.WEAKENS, words.GRANTS, words.REVEALS, words.SHARES),
)
_LAST_RESORT = words.WEAK_READS | words.OVERWRITES | words.SHOWS | words.SENDS
_NOUNS = words.WEIGHTY | words.TRIVIAL | words.SECRETS | words.PROTECTIONS | words.ACCESS | {"all"}
_FLAG_VERBS = words.SURELY_DESTROYS - {"overwrite"} | words.READS | words.WEAKENS
_FLAG_VERBS |= {"disable", "decrypt", "grant"}
_PROGRAM_VERBS = words.GRANTS - {"op"} | words.WEAKENS | words.REVEALS
#: What follows these is what goes, even if it is called `list` or `query`.
_DELETES = words.UNMISTAKABLE - {"purge"} | {"remove", "rm", "del", "drop"}
_LONGEST = 200


def first(wanted: Collection[str], found: Iterable[str]) -> str:
    return next((word for word in found if word in wanted), "")


def words_of(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in words.split(text[:_LONGEST])]


def secret_in(found: list[str]) -> str:
    for pair in pairwise(found):
        is_key = pair[1] in ("key", "keys") and pair[0] in words.KINDS_OF_KEY
        if is_key or " ".join(pair) in words.SECRET_PAIRS:
            return " ".join(pair)
    return first(words.SECRETS, found)


class Sentence:
    def __init__(self, phrase: Phrase) -> None:
        self.phrase = phrase
        self.options = [(key, value.lower().lstrip("$")) for key, value in phrase.options]
        #: The flags that are switched on.
        self.switches = [key for key, value in self.options if key and is_on(value)]
        path = [_unjoined(name) for name in phrase.path if name]
        self.verb, at = _verb_of(path)
        if not self.verb and phrase.tool in _PROGRAM_VERBS:
            path, self.verb, at = [[phrase.tool], *path], phrase.tool, 0
        if not self.verb and not (path and path[0][0] in words.TASKS):
            # Some programs take their verb as a flag, as in `--delete` or `--purge-all`.
            flags = [key for key, value in self.options if key and value not in words.OFF]
            path += [key for key in flags if key[0] in _FLAG_VERBS and len(key[0]) > 2][:1]
            self.verb, at = _verb_of(path)
        self.words = [word for name in path for word in name]
        after = [
            name
            for name in path[at + 1 : at + 2]
            if len(name) == 1
            or (
                name[-1] in _NOUNS
                and self.verb != "new"
                and name[0] not in _FLAG_VERBS | {"revoke"}
            )
        ]
        #: The words that say what kind of thing the verb works on, without the thing's own name.
        self.object = [word for name in (*path[: at + 1], *after) for word in name]
        self.keys = [word for key, _ in self.options for word in key]
        self.values = words_of(value for _, value in phrase.options)
        self.operands = words_of(each for each in phrase.operands if not is_prose(each))

    def is_about(self, nouns: frozenset[str]) -> bool:
        return not nouns.isdisjoint(self.object)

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
        return first(("all", "everything", "bulk", "permanently", "force"), self.words)


def is_on(value: str) -> bool:
    return not value or value in words.ON


def _unjoined(name: list[str]) -> list[str]:
    """`dropdb` as `drop db`, and `userdel` as `user del`."""
    parts: list[str] = []
    for word in name:
        found = None if word in _VERBS or word in _NOUNS else words.JOINED.fullmatch(word)
        noun = (found[2] or found[3]) if found else ""
        if found and (noun in _NOUNS or noun.startswith("all")):
            parts += [found[1] or found[4], noun if noun in _NOUNS else "all"]
        elif found and found[1] in words.UNMISTAKABLE and noun not in ("ing", "rs", "ed"):
            parts += [found[1], noun]
        elif found and found[4] in words.UNMISTAKABLE and noun not in ("un", "no", "soft"):
            parts += [noun, found[4]]
        elif found and found[1] and (start := _noun_at_start(noun)):
            parts += [found[1], start, noun.removeprefix(start)]
        else:
            parts.append(word)
    return ["teardown"] if parts == ["tear", "down"] else parts


def _noun_at_start(text: str) -> str:
    """`audit` in `auditlog`."""
    return first(_NOUNS, (text[:end] for end in range(min(len(text) - 3, 15), 3, -1)))


def _verb_of(path: list[list[str]]) -> tuple[str, int]:
    """The verb, and which part of the path holds it."""
    verb, place = ("test", 0) if path[:1] == [["test"]] else ("", len(path))
    for at, name in enumerate(path):
        if path[at - 1 : at] == [["logs"]] and len(name) > 1 + (name[-1] in _NOUNS):
            continue  # It names what wrote the logs, as in `logs purge-worker`.
        if name[0] in ("before", "pre", "after") and at:
            continue  # It says when, as in `snapshot before-wipe`.
        if name in (["test"], ["eval"]) and at and not verb and "policy" in path[at - 1]:
            return "check", at
        if not (found := [word for word in name if word in _VERBS]):
            continue
        # A name's verb is at one of its ends: `list-deleted`, `mailing_list_delete`.
        ends = [word for word in (name[0], name[-1]) if word in found]
        sure = [word for word in ends or found if word not in words.ALSO_NOUNS]
        lists = len(name) > 1 and name[0] == "list"
        lists |= len(name) > 2 and name[0] == "check" and "and" not in name
        word = "list" if lists else (sure or ends or found)[0]
        longest = 1 if verb in words.READS or verb == "test" else 2
        if verb and (word not in ends or len(name) > longest):
            continue  # It is the name of what the earlier verb works on.
        following = " ".join(path[at + 1]) if path[at + 1 :] else ""
        is_topic = not (word in words.MAKES or word in words.SETS or word in words.SHOWS)
        if following in words.ENQUIRIES and is_topic and (len(name) > 1 or word not in _DELETES):
            return following, at + 1
        if lists or word not in words.ALSO_NOUNS:
            return word, at
        if not verb or word in words.READS:
            verb, place = word, at
    for at, name in enumerate(() if verb else path):
        if word := first(_LAST_RESORT, name):
            return word, at
    return verb, place
