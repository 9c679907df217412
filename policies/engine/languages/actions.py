"""What library functions do. Each language's table maps its own names to these."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.languages.values import NOTHING, OPAQUE, Trace, Value, derived, listed, literal
from policies.engine.steps import ChangeFolder

_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:")
_PERL_MODE = re.compile(r"\s*(\+?>>|\+?>|\+?<|\|-?|-\|)?(?::\S+)?\s*(.*)", re.S)


class Use(msgspec.Struct):
    """One call of a function. A method's object is its first argument."""

    trace: Trace
    language: str
    args: Sequence[Value]
    options: Mapping[str, Value] = {}

    def arg(self, index: int, *names: str) -> Value:
        for name in names:
            if name in self.options:
                return self.options[name]
        return self.args[index] if index < len(self.args) else NOTHING

    def option(self, *names: str) -> Value:
        return self.arg(len(self.args), *names)

    @property
    def path(self) -> Value:
        return self.arg(0, "path", "file", "src", "name")

    @property
    def everything(self) -> list[Value]:
        return [*self.args, *self.options.values()]


Action = Callable[[Use], object]


def table(*rows: tuple[Action, str]) -> dict[str, Action]:
    return {name: action for action, names in rows for name in names.split()}


def perform(action: Action, use: Use) -> Value:
    result = action(use)
    return result if isinstance(result, Value) else OPAQUE


def _as_path(value: Value) -> Value:
    return replace(value, name="path", is_list=False)


def same(use: Use) -> Value:
    return use.arg(0)


def constant(text: str) -> Action:
    return lambda use: _as_path(literal(text))


def make(name: str) -> Action:
    """Gives an object whose methods are in the table as `name.method`."""
    return lambda use: Value(name=name)


home, here, temporary = constant("~"), constant("."), constant("/tmp")
new_temporary = constant(f"/tmp/{UNKNOWN}")


def join(use: Use) -> Value:
    return _as_path(use.trace.concat(use.args or [literal(".")], "/"))


def resolve(use: Use) -> Value:
    """A join in which an absolute part starts afresh."""
    starts = [at for at, part in enumerate(use.args) if _ABSOLUTE.match(part.text)]
    return join(replace(use, args=use.args[starts[-1] if starts else 0 :]))


def parent(use: Use) -> Value:
    return join(replace(use, args=[use.arg(0), literal("..")]))


def entries(use: Use) -> Value:
    return join(replace(use, args=[use.arg(0) if use.args else literal("."), literal("*")]))


def entry_names(use: Use) -> Value:
    return literal("*")


def descendants(use: Use) -> Value:
    return join(replace(use, args=[use.arg(0), literal("**"), use.arg(1)]))


def expand_variables(use: Use) -> Value:
    return literal(
        re.sub(r"\$\{?(\w+)\}?", lambda m: use.trace.environment(m[1]).text, use.path.text)
    )


def getenv(use: Use) -> Value:
    return use.trace.environment(use.arg(0).text)


def setenv(use: Use) -> None:
    use.trace.env[use.arg(0).text] = use.arg(1).text


def chdir(use: Use) -> None:
    use.trace.steps.append(ChangeFolder(use.path.text or "~"))


def delete(use: Use) -> None:
    use.trace.touch(Access.DELETE, use.path, recursive=use.option("recursive").true)


def delete_each(use: Use) -> None:
    use.trace.touch(Access.DELETE, listed(use.args))


def delete_tree(use: Use) -> None:
    use.trace.touch(Access.DELETE, use.path, recursive=True)


def delete_trees(use: Use) -> None:
    use.trace.touch(Access.DELETE, listed(use.args), recursive=True)


def read(use: Use) -> Value:
    return use.trace.read(use.path)


def write(use: Use) -> Value:
    appends = use.option("flag", "flags", "mode").text.startswith("a")
    return use.trace.write(use.path, use.arg(1, "data"), How.APPEND if appends else How.PLAIN)


def append(use: Use) -> Value:
    return use.trace.write(use.path, use.arg(1), How.APPEND)


def truncate(use: Use) -> None:
    use.trace.touch(Access.WRITE, use.path, How.IN_PLACE)


def make_folder(use: Use) -> None:
    use.trace.touch(Access.WRITE, use.path, How.FOLDER)


def set_metadata(use: Use) -> None:
    use.trace.touch(Access.WRITE, use.path, How.METADATA)


