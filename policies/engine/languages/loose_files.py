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


def read_file_loosely(language: str, text: str, source: Source) -> list[Step]:
    trace = Trace(text, source)
    trace.variables["__FILE__"] = literal(source.path)
    trace.variables["__dir__"] = trace.variables["__DIR__"] = literal(f"{source.path}/..")
    return trace.follow(lambda: _FileReader(trace, language, text, numbered=True).sequence(""))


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
