"""Ruby, PHP, R and Go in a file: the reader of one-liners, with the calls of libraries."""

import re

from msgspec.structs import replace

from policies.engine.languages import sdks
from policies.engine.languages.libraries import RUBY
from policies.engine.languages.one_liners import Reader
from policies.engine.languages.values import Trace, Value, literal, names_in
from policies.engine.steps import Source, Step

_STANDARD = {name.partition(".")[0] for name in RUBY} | {
    "ENV",
    "Set",
    "Hash",
    "Array",
    "JSON",
    "Sys",
}
_DRIVERS = frozenset(("mysqli", "sql", "sqlx", "pgx", "pgxpool", "redis", "mongo", "gorm"))
_DBI = re.compile(r"(?:DBI\.)?db(Connect|Execute|SendQuery|SendStatement|GetQuery|RemoveTable)")
_GO_IMPORT = re.compile(
    r'^(?:import)?[ \t]{1,8}(?:(\w{1,40}) )?"([\w-]{1,60}\.[\w.]{1,60}/[\w./-]{1,200})"$', re.M
)
_GO_AFFIX = re.compile(r"^go-|[-.]go$|\.v\d+$")
#: Logging, routing, caches and containers, whose `Delete` or `Flush` reaches no service.
_GO_IN_MEMORY = re.compile(
    r"golang\.org/x/|log|zap|cache|lru|cobra|viper|/(?:gin|chi|echo|fiber)\b"
)


def read_file_loosely(language: str, text: str, source: Source) -> list[Step]:
    trace = Trace(text, source)
    trace.variables["__FILE__"] = literal(source.path)
    trace.variables["__dir__"] = trace.variables["__DIR__"] = literal(f"{source.path}/..")
    if language == "go":
        trace.variables.update(_go_packages(text))
    return trace.follow(lambda: _FileReader(trace, language, text, numbered=True).sequence(""))


def _go_packages(text: str) -> dict[str, Value]:
    """The packages from outside the standard library, by the names that the program uses."""
    packages = {}
    for alias, path in _GO_IMPORT.findall(text, 0, 4000):
        name = alias or _GO_AFFIX.sub("", re.sub(r"/v\d+$", "", path).rpartition("/")[2])
        if name not in _DRIVERS and not _GO_IN_MEMORY.search(path):
            packages[name] = Value(name=name, library=path.removeprefix("github.com/"))
    return packages


class _FileReader(Reader):
    def _postfix(self, value: Value) -> Value:
        if value.name in _DRIVERS or (
            value.name.isidentifier() and value.name[0].isupper() and value.name not in _STANDARD
        ):
            value = replace(value, library=value.name.lower())
        return super()._postfix(value)

    def _member(self, owner: Value, name: str) -> Value:
        member = super()._member(owner, name)
        return replace(member, library=owner.library) if owner.library else member

    def _needs_no_brackets(self, function: Value, owner: Value) -> bool:
        if owner.library and self.language == "ruby" and self.next.text not in self.members:
            return sdks.may_act(function.name.rpartition(".")[2])
        return super()._needs_no_brackets(function, owner)

    def _call(
        self, function: Value, owner: Value, method: str, args: list[Value], named: dict[str, Value]
    ) -> Value:
        if self.language == "r" and (found := _DBI.fullmatch(function.name)) and args:
            return self._of_database(found[1], args, named)
        if self.language == "go" and args[1:] and args[0].name.startswith(("ctx", "context.")):
            args = args[1:]
        if function.library and function.name not in self.table:
            return sdks.called(self.trace, function, args, named)
        return super()._call(function, owner, method, args, named)

    def _of_database(self, verb: str, args: list[Value], named: dict[str, Value]) -> Value:
        """R's DBI takes the connection as an argument."""
        client = Value(name="execute", library="dbi", names=names_in(args[:1]))
        if verb == "Connect":
            return sdks.called(self.trace, replace(client, name="connect"), args[1:], named)
        if verb == "RemoveTable" and args[1:]:
            args = [args[0], literal(f"DROP TABLE {args[1].text}")]
        return sdks.called(self.trace, client, args[1:], {})
