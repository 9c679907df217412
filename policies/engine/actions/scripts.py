"""Calls of an SDK in a script that is given inline."""

import re

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.targets import MOST_NAMES
from policies.engine.effects import Command

_LONGEST = 1 << 15
_CODE_FLAGS = ("-c", "-e", "--eval", "--command", "-r", "--execute")
_ALARMING = re.compile(
    r"\.(?:[a-z_]{0,30}_)?(?:delete|destroy|drop|purge|truncate|terminate|wipe|flush_?[adAD]|disable"
    r"|clear[A-Z_]|remove_?[aA]ll)"
)
_VARIABLE = re.compile(r"env\.(\w{1,80})")
_LITERAL = re.compile(
    r'"""(?s:.*?)(?:"""|\Z)'
    r"|'''(?s:.*?)(?:'''|\Z)"
    r"""|"((?:[^"\\\n]|\\.)*)"?|'((?:[^'\\\n]|\\.)*)'?|`[^`]*`?|(?:#|(?<!:)//)[^\n]*"""
)
_CALL = re.compile(_ALARMING.pattern + r"(?:\w{0,60}(?=\s*\()|_all\b)")
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w{1,40})['\"]?[^\n]*\n|<<<\s*(['\"])")
#: These are also methods of data frames and files.
_AMBIGUOUS = (".drop", ".dropna", ".drop_duplicates", ".truncate", ".terminate", ".disable")


def given_input(command: Command, script: str) -> str:
    """The here-document or here-string on the line that runs the command."""
    at = script.find("<<", 0, _LONGEST)
    for _ in range(8):
        if at < 0:
            break
        end = at + 2
        if start := _HEREDOC.match(script, at):
            end = script.find(f"\n{start[1]}" if start[1] else start[2], start.end())
            end = len(script) if end < 0 else end
            line = script[script.rfind("\n", 0, at) + 1 : at]
            if re.search(rf"{re.escape(command.words[0][:200])}(?![./])", line):  # not `fly.toml`
                return script[start.end() : min(end, start.end() + _LONGEST)]
        at = script.find("<<", end, _LONGEST)
    return ""


def may_hold_calls(script: str) -> bool:
    return _ALARMING.search(script, 0, _LONGEST) is not None


def of_script(command: Command, script: str) -> list[Phrase]:
    """A phrase for each method whose name destroys or disables. Strings and comments are text."""
    given = [value for flag in _CODE_FLAGS for value in command.flags.get(flag, ())]
    given += [arg for arg in command.args[1:3] if command.args[0] in ("runner", "eval", "shell")]
    code = "\n".join([*given, given_input(command, script)])[:_LONGEST]
    calls = dict.fromkeys(_CALL.findall(_LITERAL.sub('""', code)))
    strings = [double or single for double, single in _LITERAL.findall(code)[:MOST_NAMES]]
    strings += command.args[:20]
    strings += _VARIABLE.findall(code)[:20]
    return [
        Phrase(path=[words.split(call)], operands=strings)
        for call in list(calls)[:5]
        if call not in _AMBIGUOUS
    ]