def copy(use: Use) -> None:
    use.trace.transfer(use.path, use.arg(1, "dst"), move=False)


def copy_tree(use: Use) -> None:
    use.trace.transfer(use.path, use.arg(1, "dst"), move=False, recursive=True)


def move(use: Use) -> None:
    use.trace.transfer(use.path, use.arg(1, "dst", "target"), move=True)


def link(use: Use) -> None:
    use.trace.write(use.arg(1, "dst"))


def open_file(use: Use) -> Value:
    mode = use.arg(1, "mode").text[:3]
    if "a" in mode:
        return use.trace.write(use.path, how=How.APPEND)
    if "w" in mode or "x" in mode:
        return use.trace.write(use.path)
    contents = use.trace.read(use.path)
    return replace(contents, sink=use.trace.write(use.path).sink) if "+" in mode else contents


def open_perl(use: Use) -> Value:
    """Perl's `open(HANDLE, MODE, PATH)`, or the same with the mode and the path in one string."""
    parts = _PERL_MODE.fullmatch(use.arg(1).text)
    mode, rest = (parts[1] or "<", parts[2].strip()) if parts else ("<", "")
    path = listed(use.args[2:]) if len(use.args) > 2 else literal(rest)
    if "|" in mode or rest.endswith("|"):
        return system(replace(use, args=use.args[2:] or [literal(rest.rstrip("|"))]))
    mode = "a" if ">>" in mode else "w" if ">" in mode else "r+" if "+" in mode else "r"
    return open_file(replace(use, args=[path, literal(mode)]))


def shell(use: Use) -> Value:
    """Run a command that is given as one line or as a list of words."""
    command = use.arg(0, "args", "cmd", "command")
    trace, folder = use.trace, use.option("cwd", "chdir")
    env = {name: value.text for name, value in use.option("env").fields.items()}
    stdin = use.option("input", "stdin", "stdin_data")
    if not command.is_list:
        if not (env or trace.env or stdin.texts or folder.texts):
            return trace.run("bash", command)
        for request in command.responses:
            request.executed = True
        command = replace(command, texts=("sh", "-c", "\n".join(command.texts)))
    if folder.texts:
        # The folder holds for this one program, so a shell of its own goes there.
        line = f"cd {shlex.quote(folder.text)} && {shlex.join(command.texts)}"
        command = replace(command, texts=("sh", "-c", line))
    return trace.launch(command, stdin if stdin.texts else None, env)


def spawn(use: Use) -> Value:
    """Run a program that is followed by its arguments."""
    words = listed([arg for arg in use.args if not arg.fields])
    return shell(replace(use, args=[literal(words.text) if use.option("shell").true else words]))


def execv(use: Use) -> Value:
    """Run a program that is followed by its arguments, of which the first is its own name."""
    words = listed(use.args)
    return use.trace.launch(replace(words, texts=words.texts[:1] + words.texts[2:]))


def system(use: Use) -> Value:
    """Run a command. One argument is a command line, and several are its words."""
    args = [arg for arg in use.args if not arg.fields]
    env = {"env": use.args[0]} if use.args and use.args[0].fields else {}
    return shell(
        Use(
            use.trace,
            use.language,
            args if len(args) == 1 else [listed(args)],
            {**use.options, **env},
        )
    )


def evaluate(use: Use) -> Value:
    return use.trace.run(use.language, use.arg(0))


def get(use: Use) -> Value:
    url = use.arg(0, "url", "hostname", "host")
    if url.responses and url.name == "request":
        return url
    sends = bool(use.option("data", "body", "json", "files").texts)
    return use.trace.request(url, use.everything, sends)


def post(use: Use) -> Value:
    return use.trace.request(use.arg(0, "url"), use.everything, sends=True)


def request(use: Use) -> Value:
    """Make a request whose first argument is the HTTP method."""
    action = get if use.arg(0, "method").text.upper() in ("GET", "HEAD") else post
    return action(replace(use, args=use.args[1:]))


def prepare(use: Use) -> Value:
    """Open a request, so that what is later written to it is sent."""
    return replace(get(use), name="request")


def send(use: Use) -> None:
    uploads = derived(use.everything[1:]).files
    for opened in use.arg(0).responses:
        use.trace.spend(len(opened.uploads) + len(uploads))
        opened.sends, opened.uploads = True, opened.uploads + uploads


def download(use: Use) -> None:
    use.trace.write(use.arg(1, "filename"), use.trace.request(use.arg(0, "url")))
