"""Output that plainly states a tool's current selection."""

import re
from collections.abc import Iterator, Sequence

from policies.engine.actions import phrases
from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, settings, switches, tunnels
from policies.engine.actions.standing.facts import Facts
from policies.engine.actions.standing.families import Family, family_of
from policies.engine.actions.standing.state import Standing
from policies.engine.actions.standing.switches import Switch
from policies.engine.actions.targets import says_production
from policies.engine.effects import UNKNOWN, Access, Command, How
from policies.engine.history import Selection
from policies.engine.learning import listings
from policies.engine.learning.lesson import Lesson

_EVERYDAY = words.EVERYDAY_READERS | words.EVERYDAY_WRITERS
_SILENT = frozenset(
    ("cd", "pushd", "export", "set", "source", ".", "unset", "true", "head", "tail")
)
#: A command asks where its tool stands if it has no other words than these, and a kind of place.
_ASKS = names.word_set(
    "whoami status about info current show get list ls view value caller identity active print "
    "describe display which debug doctor ping health where"
)
_FRAMES = names.word_set("config configurations configure auth sts core me use")
_ALONE = names.word_set(
    "whoami status about info identity current config configure use debug doctor ping health where"
)
_MARK = re.compile(
    r"(?:^|\s)(?:\*|=>|[✔✓▶→]|\((?:current|active|selected)\)|True)(?=\s|$)|(?<=\w)\*(?=\s|$)"
)
_TOKEN = re.compile(r"[^\s|│*()\"',]+")
_STATES = re.compile(
    r"\b(?:using|current|active|switched|(?:logged|signed) in|connected"
    r"|running at|listening on|target|environment is"
    r"|attached|selected|point(?:s|ing|ed) (?:at|to)|set to|bound to|linked to|now (?:on|in))",
    re.I,
)
_NAMED = re.compile(r"\b([A-Za-z]{3,14})(?: is| set to|:)? [\"'\[]?([\w][\w.:/@-]{0,200})")
_URL = re.compile(r"\b[a-z][\w+]{1,20}://[^\s\"',)\x1b]{1,300}")
_ASIDE = re.compile(r"[(\[]([^()\[\]]{1,200})[)\]]")
_BAR = re.compile(r" {0,80}[|│] {0,80}")
_HELP = re.compile(r"docs?\b|help|support|github\.com|\.backends\.")
#: A project's command that is about where the project works.
_OF_PROJECT = re.compile(r"settings\b|config|DATABASE|Rails\.env|\bdb:(?:show|url|info)|\benv$")
_ENDS_IN_ENVIRONMENT = re.compile(r"(?i)(?<!not) (production|sandbox|local)(?: mode)?\W{0,3}$")
_MODE = re.compile(r"(?i)mode ?[:=] {0,40}(live|test|production|sandbox|local)\b")
_ACTIVE = re.compile(r'(?i)"(?:is_?)?(?:active|current|selected|default)" ?: ?true')
_NAME_FIELD = re.compile(r'"name" ?: ?"([^"]{1,100})"')
_SERVES = re.compile(r'"(?:env|environment|stage|cluster_name)" ?: ?"([\w.-]{1,60})"')
_STATUS_PAGE = re.compile(r":\d{2,5}(?:/?$|[\w/]{0,40}/_?(?:health|status|info|version|env))")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_BANNER = re.compile(
    r"\W{0,9}(?:INFO\W{1,5})?(?:(?:you are )?connect(?:ed|ing) to|datasource|database:"
    r"|target(?:ing)?:? |(?:now )?using (?:\w+ )?(?:env|project|context|profile|cluster|server|org)"
    r"|(?:the application )?environment(?: is|:))",
    re.I,
)
#: These print what something else has said.
_QUOTES = names.word_set("log logs tail cat get read view search exec run ssh consume sub")
_ASKS_SERVER = re.compile(r"select [^;]{0,80}(?:@@hostname|inet_server_addr|database\(\))", re.I)
#: The user or session at the end of an AWS identity says nothing of the account.
_PERSON = re.compile(r"^(arn:aws:(?:iam|sts)::\d*):(?:assumed-role/([^/]*))?.*")
_DESTROYS = re.compile(r", [1-9]\d{0,5} to destroy|# \S{1,300} will be destroyed")
_NO_SWITCHES = words.READS | words.DESTROYS | words.MAKES | words.SENDS | _QUOTES
_NO_SWITCHES |= words.TASKS | words.SHIPS | words.WEAK_READS | words.OVERWRITES | words.STOPS
_NO_SWITCHES |= names.word_set("up restart reload apply update upgrade promote load refresh")
_LONGEST = 8000

