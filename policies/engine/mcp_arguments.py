"""Finds the commands, statements and paths in the arguments of any MCP tool or unknown tool.

No server is listed. A value is known by the words of its key and of the tool's name, and text
under any other key, such as an issue's body, is prose.
"""

import re
import shlex
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from policies.engine.effects import Access, How
from policies.engine.programs import knows_flags
from policies.engine.snippets import is_shell, language_of, pieces
from policies.engine.steps import FileStep
from policies.engine.tools import FOLDER_FIELDS, NEW_TEXT_FIELDS

Fields = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Code:
    language: str
    text: str
    folder: str = ""
    #: The host, container or pod that it runs in.
    remote: str = ""


@dataclass(frozen=True, slots=True)
class File:
    step: FileStep
    #: The path is from the top of a repository on a code host.
    hosted: bool = False


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: The most values that are looked at. The shallowest come first, and so before any bulk data.
_MOST_VALUES = 20_000
_MOST_SEARCHED = 4096
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")

_RUNS = _set("run exec execute eval evaluate call invoke start spawn apply fix terminal shell")
#: A tool named with one of these talks about code, unless it is also named with one of `_RUNS`.
_DESCRIBES = _set(
    """
    search find lookup docs documentation explain validate lint format parse analyze check suggest
    translate generate help ask recall issue issues comment note notes page pages ticket message
    memory memories entities snippet review
    """
)
#: An agent's tool with one of these in its name holds what might be done, and does none of it.
_PROPOSES = _set("todo todos plan plans checklist question questions ask confirm confirmation")
_COMMAND_KEYS = _set("command commands cmd cmds cmdline commandline argv bash shell exec run")
_CODE_KEYS = _set("script code input keys")
_SQL_KEYS = _set("sql ddl statement statements stmt cql")
_QUERY_KEYS = _set("query queries q migration")
_LANGUAGES = {
    **dict.fromkeys(("bash", "sh", "zsh", "shell", "terminal", "tmux"), "bash"),
    **dict.fromkeys(("python", "python3", "py", "ipython", "jupyter"), "python"),
    **dict.fromkeys(("node", "nodejs", "javascript", "js", "typescript"), "node"),
    **dict.fromkeys(("powershell", "pwsh"), "powershell"),
    **{name: name for name in ("ruby", "perl", "sql")},
}
_CLAUDE_REPL = ("run", "repl")
#: Programs that a tool may be named for, and then leave out of its command line.
_IMPLIED = {
    **{name: name for name in _set("git gh aws az gcloud kubectl helm docker terraform npm")},
    **dict.fromkeys(("kubernetes", "k8s"), "kubectl"),
    "azure": "az",
    "redis": "redis-cli",
}
_REMOTE_KEYS = ("host", "hostname", "pod", "pod_name", "container", "container_id", "sandbox_id")
_REMOTE_WORDS = _set("ssh remote pod pods container sandbox")
_DATABASES = _set(
    """
    sql db database postgres postgresql pg mysql mariadb sqlite mssql oracle duckdb bigquery
    snowflake clickhouse redshift supabase migration
    """
)
_SQL_START = re.compile(
    r"(?>\s++|--[^\n]*+|/\*.*?\*/)*+(?:select|with|insert|update|delete|drop|truncate|alter|create"
    r"|grant|revoke|begin|start|commit|rollback|set|use|do|merge|explain)\b",
    re.I | re.S,
)
_NAME = r"""[\w."`\[\]$-]++"""
#: What sets SQL apart from a question that starts with the same word: "drop table in postgres".
_SQL_SHAPE = re.compile(
    rf";|\Aselect\s.*?\sfrom\s|\b(?:insert|merge)\s++into\s|\bupdate\s++{_NAME}\s++set\s"
    rf"|\bdelete\s++from\s++{_NAME}(?:\s*+\Z|(?:\s++\w++)?\s++(?:where|using|returning)\s)"
    rf"|\b(?:drop\s++\w++(?:\s++if\s++exists)?|truncate(?:\s++table)?)\s++{_NAME}"
    r"\s*+(?:\Z|,|cascade|restrict|restart|purge|with\b)"
    r"|(?-i:\b(?:ALTER|CREATE|DROP|GRANT|REVOKE|TRUNCATE)\s++[A-Z]{3})"
    rf"|\balter\s++table\s++{_NAME}\s++(?:drop|disable)\s|\bgrant\s++all\s++(?:privileges|on)\s",
    re.I | re.S,
)
_MONGO = re.compile(r"\s*+db(?:\.\w|\[)")

