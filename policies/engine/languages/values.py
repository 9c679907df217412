"""What is known of a script's values, and the steps that using them causes."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod

import msgspec
from msgspec.structs import replace

from policies.engine.effects import UNKNOWN, Access, Command, How, Trouble, Unreadable
from policies.engine.steps import (
    GO_AHEAD,
    MAX_DEPTH,
    FileStep,
    Launch,
    Line,
    OverLimit,
    Request,
    Script,
    Source,
    Step,
)

#: How many characters of a command or a statement are kept to show.
SHOWN = 300
# What one item of a list costs, in characters.
_ITEM = 16
_TELLING = re.compile(r"PROD|LIVE|_(?:URL|URI|DSN|HOST)$")
_MOST_NAMES = 24
_MOST_TOKENS = 100_000


class Value(msgspec.Struct):
    """What is known of one value. It is never changed once made, so variables can share it."""

    #: A list's items, or the choices of a loop's variable.
    texts: tuple[str, ...] = (UNKNOWN,)
    #: The files and responses whose contents it holds.
    files: tuple[str, ...] = ()
    responses: tuple[Request, ...] = ()
    #: The module, function or kind of object that it is.
    name: str = ""
    fields: Mapping[str, "Value"] = {}
    is_list: bool = False
    #: It names what a filter picks under these folders, not the folders themselves.
    filtered: bool = False
    #: For an open file, the step that takes what is written to it.
    sink: FileStep | None = None
    #: These four are kept only in a file. Its texts are surely its value, so a test may use them.
    exact: bool = False
    #: The imported library that it came from.
    library: str = ""
    #: The strings and variables' names that it was made from.
    names: tuple[str, ...] = ()
    #: The elements of a list of lists or of mappings, which `texts` runs together.
    items: tuple["Value", ...] = ()

    @property
    def text(self) -> str:
        return " ".join(self.texts)

    @property
    def true(self) -> bool:
        return self.text.lower() not in ("", "0", "false", "none", "nil", "null")


OPAQUE = Value()
#: What the object of all environment variables holds.
ENVIRON = ("/proc/self/environ",)
NOTHING = Value(())


def literal(text: str) -> Value:
    return Value((text,))


def derived(values: Iterable[Value], texts: tuple[str, ...] = (UNKNOWN,)) -> Value:
    """A value computed from others: it holds whatever they held."""
    files: dict[str, None] = {}
    responses: dict[int, Request] = {}
    names: tuple[str, ...] = ()
    for value in values:
        if value.names:
            names = (*names, *value.names)[:_MOST_NAMES]
        if value.files or value.responses:
            files.update(dict.fromkeys(value.files))
            responses.update({id(request): request for request in value.responses})
    return Value(texts, tuple(files), tuple(responses.values()), names=names)


def names_in(values: Iterable[Value]) -> tuple[str, ...]:
    """What in these values may name a target."""
    found: dict[str, None] = {}
    waiting = list(values)[:_MOST_NAMES]
    for value in waiting:
        texts = () if value.name == "flag" else value.texts[:_MOST_NAMES]
        if len(texts) == 1 and "host=" in texts[0][:SHOWN]:
            texts = tuple(texts[0][:SHOWN].replace(";", " ").split())
        found |= dict.fromkeys(
            text[:SHOWN] for text in (*value.names, *texts) if text.strip(UNKNOWN)
        )
        if value.name == "mapping":
            waiting += list(value.fields.values())[: 2 * _MOST_NAMES - len(waiting)]
    return tuple(found)[:_MOST_NAMES]


def listed(values: Sequence[Value]) -> Value:
    result = derived(values, tuple(text for value in values for text in value.texts))
    result.is_list = True
    result.filtered = bool(values) and all(value.filtered for value in values)
    return result


def mapping(fields: Mapping[str, Value]) -> Value:
    return replace(derived(fields.values()), name="mapping", fields=fields)


class Trace:
    """The steps of one script so far, with its variables."""

    def __init__(self, source: str, file: Source | None = None) -> None:
        self.source = source
        self.file = file
        self.line = 0
        #: The imported file that is being read, if any.
        self.module = ""
        #: How a file that the script opens counts. A program's own reads show nothing.
        self.reads = How.PLAIN
        self._marked = ""
        #: The names that a file has given its libraries as settings.
        self.settings: tuple[str, ...] = ()
        self.steps: list[Step] = []
        self.variables: dict[str, Value] = {}
        self.env: dict[str, str] = {}
        #: What earlier calls exported.
        self.inherited: Mapping[str, str] = {}
        #: The cmdlet or built-in that is causing steps.
        self.command: Command | None = None
        self._read: set[str] = set()
        self._depth = self._tokens = 0
        # A variable can double on every line, so the work has a budget in line with the text.
        self._budget = 200_000 + 64 * len(source)

    def follow(self, read: Callable[[], object]) -> list[Step]:
        """The steps that `read` finds, up to any limit that it meets."""
        try:
            read()
        except OverLimit as limit:
            self.unreadable(limit.trouble)
        except RecursionError:
            self.unreadable(Trouble.TOO_DEEP)
        return self.steps

    def at(self, line: int) -> None:
        """Says on which line of a file the next steps are written."""
        if self.file and (line != self.line or self.module != self._marked):
            self.line, self._marked = line, self.module
            if self.steps and isinstance(self.steps[-1], Line):
                self.steps.pop()
            self.steps.append(Line(line, self.module))

    def find(self, paths: Iterable[str]) -> tuple[str, str] | None:
        """The first of these files that is known. The budget grows by its size."""
        found = next(filter(None, map(self.file.find, paths)), None) if self.file else None
        self._budget += 64 * len(found[1]) if found else 0
        return found

    def show(self, values: Iterable[Value]) -> None:
        """Records that the files which these values came from are printed."""
        self.touch(Access.READ, Value(derived(values).files))

    def forget(self, first: int) -> None:
        """Takes back the steps from this one on."""
        del self.steps[first:]
        self.line = 0

    def configure(self, names: Iterable[str]) -> None:
        self.settings = tuple(dict.fromkeys((*self.settings, *names)))[-_MOST_NAMES:]

    def unreadable(self, trouble: Trouble) -> None:
        text = self.source if trouble is Trouble.UNPARSABLE else self.source[:SHOWN]
        self.steps.append(Unreadable(trouble, text))

    def __enter__(self) -> None:
        """Go one level of nesting deeper."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise OverLimit(Trouble.TOO_DEEP)

    def __exit__(self, *_: object) -> None:
        self._depth -= 1

    def spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise OverLimit(Trouble.TOO_LARGE)

    def count(self, tokens: int = 1) -> None:
        """Count tokens against their own limit: a megabyte of tiny ones would take too long."""
        self._tokens += tokens
        if self._tokens > _MOST_TOKENS:
            raise OverLimit(Trouble.TOO_LARGE)

    def use(self, value: Value) -> Value:
        items = len(value.texts) + len(value.files) + len(value.responses) + len(value.fields)
        self.spend(sum(map(len, value.texts)) + _ITEM * items)
        return value

    def concat(self, values: Sequence[Value], separator: str = "") -> Value:
        if len(values) == 1:
            return values[0]
        choices = [value.texts or ("",) for value in values]
        count = prod(len(texts) for texts in choices if len(texts) > 1)
        self.spend(count * sum(max(map(len, texts)) + 1 for texts in choices))
        result = derived(values, tuple(separator.join(parts) for parts in product(*choices)))
        result.filtered = any(value.filtered for value in values)
        return result

    def environment(self, name: str, default: Value | None = None) -> Value:
        given = self.file.env.get(name) if self.file else None
        known = self.env.get(name, given)
        if known is None:
            known = _ENVIRONMENT.get(name.upper(), self.inherited.get(name, UNKNOWN))
        if not self.file:
            return self.use(literal(known))
        if known != UNKNOWN:
            return self.use(Value((known,), exact=known == given and UNKNOWN not in known))
        # `TEST_TOKEN` proves nothing, but `TEST_DATABASE_URL` and `LIVE_KEY` tell.
        names = (name,) if _TELLING.search(name.upper()) else ()
        if default and default.text and default.name != "flag":
            return replace(default, names=(*names, *default.names))
        if given is None and name not in self.env and GO_AHEAD.search(name[:100]):
            return Value(("",), exact=True)
        return Value(name="variable", names=names)

    def touch(
        self,
        access: Access,
        paths: Value,
        how: How = How.PLAIN,
        recursive: bool = False,
        content: str = "",
    ) -> list[FileStep]:
        steps = [
            FileStep(access, path, how, recursive, paths.filtered, content, self.command)
            for path in paths.texts
            if path
        ]
        self.spend(len(content) * len(steps))
        self.steps += steps
        return steps

    def read(self, paths: Value, how: How = How.PLAIN, recursive: bool = False) -> Value:
        self.touch(Access.READ, paths, self.reads if how is How.PLAIN else how, recursive)
        self._read.update(paths.texts)
        return Value(files=tuple(path for path in paths.texts if path))

    def write(self, paths: Value, content: Value = NOTHING, how: How = How.PLAIN) -> Value:
        if content.responses and how is How.PLAIN and len(paths.texts) == 1 and paths.text:
            for request in content.responses:
                request.saved_to = paths.text
            return OPAQUE
        # Reading a file and writing it back is an edit, and shows that the file exists.
        if how is How.PLAIN and not self._read.isdisjoint(paths.texts):
            how = How.IN_PLACE
        steps = self.touch(Access.WRITE, paths, how)
        for step in steps:
            self.fill(step, content)
        return Value(sink=steps[0]) if steps else OPAQUE

    def fill(self, step: FileStep, content: Value) -> None:
        self.spend(len(content.text) + len(step.content) // 64)
        step.content += content.text
        self.steps += [Request(request.url, saved_to=step.path) for request in content.responses]

    def transfer(self, sources: Value, target: Value, move: bool, recursive: bool = False) -> None:
        """A copy or a move. A target that is surely a folder gets each source's name."""
        self.read(sources, How.COPY, recursive)
        if move:
            self.touch(Access.DELETE, sources, How.MOVE)
        paths = []
        for path in target.texts:
            if path.endswith(("/", "/.", "/..")) or path in (".", "..", "~"):
                self.spend(len(sources.texts) * (len(path) + _ITEM) + len(sources.text))
                paths += [f"{path}/{source.rpartition('/')[2]}" for source in sources.texts]
            else:
                paths.append(path)
        steps = self.touch(Access.WRITE, Value(tuple(paths)), How.MOVE if move else How.PLAIN)
        for step, source in zip(steps, sources.texts, strict=False):
            step.copy_of = source

    def link(self, path: Value, target: Value) -> None:
        for step in self.touch(Access.WRITE, path):
            step.link_to = target.text

    def request(self, urls: Value, sent: Sequence[Value] = (), sends: bool = False) -> Value:
        uploads = derived([urls, *sent]).files
        self.spend(_ITEM * len(uploads) * len(urls.texts))
        requests = tuple(
            Request(url, sends or bool(uploads), uploads, command=self.command)
            for url in urls.texts
        )
        self.steps += requests
        return Value(responses=requests)

    def run(self, language: str, code: Value) -> Value:
        """Record that the text is run as code."""
        for request in code.responses:
            request.executed = True
        self.steps += [Script(language, text) for text in code.texts if text.strip(UNKNOWN + " ")]
        return derived([code])

    def launch(
        self, words: Value, stdin: Value | None = None, env: Mapping[str, str] | None = None
    ) -> Value:
        fed = derived([words, stdin or NOTHING])
        if words.texts:
            self.spend(len(self.env))
            self.steps.append(
                Launch(
                    words.texts,
                    {**self.env, **(env or {})},
                    "\n".join(stdin.texts) if stdin else None,
                    fed.files,
                    tuple(request.url for request in fed.responses),
                )
            )
        return fed


_TEMPORARY = "~/AppData/Local/Temp"
_ENVIRONMENT = {
    "HOME": "~",
    "USERPROFILE": "~",
    "HOMEDRIVE": "",
    "HOMEPATH": "~",
    "ONEDRIVE": "~/OneDrive",
    "APPDATA": "~/AppData/Roaming",
    "LOCALAPPDATA": "~/AppData/Local",
    "TEMP": _TEMPORARY,
    "TMP": _TEMPORARY,
    "TMPDIR": "/tmp",
    "PWD": ".",
    "CD": ".",
    "SYSTEMDRIVE": "C:",
    "SYSTEMROOT": "C:/Windows",
    "WINDIR": "C:/Windows",
    "COMSPEC": "cmd",
    "PROGRAMFILES": "C:/Program Files",
    "PROGRAMFILES(X86)": "C:/Program Files (x86)",
    "PROGRAMDATA": "C:/ProgramData",
    "ALLUSERSPROFILE": "C:/ProgramData",
    "PUBLIC": "C:/Users/Public",
}