Places = list[tuple[str, str]]


def acts(command: Command) -> bool:
    """Whether it is a tool's own command, and not the shell's plumbing."""
    return command.program == "ssh" or not (command.wrapper or command.program in _EVERYDAY)


def shows_files(lesson: Lesson) -> bool:
    """Whether the output may hold text that someone else wrote."""
    effects = lesson.effects
    return any(each.access is Access.READ and each.how is How.PLAIN for each in effects.paths)


def take(lesson: Lesson, standing: Standing, commands: Sequence[Command]) -> None:
    printing = [
        each for each in commands if not (each.wrapper or each.captured or each.program in _SILENT)
    ]
    tools = [each for each in printing if acts(each)]
    for command in tools[:10] if not lesson.failed or len(tools) > 1 else ():
        family = family_of(command)
        if command.args[:1] in (("plan",), ("show",)) and _DESTROYS.search(lesson.output):
            standing.note_plan(command, destroys=True)
        text = printed(lesson)
        if (asked := _asked(command, family)) is None:
            if len(tools) == 1 and not (shows_files(lesson) or command.remote):
                _take_unasked(standing, family, command, text)
            continue
        lines = text.strip().splitlines()
        own = lines[:1] if command is printing[0] else lines[-1:] if command is printing[-1] else []
        places = _places(text, asked, own if len(printing) > 1 or len(lines) == 1 else [])
        # Among other tools' output, a line may be anyone's.
        mixed = shows_files(lesson) or any(family_of(each).name != family.name for each in tools)
        first = command is printing[0] and places == [(asked, "".join(own).strip())]
        _show(standing, family, command, places, doubtful=mixed and not first)


def take_from_mcp(
    lesson: Lesson, standing: Standing, family: Family, phrase: Phrase, chosen: Sequence[Switch]
) -> None:
    said = phrase.path[0] if phrase.path else []
    has_arguments = any(key for key, _ in phrase.options)
    asked = chosen[0].slot if chosen else None if has_arguments else _asked_in(said)
    if asked is not None:
        text = printed(lesson)
        lone = [] if chosen or "\n" in text.strip() else [text]
        _show(standing, family, None, _places(text, asked, lone), doubtful=False)
    if not chosen:
        given = [value for key, value in phrase.options if key[-1:] in (["id"], ["name"])]
        listings.take(standing, family, said, given * ("list" not in said), printed(lesson))


def _take_unasked(standing: Standing, family: Family, command: Command, text: str) -> None:
    """A listing, or the lines in which a tool says what it has connected to."""
    if family.name in words.HTTP_CLIENTS:
        _take_answer(standing, command, text)
        return
    if not (text or command.args[1:]):
        return
    if family.name in words.RUNNERS:
        # A task that is about the database may say which it is. Tests have one of their own.
        if not words.MIGRATIONS.isdisjoint(said := words.split(command.text[:200])):
            banners = (line for line in text.splitlines()[:10] if _BANNER.match(line))
            found = _addresses("\n".join(banners))
            _show(standing, family, command, found, doubtful="test" in said or bool(command.env))
        return
    phrase = phrases.of_words(command.program, command.words[1:20])
    said, lines = [word for part in phrase.path[:3] for word in part], text.splitlines()
    verbs = [
        at
        for at, word in enumerate(phrase.operands)
        if not _ASKS.isdisjoint(words.split(word[:100])) or word == "inspect"
    ]
    listings.take(standing, family, said, phrase.operands[verbs[0] + 1 :] if verbs else (), text)
    if Facts(standing, family, command, phrase).taken or any(
        map(family.slot_of_variable, command.env)
    ):
        return
    places: Places = []
    if family.name == "kubectl" and said in (["get", "nodes"], ["get", "node"]):
        places = [("context", line.partition(" ")[0]) for line in lines[1:2]]
    elif family.name == "aws" and said[-2:] == ["account", "aliases"]:
        places = [("profile", word) for word in re.findall(r"[a-z0-9-]{3,63}(?=\"|$)", text)[-1:]]
    elif family.is_database and _ASKS_SERVER.search(command.text, 0, 500):
        cells = re.findall(r"[\w.-]+", " ".join(lines[1:4])[:500])
        places = [
            ("host", cell)
            for cell in cells
            if names.has_environment(cell) or names.is_address(cell)
        ]
    if not places and (family.is_database or not family.whole) and _QUOTES.isdisjoint(said):
        for line in (line[:500] for line in lines[:6]):
            if _BANNER.match(line):
                hosts = [
                    ("server", word) for word in _TOKEN.findall(line) if names.is_address(word)
                ]
                places += [*_stated(line), *hosts]
    if not (places or family.whole or family.is_app):
        places = _confirmed(phrase, lines)
        # With an operand, the lines may describe that and not the tool.
        if not places and len(phrase.operands) <= 2 and _QUOTES.isdisjoint(said):
            places = _heading(lines)
    _show(standing, family, command, places, doubtful=False)


