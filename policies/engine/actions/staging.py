"""The files that a call fills with a secret or with data from production."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from policies.engine.actions import vocabulary as words
from policies.engine.effects import (
    Access,
    ActionEffect,
    Command,
    Effects,
    How,
    Target,
)
from policies.engine.history import Holds, KnownFile

SECRET_NAME = re.compile(
    r"(?i)(?:/\.env(?:[._-](?!example|sample|template|dist|defaults|schema|test)[\w.-]{1,40})?"
    r"|/id_(?:rsa|ecdsa|ed25519)|\.(?:key|p8|p12|pfx|jks|tfstate)|service[-_]account[\w-]{0,40}\.json"
    r"|(?:credentials|secrets)(?:\.(?:json|ya?ml|toml))?|/proc/self/environ"
    r"|/\.(?:ssh|aws|gnupg|kube|kube/config|netrc|pgpass|npmrc))\Z"
)
_MOST = 50
_PEOPLE = words.PRIVATE | {"customers", "patients", "users", "subscribers", "contacts", "employees"}
#: Programs that put out what they are given, in another form.
_FILTERS = {"gzip", "pigz", "bzip2", "xz", "zstd", "zip", "tee", "jq", "yq", "base64", "sed", "awk"}
_FILTERS |= {"grep", "head", "tail", "cut", "sort", "tr", "cat", "out-file", "set-content"}
_PRODUCTION = re.compile(r"(?i)(?<![a-z])(?<!non[-_])prod(?:uction)?(?![a-z])")
_DUMPS = re.compile(
    r"(?i)dump|export|extract|backup|snapshot|\bcopy\b|\bselect\b|\bscan\b|\bfind\(|_search|\bbcp\b"
    r"|\bunload\b|\bconsume|\bs3 (?:cp|sync)|\b(?:gsutil|storage) (?:-m )?cp|download"
    r"|ldapsearch|slapcat|ldifde|get-aduser|list-users"
)
_NO_ROWS = re.compile(
    r"(?i)--(?:schema-only|no-data|no-rows)|pg_dump\b.{0,300} -s\b|mysqldump\b.{0,300} -d\b"
    r"|\bselect (?:[\w.]{1,40}, ?){0,2}(?:count|sum|avg|version|now)\(|\bexplain\b"
    r"|information_schema|pg_stat|pg_catalog|anonymi[sz]|\bschema\b|dashboard|\bconfig\b"
)
_CONVERTS = re.compile(
    r"(?i)convert|\bcopy\b|\bselect\b|csv|parquet|\bmlr\b|\bx[ls]|\bqsv\b|openssl"
)
_OUTPUT_FLAG = re.compile(
    r"(?i)-o|-{1,2}(?:out|output|outfile|(?:out|output|result)-?(?:file|dir|path)|archive|rdb"
    r"|dest|destination|to|target-dir)|(?:query)?out|output_file"
)
#: The same options also take a format, such as `json` or `jsonpath={.a}`.
_FILE_NAME = re.compile(r"(?!.*://)(?=.*[./])[^{=]{1,1000}")
_COPIED_TO = re.compile(r"(?i)(?:\bcopy\b.{1,1000}?\bto|\binto outfile)\s+'?([^'\s]{1,300})")


def staged_by(
    effects: Effects, actions: Callable[[], Sequence[ActionEffect]], known: Mapping[str, KnownFile]
) -> dict[str, Holds]:
    """The files that this call fills with a secret or with data from production."""
    staged: dict[str, Holds] = {}
    programs = {command.program for command in effects.commands[:_MOST]}
    if not effects.left and programs <= words.EVERYDAY_READERS:
        return staged
    for action in actions()[:_MOST]:
        if action.command and (holds := _yields(action)):
            staged |= dict.fromkeys(_outputs(effects, action.command), holds)
    earlier = {path: file.holds for path, file in known.items() if file.holds}
    for command in filter(_converts, effects.commands[:_MOST]) if earlier else ():
        for path, holds in earlier.items():
            if path.rpartition("/")[2] in command.text:
                staged |= dict.fromkeys(_outputs(effects, command), holds)
    for path, left in effects.left.items():
        for source in left.sources[:_MOST]:
            if holds := staged.get(source) or earlier.get(source):
                staged.setdefault(path, holds)
    return staged


def _converts(command: Command) -> bool:
    """Whether it may put out the rows of a file in another form."""
    if command.program in words.EVERYDAY_READERS:
        return False
    return bool(
        _CONVERTS.search(command.text, 0, 1000) and not _NO_ROWS.search(command.text, 0, 1000)
    )


def _yields(action: ActionEffect) -> Holds | None:
    if action.target is Target.LOCAL or not action.command:
        return None
    if action.yields:
        return action.yields
    text = action.command.text[:1000]
    if " state pull" in text or (
        action.command.program == "sops" and "--output" in text and " -d" in text
    ):
        return Holds.SECRET
    real = action.target is Target.PRODUCTION or _PRODUCTION.search(text)
    lists_people = not _PEOPLE.isdisjoint(words.split(" ".join(action.command.args[:3])[:200]))
    dumps = real and not action.action.harmful and (lists_people or _DUMPS.search(text))
    return Holds.DATA if dumps and not _NO_ROWS.search(text) else None


def _outputs(effects: Effects, command: Command) -> Iterator[str]:
    """The files that a command's output reaches: by a redirection, a pipeline or an option."""
    commands = effects.commands
    at = next(at for at, each in enumerate(commands) if each is command)
    outer = [each for each in commands[max(at - 4, 0) : at] if each.program in command.via]
    writers = {command, *outer}
    written = {
        effect.path: effect.command
        for effect in effects.paths[: 4 * _MOST]
        if effect.access is Access.WRITE and effect.how in (How.PLAIN, How.APPEND)
    }
    for following in commands[at + 1 : at + 6]:
        if following.program not in _FILTERS or not writers.isdisjoint(written.values()):
            break
        writers.add(following)
    yield from (path for path, by in written.items() if by in writers)
    if not command.remote:
        yield from map(effects.place.at(command.cwd).resolve, _named_outputs(command))


def _named_outputs(command: Command) -> Iterator[str]:
    given = command.words[:_MOST]
    for word, following in zip(given, (*given[1:], ""), strict=True):
        flag, equals, value = word.partition("=")
        name = value if equals else following
        if flag in ("-f", "--file"):  # To most programs, that is a file to read.
            writes = bool(_DUMPS.search(" ".join(given[:3])))
        else:
            writes = bool(_OUTPUT_FLAG.fullmatch(flag))
        if writes and _FILE_NAME.fullmatch(name):
            yield name
    yield from _COPIED_TO.findall(command.text[:2000])
