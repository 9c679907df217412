"""Reads a command whose shell is in doubt: on Windows, or where the call names no folder.

It is read as the likelier shell, and then as the other. The wrong shell makes nonsense of quoting
and variables, so the second reading adds only what it is sure of.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple

from policies.engine.effects import UNKNOWN, Command, Effects, Trouble
from policies.engine.paths import Place
from policies.engine.programs.scope import Scope
from policies.engine.shell import read_script

_SEARCHED = 1 << 16
#: Strings and comments, which show no shell. An unclosed one runs to the end, to be searched once.
_QUOTED = re.compile(
    r"""(?<!\w)(@)(['"])\r?\n.*?(?:\n\2@|\Z)|(<)#.*?(?:#>|\Z)"""
    r"""|'[^']*+'?|"[^"]*+"?|(?<!\S)#[^\n]*+""",
    re.S,
)
_START = r"(?:^|[;|&({])[ \t]*+"
#: PowerShell parses a whole script before it runs any of it, and these stop it.
_ONLY_BASH = re.compile(r"<<|^[ \t]*+(?:done|fi|esac)\b|;\s?(?:done|fi)\b", re.M)
_BASH = re.compile(
    rf"/dev/null|;\s?(?:do|then)\b|\\\n|{_START}(?:export |source |\[\[? |[A-Za-z_]\w*+="
    # PowerShell has these names too, but not these flags.
    r"|(?:cp|mv|rm|ls) -(?:[an]|rf|fr|la|al)\b|kill -(?:\d|s |KILL|TERM))",
    re.M,
)
_VERBS = (
    "add|clear|compress|convertfrom|convertto|copy|disable|enable|expand|export|foreach|format|get"
    "|import|install|invoke|join|move|new|out|pop|publish|push|register|remove|rename|reset|resolve"
    "|restart|select|send|set|sort|start|stop|test|uninstall|unregister|update|where|write"
)
_ALIASES = "iex|iwr|irm|icm|ri|rd|del|erase|gc|gci|gi|ni|mi|cpi|sl|sls|saps|spps|copy|move|ren"
_POWERSHELL = re.compile(
    rf"{_START}(?:(?:{_VERBS})-[a-z]++|{_ALIASES})(?![\w./=-])|{_START}\$\w++ ?[+]?="
    r"|\bif ?\((?:-not |\$[\w?])|\b(?:foreach ?\(|try ?\{)|(?<!\S)(?:env|hklm|hkcu|cert):(?! )"
    r"|\]::|\$(?:_|null|true|false)\b| -(?:recurse|force|literalpath|erroraction|whatif)\b"
    r"|(?<!\S)(?:[a-z]:|~|\.\.?)\\[^;\s]|`\r?\n",
    re.I | re.M,
)
_BACKSLASH = re.compile(r"[\w:]\\[\w.*]")
_VARIABLE = re.compile(r"\$\{?env:\w", re.I)
_CMD = re.compile(
    r"%[A-Z_]{3,}%|\b(?:rd|rmdir|del|erase|cd|dir) /[a-z]\b|>\s?nul\b"
    r'|^set "?\w+=|^if (?:not )?exist ',
    re.I | re.M,
)
_NOT_CMD = re.compile(r"\$env:|\b[A-Z][a-z]+-[A-Z][a-z]+|^(?:cmd|powershell|pwsh)\b")
_PROGRAM = re.compile(r"[\w.+-]+")
#: Each list of effects, and what makes two of its entries the same.
_KEYS: dict[str, Callable[[Any], tuple[Hashable, ...]]] = {
    "paths": lambda one: (one.path, one.access, one.recursive),
    "hosts": lambda one: (one.host, one.sends, one.executed, one.uploads),
    "statements": lambda one: (one.verb, one.unbounded),
    "packages": lambda one: (one.name, one.ecosystem, one.source),
    "library_calls": lambda one: (one.name, one.address),
}


class Shells(NamedTuple):
    likely: str
    other: str = ""
    #: The text speaks as much for the other shell as for the likely one.
    even: bool = False
    #: The command is for Windows, whatever the call's folder shows.
    windows: bool = False


def shells_for(text: str, usual: str, windows: bool) -> Shells:
    """`usual` is meant if the text shows no shell. Without `windows` the system is unknown."""
    start = text[:_SEARCHED]
    opened = start.replace('"$(cat <<', "<<")  # the usual way to pass a commit message
    bare = _QUOTED.sub(lambda found: "\0" if found[1] or found[3] else "''", opened)
    # A here-string or a block comment holds lines that Bash would take for commands.
    block, only_bash = bare.find("\0"), _ONLY_BASH.search(bare)
    if only_bash and not 0 <= block < only_bash.start():
        return Shells(
            "bash", "powershell" if _POWERSHELL.search(bare, 0, only_bash.start()) else ""
        )
    if block >= 0:
        return Shells("powershell", windows=True)
    bash = bool(_BASH.search(bare))
    if not bash and _CMD.search(start if windows else bare) and not _NOT_CMD.search(start):
        return Shells("cmd", usual, windows=True)
    powershell = bool(
        _POWERSHELL.search(bare) or _VARIABLE.search(start) or (windows and _BACKSLASH.search(bare))
    )
    if powershell and not bash:
        return Shells("powershell", "bash", windows=True)
    if not (windows or powershell or len(text) > _SEARCHED):
        return Shells("bash")
    if bash or usual == "bash" or not windows:
        return Shells("bash", "powershell", powershell or not bash, windows or powershell)
    return Shells("powershell", "bash", even=True, windows=True)


def read_both_ways(
    shells: Shells,
    text: str,
    effects: Effects,
    wrappers: Collection[str],
    place: Place | None = None,
) -> None:
    """With a `place`, the text runs there in a shell of its own."""
    read_script(shells.likely, text, effects, wrappers, Scope(place) if place else None)
    if not shells.other or any(one.trouble is not Trouble.UNPARSABLE for one in effects.unreadable):
        return
    other = Effects(effects.kind, effects.place, history=effects.history)
    read_script(shells.other, text, other, wrappers, Scope(place) if place else None)
    if shells.even or not other.unreadable:
        _add(other, effects, shells.even)
    if shells.even:
        effects.unreadable += [
            one for one in other.unreadable if one.trouble is not Trouble.UNPARSABLE
        ]


def _add(other: Effects, effects: Effects, even: bool) -> None:
    """Adds the commands that the first reading missed, and if `even`, those it read otherwise."""
    seen, typed = Counter(map(_typed, effects.commands)), Counter(map(_typed, other.commands))
    programs = {command.program for command in effects.commands}
    same = {(command.program, command.words[1:]): command for command in effects.commands}
    twins = {command: same.get((command.program, command.words[1:])) for command in other.commands}
    wanted = {
        command
        for command, twin in twins.items()
        if not twin
        and _PROGRAM.fullmatch(command.program)
        and not any(UNKNOWN in word for word in command.words)
        and (
            typed[_typed(command)] > seen[_typed(command)] or (even and command.program in programs)
        )
    }
    for name, key in _KEYS.items():
        found = getattr(effects, name)
        known = set(map(key, found))
        for one in getattr(other, name):
            if key(one) in known or UNKNOWN in str(key(one)[0]):
                continue
            if even or one.command in wanted:
                one.command = twins.get(one.command) or one.command
                wanted.add(one.command)
                found.append(one)
    effects.commands += [command for command in other.commands if command in wanted]
    effects.recalled |= other.recalled


def _typed(command: Command) -> str:
    """Its first word, which is the same in both shells even where one takes it for an alias."""
    return command.text.partition(" ")[0].lower()