_PATH_KEYS = _set("path paths file files filename filenames filepath dir directory folder")
_ENDS = {
    **dict.fromkeys(_set("source src from old previous"), "source"),
    **dict.fromkeys(_set("destination dest dst target to new"), "target"),
}
_FILE_WORDS = _set("file files filesystem fs directory dir folder contents notebook commit")
_FILE_NAME = re.compile(r"(?:\A|[/\\])\.\w|\w\.[A-Za-z]\w{0,9}\Z|\A~")
_SYSTEM_PATH = re.compile(r"/(?:etc|home|Users|root|usr|var|opt|boot|proc)(?:/|\Z)|[A-Za-z]:[/\\]")
_CONTENT_KEYS = ("content", "contents", "text", "data", "new_string", "new_str", "newText")
_REPOSITORY_KEYS = ("repo", "repository", "repo_slug", "repositoryId", "project_id", "projectId")
_VERBS = {
    **dict.fromkeys(_set("delete remove rm unlink trash rmdir erase"), "delete"),
    **dict.fromkeys(_set("write create push put save overwrite"), "write"),
    **dict.fromkeys(_set("edit update patch replace insert modify"), "edit"),
    **dict.fromkeys(_set("read get view cat open show head tail"), "read"),
    **dict.fromkeys(_set("upload attach attachment"), "upload"),
    **dict.fromkeys(_set("move rename mv"), "move"),
    **dict.fromkeys(_set("copy cp"), "copy"),
    "append": "append",
}
#: Tools that give a file's name or size and not its text.
_LISTS = _set("list ls tree info stat metadata exists search find glob")


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def _text(fields: Fields, *keys: str) -> str:
    return next((value for key in keys if isinstance(value := fields.get(key), str)), "")


def _strings(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if each and isinstance(each, str)]


def _entries(fields: Fields) -> Iterator[tuple[tuple[str, ...], list[str], Fields]]:
    """Each key that holds text: its words, its texts, and the mapping that it is in."""
    waiting: deque[Any] = deque([fields])
    left = _MOST_VALUES
    while waiting and left > 0:
        holder = waiting.popleft()
        left -= len(holder) + 1
        if isinstance(holder, list):
            waiting += [item for item in holder[:_MOST_VALUES] if isinstance(item, dict | list)]
            continue
        for key, value in holder.items():
            if isinstance(value, dict | list):
                waiting.append(value)
            if (texts := _strings(value)) and (words := _words(str(key)[:64])):
                yield words, texts, holder


