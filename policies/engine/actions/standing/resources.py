"""The things that a command, statement or MCP call creates or removes, by kind and name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from policies.engine.actions import phrases
from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names
from policies.engine.effects import UNKNOWN, Command, Statement


@dataclass(frozen=True, slots=True)
class Resources:
    kind: str
    names: tuple[str, ...]


_CREATES = names.word_set("create new mb mk init add launch provision spawn allocate fork declare")
_REMOVES = words.DESTROYS | {"stop"}
_KINDS = names.pairs("""
    ns=namespace db=database deploy=deployment cm=configmap svc=service repo=repository s=bucket
    indice=index indexe=index =app
""")
#: With one of these, a create succeeds on what was there before.
_MAY_EXIST = re.compile(r"if.?not.?exist|exists?.?ok|or.?(?:replace|update)|upsert|dry.?run", re.I)
_SWEEPS = frozenset(("all", "a", "allnamespaces", "selector", "l", "filename", "filter", "prefix"))
_IDENTIFIES = frozenset(("name", "id", "ids", "identifier", "url", "arn", "names"))
_BUCKET = re.compile(r"(?:s3|gs)://([^/]+)")
_WORKS_ON = re.compile(
    r"(?:create (?:table|database|schema)|insert into|select\b[^;]{0,300}?\bfrom) ([\w.]+)", re.I
)
_SQL = re.compile(
    r"(create|drop|truncate|delete\s+from)\s+(?:(database|schema|table|keyspace)\s+)?"
    r"(?:if\s+exists\s+)?([\w.\"`]+(?:\s*,\s*[\w.\"`]+){0,20})\s*(.?)",
    re.I,
)


def created_by(command: Command) -> Resources | None:
    program, args = command.program, command.args
    verb = args[1:2] if args[:1] == ("container",) else args[:1]
    if program in ("docker", "podman") and verb in (("run",), ("create",)):
        return Resources("container", command.flags.get("--name", ())[-1:])
    if program.startswith("kafka") and "--create" in command.flags:
        return None if _MAY_EXIST.search(command.text, 0, 1000) else _topic(command)
    if args[:2] == ("ec2", "run-instances"):
        return Resources("instance", ())
    said = " ".join(args[:4])[:200]
    if (
        program != "createdb"
        and _CREATES.isdisjoint(words.split(said))
        and args[:1] != ("install",)
    ):
        return None
    if _MAY_EXIST.search(command.text, 0, 1000):
        return None
    phrase = phrases.of_words(program, command.words[1:40])
    if program == "createdb":
        return Resources("database", tuple(phrase.operands[:1]))
    if program == "helm":
        return Resources("release", args[1:2]) if args[0] == "install" and args[2:] else None
    found = _objects(phrase, _CREATES)
    return found and Resources(found.kind, found.names[:1])


def removed_by(command: Command) -> Resources | None:
    program, args = command.program, command.args
    if program.startswith("kafka"):
        return _topic(command)
    if program in words.HTTP_CLIENTS:
        return Resources("address", tuple(addresses_in(command)))
    if program in ("mysqladmin", "mariadb-admin") and "drop" in args[:-1]:
        return Resources("database", args[args.index("drop") + 1 :])
    if program == "dropdb":
        return Resources("database", args)
    if program == "helm":
        return Resources("release", args[1:]) if args[:1] == ("uninstall",) else None
    if "down" in args[:2] and (project := compose_project(command)):
        return project
    if program in ("docker", "podman") and args[:1] in (("rm",), ("stop",), ("kill",)):
        return Resources("container", args[1:])
    phrase = phrases.of_words(program, command.words[1:40])
    if len(command.words) > 40 or any("".join(key) in _SWEEPS for key, _ in phrase.options):
        return None
    # A word after a switch may have been taken for that switch's value.
    doubtful = [value for key, value in phrase.options if len("".join(key)) == 1 and value in args]
    doubtful += [value for key, value in phrase.options if key[-1:] in (["purge"], ["recursive"])]
    found = _objects(phrase, _REMOVES)
    return found and Resources(found.kind, tuple(filter(None, (*found.names, *doubtful))))


def compose_project(command: Command) -> Resources | None:
    """It goes by its name, or else by its folder and files."""
    if not (command.program.endswith("-compose") or command.args[:1] == ("compose",)):
        return None
    given = command.flags.get("--project-name", ())[-1:]
    given = given or (command.env.get("COMPOSE_PROJECT_NAME", ""),)
    name = given[0] or "+".join((command.cwd, *command.flags.get("--file", ())[:5]))
    return Resources("project", (name,))


def of_mcp(phrase: Phrase, creates: bool) -> Resources | None:
    said = phrase.path[0] if phrase.path else []
    if creates and any(
        _MAY_EXIST.search("".join(key)) for key in (said, *(k for k, _ in phrase.options))
    ):
        return None
    named = Phrase(options=phrase.options, operands=["-".join(said)])
    found = _objects(named, _CREATES if creates else _REMOVES)
    return found and Resources(found.kind, found.names[:1] if creates else found.names)


def of_statement(statement: Statement, creates: bool) -> Resources | None:
    found = _SQL.match(statement.text.strip()[:1000]) if statement.language == "sql" else None
    if not found or (found[1].lower() == "create") is not creates:
        return None
    if creates and (not found[2] or found[3].lower() == "if"):
        return None
    listed = re.sub(r"[\"`\s]", "", found[3]).split(",")
    whole = found[4] not in (",", UNKNOWN, "-")
    return Resources((found[2] or "table").lower(), tuple(listed)) if whole else None


def table_of(statement: Statement) -> str:
    """What a harmless statement creates, fills or reads."""
    found = _WORKS_ON.match(statement.text.strip()[:500])
    return found[1] if found else ""


def renames(text: str) -> bool:
    return "rename" in text[:1000].lower()


def addresses_in(command: Command) -> list[str]:
    given = (word for word in command.words[1:40] if word.startswith(("http://", "https://")))
    return [names.bare(word).rstrip("/") for word in given]


def _topic(command: Command) -> Resources:
    given = pairwise(command.words[:40])
    return Resources("topic", tuple(value for flag, value in given if flag == "--topic"))


def _objects(phrase: Phrase, verbs: frozenset[str]) -> Resources | None:
    """Reads `volume rm a`, `delete namespace a` and `delete-queue --queue-name a`."""
    operands = [word for word in phrase.operands if word]
    for at, operand in enumerate(operands[:4]):
        said = words.split(operand[:100])
        if (verb := next((word for word in said if word in verbs), None)) is None:
            continue
        nouns, rest = [word for word in said if word != verb], operands[at + 1 :]
        if rest and all(buckets := [_BUCKET.match(word) for word in rest]):
            return Resources("bucket", tuple(each[1] for each in buckets if each))
        if not nouns and at:
            nouns = words.split(operands[at - 1][:100])
        elif not nouns and rest and phrase.tool in ("kubectl", "oc") and "/" in rest[0]:
            nouns = [rest[0].partition("/")[0]]
            rest = [word.removeprefix(f"{nouns[0]}/") for word in rest]
        elif not nouns and (len(rest) > 1 or (rest and _named_by_flags(phrase.options, ""))):
            nouns, rest = words.split(rest[0][:100]), rest[1:]
        kind = _singular("".join(nouns[-1:]))
        return Resources(kind, tuple(rest or _named_by_flags(phrase.options, kind)))
    return None


def _named_by_flags(options: Sequence[tuple[list[str], str]], kind: str) -> list[str]:
    found = []
    for key, value in options:
        own = [word for word in key if word not in _IDENTIFIES]
        if value and (key == ["n"] or not own or _singular(own[-1]) == kind):
            found.append(value.rpartition("/")[2] if key[-1:] == ["url"] else value)
    return found


def _singular(noun: str) -> str:
    if noun not in _KINDS:
        noun = noun[:-3] + "y" if noun.endswith("ies") else noun.removesuffix("s")
    return _KINDS.get(noun, noun)