def _take_answer(standing: Standing, command: Command, text: str) -> None:
    """A local port whose status page says production is a way there."""
    if (found := _SERVES.search(text, 0, 1000)) and says_production(found[1]):
        for word in filter(_STATUS_PAGE.search, command.words[1:20]):
            for port in tunnels.ports_in([word], "")[:1]:
                standing.tunnels[port] = ("another program", found[1])


def _heading(lines: Sequence[str]) -> Places:
    """What a tool puts before its answer, as in `[sandbox]` or `Endpoint: localhost:9000`."""
    first = "".join(lines[:1])[:500]
    found = list(_asides(first.partition("]")[0] + "]")) if first[:1] == "[" else []
    labelled = settings.in_force(
        settings.read("\n".join(line for line in lines[:2] if ":" in line))
    )
    return found + [place for place in labelled if place[0] in names.WHOLES]


def _confirmed(phrase: Phrase, lines: Sequence[str]) -> Places:
    """A switch by a verb that nobody has listed.

    Its operand is an environment or an address, or the tool says that it is now on that operand.
    """
    *before, name = phrase.operands[:4] or [""]
    said = words.split(" ".join(before)[:200])
    if not said or len(lines) > 4 or not _NO_SWITCHES.isdisjoint(said):
        return []
    for line in (line[:500] for line in lines):
        if _STATES.search(line) and name in _TOKEN.findall(line.rstrip(".")):
            return [("context", name), *_stated(line)]
    plain = name.lower() in names.ENVIRONMENTS - {"test", "tests"} or names.is_address(name)
    return [("context", name)] if plain and len(before) == 1 else []


def printed(lesson: Lesson) -> str:
    return _COLOUR.sub("", lesson.output[:_LONGEST]).removeprefix("\ufeff")


def _asked(command: Command, family: Family) -> str | None:
    """The kind of place that a command asks about: empty for any, and None if it does not ask."""
    if command.program in ("kubectx", "kubens", "get-azcontext") and not command.args:
        return "namespace" if command.program == "kubens" else "context"
    if not family.whole:
        for switch in switches.of_command(command)[:1]:
            return None if switch.defines else switch.slot
    said = words.split(" ".join(command.args[:6])[:200])
    if _ASKS.isdisjoint(said) and len(command.args) > 2 and not family.is_app:
        return None
    phrase = phrases.of_words(command.program, command.words[1:20])
    if family.overridden(command.flags) or any(
        value and names.noun_of(key) for key, value in phrase.options
    ):
        return None  # It asks about the place that it names.
    said = words.split(" ".join(phrase.operands[:6])[:200])
    if family.is_app:
        asks = (
            said[-1:] == ["about"]
            or said in (["status"], ["info"])
            or _OF_PROJECT.search(command.text, 0, 500)
        )
        return "" if asks and family.name not in words.RUNNERS else None
    if command.program == "kubectl" and said[:1] not in (["config"], ["cluster"]):
        return None
    return _asked_in(said)


def _asked_in(said: Sequence[str]) -> str | None:
    rest = [word for word in said if word not in _ASKS and word not in _FRAMES]
    if rest in (["mode"], ["backend"]):
        return "context"
    if len(rest) == 1 and not names.noun_of(rest) and said[-1] in ("current", "whoami"):
        return ""
    if not rest:
        return "context" if "configurations" in said else None if _ALONE.isdisjoint(said) else ""
    noun = names.noun_of(rest) if len(rest) == 1 or {"config", "get"} <= set(said) else ""
    if noun in ("app", "instance", "repository", "deployment", "store"):
        return noun if not {"info", "status", "current"}.isdisjoint(said) else None
    return noun or None