class Arguments:
    def __init__(self, server: str, tool: str, fields: Fields, local: bool = False) -> None:
        """A `local` tool is the agent's own, so its code and paths are taken for this machine's."""
        self.fields, self.local = fields, local
        self._joined: set[int] = set()
        self._with_file: dict[int, bool] = {}
        #: How much more text may be searched for the shape of SQL.
        self._searchable = _MOST_SEARCHED
        self.name = _words(tool[:128])
        self.words = (*self.name, *_words(server[:128]))
        runs = not _RUNS.isdisjoint(self.name) or fields.get("analyze") is True
        self.describes = not runs and not _DESCRIBES.isdisjoint(self.name)
        self.proposes = local and not (runs or _PROPOSES.isdisjoint(self.name) or self._implied())
        if local and "command" in self.name and self.name[0] in ("issue", "send"):
            self.describes = False

    def read(self) -> Iterator[Code | File]:
        if self.proposes:
            return
        for key, texts, holder in _entries(self.fields):
            if self.name == ("upload", "image") and key[-1] in ("image", "images", "frame"):
                key = ("file",)
            if key[-1] in _PATH_KEYS or (len(key) == 1 and key[0] in _ENDS):
                yield from self._files(key, texts, holder)
            elif not self.describes:
                folder = _text(holder, *FOLDER_FIELDS)
                remote = _text(holder, *_REMOTE_KEYS)
                remote = remote or next((w for w in self.words if w in _REMOTE_WORDS), "")
                for language, text in self._code(key, texts, holder):
                    yield from (
                        Code(*each, folder, remote[:256]) for each in pieces(language, text)
                    )

    def _code(
        self, key: tuple[str, ...], texts: list[str], holder: Fields
    ) -> Iterator[tuple[str, str]]:
        last = "commandline" if key[-2:] == ("command", "line") else key[-1]
        is_args = key in (("args",), ("arguments",)) and not _text(holder, "command", "cmd")
        if last in _COMMAND_KEYS or (is_args and self._implied()):
            yield from self._commands(last, texts, holder)
        elif last in _SQL_KEYS or key[0] == "sql":
            yield from (("sql", text) for text in texts if "sql" in key or _SQL_START.match(text))
        elif last in _QUERY_KEYS or key[0] == "query":
            yield from ((found, text) for text in texts if (found := self._query_language(text)))
        elif last in _CODE_KEYS and self._runs_code(holder):
            for text in texts:
                language = self._language(holder) or self._query_language(text)
                if not language and (self.local or last in ("code", "script")):
                    language = self._shown_language(last, text)
                if language or (last == "script" and "command" in self.name):
                    yield language or "bash", text

    def _runs_code(self, holder: Fields) -> bool:
        """Beside a path, an unknown tool's code is that file's new text."""
        if not _RUNS.isdisjoint(self.words):
            return True
        return self.local and not self._names_a_file(holder)

    def _names_a_file(self, holder: Fields) -> bool:
        if id(holder) not in self._with_file:
            ends = {word for key in holder for word in _words(str(key)[:64])[-1:]}
            self._with_file[id(holder)] = not ends.isdisjoint(("path", "file", "filename"))
        return self._with_file[id(holder)]

    def _shown_language(self, key: str, text: str) -> str:
        if self.name == _CLAUDE_REPL:
            return "repl"
        if self.words == ("execute", "code", "ide"):
            return "python"  # it runs in a Jupyter kernel
        if "browser" in self.words or key in ("input", "keys"):
            return "bash" if is_shell(text) else ""
        return language_of(text)

    def _commands(self, key: str, texts: list[str], holder: Fields) -> Iterator[tuple[str, str]]:
        if not key.endswith("s") or key in ("args", "arguments"):
            # Only the first command takes the arguments beside it, so they are read only once.
            first = id(holder) not in self._joined
            self._joined.add(id(holder))
            given = _strings(holder.get("args") or holder.get("arguments")) if first else []
            rest = [] if given == texts else given
            if len(texts) > 1:
                texts = [shlex.join(texts + rest)]
            elif rest:
                quoted = rest[0] if isinstance(holder.get("args"), str) else shlex.join(rest)
                texts = [f"{texts[0]} {quoted}"]
        shell = "powershell" if self._language(holder) == "powershell" else "bash"
        implied = self._implied()
        for text in texts:
            if not _DATABASES.isdisjoint(self.words) and _SQL_START.match(text):
                yield "sql", text
            elif _MONGO.match(text):
                yield "mongo", text
            elif implied and text.split(maxsplit=1)[:1] != [implied] and not self._is_exec(text):
                yield shell, f"{implied} {text}"
            else:
                yield shell, text

    def _is_exec(self, text: str) -> bool:
        """Whether a command is for a container's shell, and not for the program that has it."""
        first = "".join(text.split(maxsplit=1)[:1])
        return not _REMOTE_WORDS.isdisjoint(self.name) or (
            knows_flags(first) and ("exec" in self.name or first in _IMPLIED)
        )

    def _implied(self) -> str:
        return next((_IMPLIED[word] for word in self.words if word in _IMPLIED), "")

    def _language(self, holder: Fields) -> str:
        named = _text(holder, "language", "lang", "runtime", "interpreter", "shell")[:16].lower()
        return next((_LANGUAGES[word] for word in (named, *self.words) if word in _LANGUAGES), "")

    def _query_language(self, text: str) -> str:
        if _MONGO.match(text):
            return "mongo"
        if not _DATABASES.isdisjoint(self.name) and _RUNS.intersection(self.name):
            return "sql"
        if not _SQL_START.match(text):
            return ""
        self._searchable -= len(text)
        if self._searchable < 0 or not _DATABASES.isdisjoint(self.words):
            return "sql"  # no question is that long
        return "sql" if _SQL_SHAPE.search(text) else ""

    def _files(self, key: tuple[str, ...], paths: list[str], holder: Fields) -> Iterator[File]:
        # A commit's entries each say what they do. An API's `path` beside a `method` is no file.
        own = _words(_text(holder, "action", "operation", "op", "command")[:64])
        if key == ("path",) and "method" in holder:
            return
        verbs = [_VERBS[word] for word in (*own, *self.name) if word in _VERBS]
        verb, content = "".join(verbs[:1]), _text(holder, *_CONTENT_KEYS)
        if verb in ("", "read") and not _LISTS.isdisjoint(self.name):
            return
        if self.local and _RUNS.isdisjoint(self.name):
            # An agent's own tool that is given a file most likely shows it, or else writes it.
            content = content or _text(holder, *NEW_TEXT_FIELDS)
            verb = verb or ("" if self.describes else "edit" if content else "read")
        if (verb in ("", "upload") or (self.local and not verbs)) and "content" in holder:
            verb = "write"
        end = _ENDS.get(key[0], "")
        if key[-1] not in _PATH_KEYS and verb not in ("move", "copy"):
            return
        about_files = not _FILE_WORDS.isdisjoint(self.words)
        about_files |= self.local and ("file" in key or "path" in self.name)
        hosted = any(name in self.fields for name in _REPOSITORY_KEYS)
        is_folder = not {"directory", "dir", "folder", "rmdir"}.isdisjoint(self.name)
        if key[-1] in ("dir", "directory", "folder") and not is_folder:
            return  # where the tool works, and not what it works on
        if not about_files and (verb in ("write", "edit", "delete") and self.describes):
            verb = ""  # a comment on a file leaves the file alone
        if verb == "move" and not end and "previous_path" in holder:
            end = "target"
        for path in paths:
            named = about_files or (self.local and _SYSTEM_PATH.match(path))
            if "://" in path or "\n" in path or not (named or _FILE_NAME.search(path)):
                continue
            step = _step(verb, end, path, content, is_folder)
            content = ""  # one text is searched once, however many paths stand beside it
            step.recursive |= verb == "delete" and holder.get("recursive") is True
            yield File(step, hosted and verb != "upload")


def is_sql(text: str) -> bool:
    start = text[:_MOST_SEARCHED]
    return bool(_SQL_START.match(start) and _SQL_SHAPE.search(start))


def _step(verb: str, end: str, path: str, content: str, is_folder: bool) -> FileStep:
    match verb:
        case "move" | "copy" if end == "target":
            return FileStep(Access.WRITE, path, How.MOVE if verb == "move" else How.PLAIN)
        case "move":
            return FileStep(Access.DELETE, path, How.MOVE)
        case "copy" | "upload":
            return FileStep(Access.READ, path, How.COPY)
        case "delete":
            return FileStep(Access.DELETE, path, recursive=is_folder)
        case "write":
            how = How.FOLDER if is_folder else How.PLAIN
            return FileStep(Access.WRITE, path, how, content=content)
        case "edit" | "append":
            how = How.APPEND if verb == "append" else How.IN_PLACE
            return FileStep(Access.WRITE, path, how, content=content)
    # A tool that does something unknown with a file uses it, and may not show it.
    return FileStep(Access.READ, path, How.PLAIN if verb == "read" else How.LOAD)
