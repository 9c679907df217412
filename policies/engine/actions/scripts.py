"""What a script's text says of its actions: the SDKs that it calls, its input and variables."""

import re

from policies.engine.actions import requests
from policies.engine.actions import vocabulary as words
from policies.engine.actions.knowledge import Knowledge
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.targets import MOST_NAMES
from policies.engine.effects import (
    Command,
    Effects,
    LibraryCall,
    Origin,
    PathEffect,
    ScriptFile,
    Statement,
)
from policies.engine.programs import knows_flags

_LONGEST = 1 << 15
_CODE_FLAGS = ("-c", "-e", "--eval", "--command", "-r", "--execute")
_ALARMING = re.compile(
    r"\.(?:[a-z_]{0,30}_)?(?:delete|destroy|drop|purge|truncate|terminate|wipe|flush_?[adAD]|disable"
    r"|clear[A-Z_]|remove_?[aA]ll)"
)
_VARIABLE = re.compile(r"env\.(\w{1,80})")
SHELL_VARIABLE = re.compile(r"\$(?:env:|\{)?(\w{1,80})")
_LITERAL = re.compile(
    r'"""(?s:.*?)(?:"""|\Z)'
    r"|'''(?s:.*?)(?:'''|\Z)"
    r"""|"((?:[^"\\\n]|\\.)*)"?|'((?:[^'\\\n]|\\.)*)'?|`[^`]*`?|(?:#|(?<!:)//)[^\n]*"""
)
_CALL = re.compile(_ALARMING.pattern + r"(?:\w{0,60}(?=\s*\()|_all\b)")
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w{1,40})['\"]?[^\n]*\n|<<<\s*(['\"])")
#: These are also methods of data frames and files.
_AMBIGUOUS = (".drop", ".dropna", ".drop_duplicates", ".truncate", ".terminate", ".disable")
_KNOWN_LIBRARY = re.compile(
    r"\b(?:boto3|aws-sdk|google[.-]cloud|azure|psycopg2?|pymongo|mongoose|redis|prisma|stripe|requests"
    r"|httpx|axios|fetch|sqlalchemy)\b"
)
_EVERYDAY = words.EVERYDAY_READERS | words.EVERYDAY_WRITERS
_TOOLS = {"boto": "aws", "aws": "aws", "google": "gcloud", "azure": "az", "kubernetes": "kubectl"}
_ALL = ("all", "many")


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


def of_library_call(call: LibraryCall) -> Phrase:
    if call.address:
        phrase = requests.of_request(call.name, call.address, [])
    else:
        # In `stripe.Customer.delete` the noun comes first, and in `delete_bucket` last.
        *owners, method = call.name.split(".")
        said = [word for word in words.split(method) if word != "command"]
        # What a method such as `list_blobs()` gives is named at its end.
        nouns = [
            words.split(owner)[-1:] for owner in owners[-1:] if len(said) < 2 or said[-1] in _ALL
        ]
        phrase = Phrase(path=[*filter(None, nouns), said])
    for key, value in call.options:
        phrase.add_option(key, value)
    return phrase


def tool_of(call: LibraryCall) -> str:
    return next((tool for name, tool in _TOOLS.items() if name in call.library), "")


def is_runner(command: Command) -> bool:
    program = command.program
    return program in words.RUNNERS or program.rstrip("0123456789.") in words.RUNNERS


def names_file(command: Command, origin: Origin) -> bool:
    """Whether the command runs this file by its name, as `./x.sh` and `bash x.sh` do."""
    name = origin.path.rpartition("/")[2]
    given = command.args[:1] if is_runner(command) else command.words[:1]
    return any(word.rpartition("/")[2] == name for word in given)


def read_through(effects: Effects, knowledge: Knowledge) -> dict[Command | None, bool]:
    """For each command that runs a script file, whether all that the file does was seen.

    Then the file's name says nothing more. It still does if the work is left to unknown code.
    """
    knowledge.spend(len(effects.commands) + len(effects.paths))
    runners = {file.command for file in effects.scripts}
    opaque = any(
        command.origin
        and not (command.wrapper or command in runners or command.program in _EVERYDAY)
        and not any(each and command.words[:1] == each.args[:1] for each in runners)
        and (is_runner(command) or not (knows_flags(command.program) or knowledge.look_up(command)))
        for command in effects.commands[:MOST_NAMES]
    )
    seen: list[LibraryCall | Statement | Command | PathEffect] = [*effects.library_calls]
    seen += (*effects.statements, *effects.commands, *effects.paths)
    acting = {each.origin.path for each in seen if each.origin}
    files: dict[Command | None, list[ScriptFile]] = {}
    for file in effects.scripts:
        if file.command and is_runner(file.command) and not file.command.runs_tasks:
            files.setdefault(file.command, []).append(file)
    return {
        command: not (opaque or any(file.partial or file.trouble for file in own))
        and any(
            file.origin.path in acting or _KNOWN_LIBRARY.search(file.text, 0, _LONGEST)
            for file in own
        )
        for command, own in files.items()
    }


def text_from(command: Command, effects: Effects, knowledge: Knowledge) -> str:
    """The text that a command is written in, from its line on if that is in a file."""
    if origin := command.origin:
        knowledge.spend(len(effects.scripts))
        for file in effects.scripts:
            if file.origin.path == origin.path:
                knowledge.spend(len(file.text) // 1000)
                before = origin.line - file.origin.line
                if 0 <= before <= file.text.count("\n"):
                    return file.text.split("\n", before)[-1]
    return effects.script


def variables_of(command: Command, effects: Effects, knowledge: Knowledge) -> list[str]:
    """The variables on a command's line in a file, with those that they were set from."""
    line = text_from(command, effects, knowledge)[:2000].replace("\\\n", "").partition("\n")[0]
    names = SHELL_VARIABLE.findall(line)[:20]
    for file in effects.scripts[:20]:
        if command.origin and file.origin.path == command.origin.path:
            knowledge.spend(len(file.text) // 1000)
            values = [file.text.partition(f"{name}=")[2][:100].lstrip('"') for name in names[:5]]
            names += [found[1] for value in values if (found := SHELL_VARIABLE.match(value))]
            break
    return names[:40]
