"""Commands, cmdlets and MCP calls, brought into the one shape that a guess is made from."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from policies.engine.actions import vocabulary as words
from policies.engine.actions.targets import MOST_NAMES

_NAME = re.compile(r"[A-Za-z][\w:.-]{0,80}")
_METHOD = re.compile(r"[\w.]{1,200}/([A-Z][a-z]+[A-Z]\w{1,80})")
_FILE = re.compile(
    r"\.(?:[a-z]{1,2}|json|ya?ml|toml|txt|csv|log|html|pdf|xml|sql|com|net|org|tsx)$"
)
_SETTING = re.compile(r"([\w.\[\]-]{1,100}):?=(.*)", re.S)
_PROSE = re.compile(r"[A-Za-z][\w,.':-]*(?: [\w,.':-]+){3,}")
_MOST_SUBCOMMANDS = 6
_DEEPEST = 6


@dataclass(slots=True)
class Phrase:
    #: The program or the MCP server, in lower case.
    tool: str = ""
    #: The words of each subcommand, path segment or method name, in order.
    path: list[list[str]] = field(default_factory=list)
    #: The words of each flag or key, and its value. A switch has none.
    options: list[tuple[list[str], str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    #: A command's arguments as they were written, unless some are known to be text.
    given: Sequence[str] = ()
    #: What a following `jq` picks from its output.
    picked: str = ""

    def add_option(self, key: str, value: str) -> None:
        name = words.split(key)
        if "".join(name) in words.OPERATIONS and _NAME.fullmatch(value):
            self.path.append(words.split(value))
        elif "".join(name) not in words.TEXT and len(self.options) < MOST_NAMES:
            if words.QUERIES.isdisjoint(name) and is_prose(value):
                return
            self.options.append((name, value))

    def add_arguments(self, arguments: object) -> None:
        for key, value in flatten(arguments):
            self.add_option(key, value)

    def names(self) -> Iterator[str]:
        """What may name a target."""
        yield from self.operands
        for key, value in self.options:
            # `-u` is as often an address as a user.
            if key and key[-1] in words.NO_TARGETS and not (key == ["u"] and "://" in value):
                continue
            yield value
            if (value.lower() in ("", "true") and len(key) == 1) or key[-1:] == ["local"]:
                yield key[0]


def is_prose(text: str) -> bool:
    """A sentence, which a keyword in capitals at its start would make a statement."""
    return bool(_PROSE.fullmatch(text[:200].rstrip())) and not text[:2].isupper()


def flatten(value: object) -> list[tuple[str, str]]:
    """The first scalars in JSON data, each under its nearest key."""
    found: list[tuple[str, str]] = []

    def walk(key: str, item: object, depth: int) -> None:
        if isinstance(item, Mapping | list) and item:
            pairs = item.items() if isinstance(item, Mapping) else ((key, each) for each in item)
            for name, inner in pairs:
                if len(found) >= MOST_NAMES or depth > _DEEPEST:
                    return
                # `{"mfa": {"enabled": false}}` is about the outer key.
                plain = name in ("enabled", "enable", "value", "mode", "active", "required")
                walk(f"{key} {name}" if plain else str(name), inner, depth + 1)
        else:
            found.append((key, item if isinstance(item, str) else json.dumps(item, default=str)))

    walk("", value, 0)
    return found


def of_tool(
    server: str, tool: str, pairs: Sequence[tuple[str, str]], text: Collection[str] = ()
) -> Phrase:
    """Reads an MCP call, whose tool's name may repeat its server's."""
    own = words.split(server[:100])
    said = [word for word in words.split(tool[:200]) if word not in own]
    phrase = Phrase(server.lower(), [said or words.split(tool[:200])])
    for key, value in pairs:
        if f"--{key.lower()}" not in text:
            phrase.add_option(key, value)
    return phrase


def of_words(tool: str, given: Sequence[str], text: Collection[str] = ()) -> Phrase:
    """Reads arguments without knowing which flags take a value, so a word may count as both."""
    phrase, flag = Phrase(tool, given=() if text else given[:MOST_NAMES]), ""
    for word in given[:MOST_NAMES]:
        after, flag = flag, ""
        if word[:1] == "-" and len(word) > 1:
            if after:
                phrase.add_option(after, "")
            name, sign, value = word.replace(":$", "=", 1).partition("=")
            if not sign:
                flag = word
            elif name not in text:
                phrase.add_option(name, value)
            continue
        if after in text or ("*" in text and phrase.path):
            continue
        if setting := _SETTING.fullmatch(word):
            phrase.add_option(setting[1], setting[2])
            word = ""
        if after:
            key = "".join(words.split(after))
            is_switch = key in words.FORCES or key in words.DRY_RUNS or key in words.UNMASKS
            is_switch &= word.lstrip("$").lower() not in ("false", "none")
            # `-h` is a header or a host, and only the host has no space.
            phrase.add_option("host" if key == "h" else after, "" if is_switch else word)
            is_verb = word in words.DESTROYS or word in words.READS
            if not is_switch and (key in words.TEXT or key in words.OPERATIONS or not is_verb):
                continue
        _add_operand(phrase, word)
    if flag:
        phrase.add_option("help" if flag in ("-h", "-?") else flag, "")
    return phrase


def _add_operand(phrase: Phrase, word: str) -> None:
    phrase.operands.append(word)
    if len(phrase.path) < _MOST_SUBCOMMANDS:
        if _NAME.fullmatch(word) and (not _FILE.search(word) or word.endswith(".rm")):
            phrase.path.append(words.split(word))
        elif method := _METHOD.fullmatch(word):
            phrase.path.append(words.split(method[1]))
