"""Ruby in a file: the reader of one-liners, with the calls of gems and models."""

from dataclasses import replace

from policies.engine.languages import sdks
from policies.engine.languages.libraries import RUBY
from policies.engine.languages.one_liners import Reader
from policies.engine.languages.values import Trace, Value, literal
from policies.engine.steps import Source, Step

_STANDARD = {name.partition(".")[0] for name in RUBY} | {"ENV", "Set", "Hash", "Array", "JSON"}


def read_ruby_file(text: str, source: Source) -> list[Step]:
    trace = Trace(text, source)
    trace.variables["__FILE__"] = literal(source.path)
    trace.variables["__dir__"] = literal(f"{source.path}/..")
    return trace.follow(lambda: _FileReader(trace, "ruby", text, numbered=True).sequence(""))


class _FileReader(Reader):
    def _postfix(self, value: Value) -> Value:
        if value.name.isidentifier() and value.name[0].isupper() and value.name not in _STANDARD:
            value = replace(value, library=value.name.lower())
        return super()._postfix(value)

    def _member(self, owner: Value, name: str) -> Value:
        member = super()._member(owner, name)
        return replace(member, library=owner.library) if owner.library else member

    def _needs_no_brackets(self, function: Value, owner: Value) -> bool:
        if owner.library and self.next.text not in self.members:
            return sdks.may_act(function.name.rpartition(".")[2])
        return super()._needs_no_brackets(function, owner)

    def _call(
        self, function: Value, owner: Value, method: str, args: list[Value], named: dict[str, Value]
    ) -> Value:
        if function.library:
            return sdks.called(self.trace, function, args, named)
        return super()._call(function, owner, method, args, named)