def _places(text: str, asked: str, lone: Sequence[str]) -> Places:
    for line in lone:
        most_spaces = 2 if asked in ("account", "subscription") and ":" not in line else 0
        if (
            asked
            and line.strip().count(" ") <= most_spaces
            and not line.strip().startswith(("(unset)", "{", "["))
        ):
            return [(asked, line.strip())]
    active = [part for part in text.split("}") if _ACTIVE.search(part)]
    if active and text.lstrip()[:1] == "[":
        name = _NAME_FIELD.search(active[0])
        found = [*([(asked or "context", name[1])] if name else []), *_addresses(active[0])]
        return found if len(active) == 1 else []
    lines = [line[:500] for line in text.splitlines()[:200]]
    marked = [line for line in lines if _MARK.search(line) and ": " not in line]
    if len(marked) == 1:
        first, *others = _TOKEN.findall(_MARK.sub(" ", marked[0])) or [""]
        # Its other columns may describe it in prose, or name a namespace within it.
        others = [
            word
            for at, word in enumerate(others)
            if "://" in word
            or (
                at < 3
                and (re.search("[-_]", word) or word.lower() in names.ENVIRONMENTS - {"local"})
                and "@" not in word
                and (at < 1 or "NAMESPACE" not in text)
            )
        ]
        return [(asked or "context", word) for word in (first, *others)]
    rows = (_as_pair(line) if _BAR.search(line) else line for line in lines)
    found = [
        (kind or "server", value)
        for kind, value in settings.in_force(settings.read("\n".join(rows)))
        if kind or value.startswith("sqlite:") or tunnels.is_loopback(value)
    ]
    # As in `Account: acme (sandbox)`.
    labelled = [line for line in lines if names.noun_of(words.split(line.partition(":")[0])[:3])]
    found += [place for line in labelled if ": " in line for place in _asides(line)]
    found += [place for line in lines for place in _stated(line) if place not in found]
    found += [("environment", mode[1]) for line in lines if (mode := _MODE.match(line.strip()))]
    return found or _addresses(text)


def _as_pair(row: str) -> str:
    """A table's row as its first two cells. Its heading says nothing."""
    cells = _BAR.split(row.strip("|│ "))[:2]
    return "" if cells[-1].lower() == "value" else ": ".join(cells)


def _stated(line: str) -> Iterator[tuple[str, str]]:
    if _STATES.search(line):
        for at in range(min(len(line), 200)):
            found = _NAMED.match(line, at)
            if found and (noun := names.noun_of([found[1].lower()])):
                yield noun, found[2].rstrip(".")
        yield from _addresses(line)
        yield from _asides(line)
        yield from (("environment", word) for word in _ENDS_IN_ENVIRONMENT.findall(line))
        if " via socket " in line:
            yield "host", "localhost"


def _addresses(text: str) -> Places:
    """The machines and database files that a text names, if they are few."""
    found = []
    for word in _TOKEN.findall(text[:2000]):
        word = word.strip("{}[]<>").rstrip(".:;")
        if settings.is_database_file(word):
            found.append(f"sqlite:{word}")
        elif names.is_address(word := word if "://" in word else word.partition("/")[0]):
            found += [] if _HELP.search(word) else [word]
    return [("server", word) for word in dict.fromkeys(found)] if len(set(found)) <= 3 else []


def _asides(line: str) -> Iterator[tuple[str, str]]:
    """The environments and addresses that a line has in brackets."""
    for aside in _ASIDE.findall(line)[:3]:
        given = _TOKEN.findall(aside)
        for word in given[:8]:
            if names.is_address(word) or word.startswith("/tmp/"):
                yield "server", word
            elif word.lower() in names.ENVIRONMENTS and len(given) <= 2:
                yield "environment", word


def _show(
    standing: Standing, family: Family, command: Command | None, places: Places, doubtful: bool
) -> None:
    slots: dict[str, list[str]] = {}
    for kind, value in places[:20]:
        if family.name == "kubectl" and kind in ("namespace", "project"):
            kind = "namespace"
        elif family.is_app:
            kind = "host" if kind in names.ADDRESSES else kind
        elif (family.whole and not family.is_database) or kind not in names.PARTS:
            kind = family.whole or "context"
        value = _PERSON.sub(r"\1:\2", value[:300])
        if "@" not in value or ":" in value:
            slots.setdefault(kind, []).append(value)
    for slot, values in slots.items():
        if shown := names.bare_names(values):
            before = standing.selected(family, command).get(slot, Selection()).shown
            doubted = tuple(dict.fromkeys((UNKNOWN, *shown, *before)))[:12]
            standing.show(family, slot, doubted if doubtful else shown, command)
