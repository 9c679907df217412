"""Finds credentials by what stands before them: a name, a header or a program's flag.

Anyone can write such a name, so what is taken out stops wherever a shell could run something.
"""

from collections.abc import Iterator
from typing import Any

import re2

_WORDS = (
    r"pass(?:word|wd|phrase)|[_-]p(?:ass|wd)|(?:store|key)pass|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|master|account|license)[_-]?key(?:[_-]base)?"
)
_STAGE = r"[_-]?\d+|[_-](?:prod|production|staging|dev|test|live|old|new|value|b64|base64)"
_SURE = rf"[\w.-]*(?i:(?:{_WORDS})(?:{_STAGE})?)"
#: Names that often mean something else. They count only if the value looks random.
_DOUBTFUL = r"_KEY|-Key|_PAT|PASS|Pass|PASSWORD_\w+|(?i:pwd|auth|key-data)"
_NAME = rf"(?P<name>{_SURE}|[\w.-]*(?:{_DOUBTFUL})|pass)"

_QUOTED = r"""[$bru]?(?:\\"([^"\n]+?)\\"|"((?:[^"\\\n]|\\.)+)"|'((?:'\\''|'"'"'|''|[^'\n])+)')"""
_BARE = r"""((?:[^\s"'`;&|<>\\]|\\[^nr"\n])+)"""
_VALUE = rf"(?:{_QUOTED}|{_BARE})"
_MARK = r"""\\?["']?"""  # perhaps a quotation mark, perhaps escaped
_LATER = r"\b(?:[^\n;|&]|\\\n)*?\s"  # further on in the same command
#: A line's start, perhaps behind a line number or a file name.
_LINE = r"(?m)(?:^|[\t :→]|\\n)"
_GAP = r"(?:[ \t]|\\\r?\n)+"  # between two words of a command
#: What says that a setting's name and its value follow, as two words.
_SETTERS = (
    r"ENV|(?i:setx(?:\.exe)?)|setenv|set -[gUxl]+|defaults write \S+|git config|git -C \S+ config"
    r"|(?:config(?:ure)?|conf|secrets?|env|variables?|vars|settings?)[ :]set"
    r"|(?:poetry|composer|bundle|npm|pnpm|yarn) (?:config|set)|(?i:config set)"
)
_OPTIONS = (
    rf"(?:{_GAP}(?:(?:--(?:profile|location|host|stack|project|app|env|file)|-h) \S+"
    rf"|--?[a-zA-Z][a-z-]*(?:=\S+)?|/[Mm]))*{_GAP}"
)
#: A setting's name, perhaps behind a registry's address.
_SETTING = rf"""{_MARK}(?:[^\s;&|]*[:/\]])?{_NAME}{_MARK}"""
#: A command that reads a credential from its standard input.
_READER = (
    r"(?:sudo -S|chpasswd|-stdin|--with-token|--with-api-key"
    r"|--passphrase-fd[ =]0| login -|(?:(?:auth|vault|bao|docker|podman|registry|cli|wandb) login"
    r"|\bsecrets? (?:set|put|create|versions add)|\bpass insert"
    r"|secret-tool store|\benv add)(?:[ \t]|$))"
)
_CRUMB = r"""[\w.-]+=[^\s"'\\;&|<>]*"""

#: Programs, and what stands before the password that each is given.
_FLAGS = {
    r"mysql\w*|mariadb[\w-]*": "['\"]?-p",
    "sshpass": r"-p[ \t]*",
    r"mongo\w*|(?:docker|podman|az|oc|registry) login": r"-p[ \t]+",
    "redis-cli": r"(?:-a|AUTH)[ \t]+",
    "sqlcmd|zip|unzip": r"-P[ \t]*",
    "htpasswd": r"-\w*b\w* +\S+ +\S+ +",
    r"ldap(?:search|add|modify|delete)": r"-w[ \t]+",
    "ssh-keygen": r"-[NP][ \t]+",
    "openssl": r"(?:-k[ \t]+|['\"]?pass:)",
    "secret set": r"(?:-b|--body|--value)[ \t=]+",
    "secretsmanager": r"--secret-string[ \t=]+",
    "add-(?:generic|internet)-password": r"-w[ \t]+",
    "doctl auth": r"-t[ \t]+",
    "nuget": r"(?:-k|(?i:-?(?:set)?apikey))[ \t]+",
    "cmdkey": "/pass:",
}

#: Patterns by kind of credential. In each, the last group that matches is the value.
_CONTEXTS = {
    "url-password": (
        r"""://[^\s/:"']*:([^\s/"']+)@""",
        r"""://[\w.-]*:([^\s/"'\d@$][^\s"'@]*)@[\w.-]+""",  # with a slash that nobody escaped
        r"://([\w-]{20,})(?::x-oauth-basic|:)?@",
        r"""\w:([^\s:"']+)@tcp\(""",
    ),
    "auth-header": (
        rf"(?i)\bauthorization{_MARK}\]?[ \t]*[:=][ \t]*{_MARK}"
        r"(?:(?:bearer|basic|token|api-?key|key|splunk|bot|oauth|ssws|negotiate|ntlm|digest) +)?"
        r"""([^\s"'\\;&|<>]{4,})|\bbearer\s+([\w.~+/=-]{20,})""",
        rf"(?i)(?:\bcookie{_MARK}:[ \t]*|\bcurl{_LATER}(?:-b|--cookie)[ \t]+){_MARK}"
        rf"({_CRUMB}(?:; ?{_CRUMB})*)",
        rf"""["']{_NAME}:[ \t]*([^\s"'\\]+)\\?["']""",
        rf"(?:-H|--header)[ \t]+{_NAME}:{_BARE}",
    ),
    "password": (
        rf"\b{_NAME}={_VALUE}",
        rf"\b{_NAME}{_MARK}\]?(?:: ?\w+ )?[ \t]*(?::=|=>|[:=])[ \t]*{_QUOTED}",
        # A line of a .env file, which may hold what a shell would end a word at.
        rf"""{_LINE}{_NAME}=([^\s"'{{]*[;&|<>][^\s/{{=]*[0-9A-Z][^\s/{{=]*)\r?$""",
        # A line of YAML or INI.
        rf"""{_LINE}{_NAME}[ \t]*(?:: [|>]-?\n +|[:=][ \t]+)((?:[^\s"'\\]|\\[^nr])+)"""
        r"(?:[ \t\r]*$|\\[nr]|[ \t]+#)",
        rf"\$\{{{_NAME}:[-=]([^\s}}]+)\}}",
        rf"<{_NAME}>([^\s<]+)</",
        rf"\b(?:name|key){_MARK}[:=] ?{_MARK}{_NAME}{_MARK}[,\s]+"
        rf"{_MARK}value{_MARK}[:=] ?{_VALUE}",
        # A name and its value as two arguments, in any language.
        r"(?:\b(?:define|getenv|environ\.get|header)|(?:\b|_)(?i:set|put)\w*|\.(?i:env|add\w*))"
        rf"""\(\s*(?:\\?["']|:){_NAME}{_MARK},\s*{_QUOTED}""",
        rf"""["']--{_NAME}\\?["'],\s*{_QUOTED}""",
        rf"\s--?{_NAME}[ \t]+(?:pass:)?{_VALUE}",
        rf"\b(?:{_SETTERS}){_OPTIONS}{_SETTING}{_GAP}(?:--secret )?{_VALUE}",
        rf"(?i:\s(?:--?(?:name|key|path)|-n|/v){_GAP}|\b(?:Set|New)-Item ){_SETTING}"
        rf"(?:{_LATER}|{_GAP})(?i:--?value|/d)[ \t=]+{_VALUE}",
        rf"\b(?:(?:vault|bao|cargo|wandb) login|snyk auth|(?:add-)?authtoken"
        rf"|set-password \S+) {_VALUE}",
        rf"\bconfig{_OPTIONS}(?:(?:github-oauth|\w+-token)\.\S+|http-basic\.\S+ \S+) {_VALUE}",
        rf"\bbundle config(?: set)?{_OPTIONS}[\w:/-]+\.\S+ {_MARK}[\w.@-]+:([^\s/\"'`;&|<>]+)",
        *(rf"\b(?:{program}){_LATER}{flag}{_VALUE}" for program, flag in _FLAGS.items()),
        rf"\bcurl{_LATER}(?:-[a-zA-Z]*u|--user)[ \t=]*"
        rf"""(?:["'][^\s:"']*:([^\s"']+)|[^\s:"']*:{_VALUE})""",
        rf"""\b(?:echo|printf|Write-Output)(?: -[neE]+| ["']?%s(?:\\n)?["']?)? {_VALUE}"""
        rf" *\|\s*[^\n;|&]*{_READER}",
        rf"(?m)(?:^|[;(] *){_QUOTED} *\|\s*[^\n;|&]*{_READER}",  # PowerShell needs no `echo`
        rf"{_READER}[^\n;|&<]*<<<[ \t]*{_VALUE}",
        rf"""{_READER}[^\n;|&<]*< *<\((?:echo|printf)(?: -n)? (?:{_QUOTED}|([^\s"'`;&|<>)]+))""",
        rf"""{_READER}[^\n;|&<]*<<-? ?["']?\w+["']?\r?\n\s*([^\s"'`]+)\r?\n\s*\w+(?:\s|\z)""",
        rf"\b(?:ConvertTo-SecureString(?: -String)?|requirepass) {_VALUE}",
        r"(?i)\b(?:identified by|(?:with|encrypted|(?:create|alter) (?:user|role) [^;\n]*?)"
        r" password)\s+'([^'\n]+)'",
        r"\blogin\s+\S+\s+password\s+(\S+)",
        r"""(?i)\bpassword is:? ["'`]?([^\s"'`]*\d(?:[^\s"'`]*[^\s"'`.,])?)""",
        r"""[?&](?:sig|signature|key|X-Amz-Signature)=([^\s&"']{16,})""",
        r'"auth"\s*:\s*"([A-Za-z0-9+/=]{12,})"',
    ),
}
_PATTERNS = {kind: [re2.compile(one.encode()) for one in some] for kind, some in _CONTEXTS.items()}
_ANY_OF = {
    kind: re2.compile("|".join(f"(?:{one})" for one in some).replace("?P<name>", "").encode())
    for kind, some in _CONTEXTS.items()
}
#: Text that matches none of these holds nothing that the patterns would find, even as JSON.
HINTS = (
    rf"(?i:{_WORDS}|authorization|bearer|cookie|identified by|(?:sig|signature|key)=)",
    rf"""(?:{_DOUBTFUL}|pass)(?:[\\"'\] ]|\\t)*[:=>]|(?:{_DOUBTFUL})[\\"' ,]""",
    r"://[^\s]*@|@tcp|curl|sudo -S|-stdin|SecureString|requirepass",
    r" login|pass insert|env add|snyk auth|github-oauth|http-basic|bundle config",
    *_FLAGS,
)

_SURE_NAME = re2.compile(rf"{_SURE}|(?i:(?:proxy-)?authorization|(?:set-)?cookie|pass)".encode())
_DOUBTFUL_NAME = re2.compile(rf"[\w.-]*(?:{_DOUBTFUL})".encode())
_MADE_UP = re2.compile(rb"(?:\S*\d\S*[A-Za-z]\S*|\S*[A-Za-z]\S*\d\S*|[A-Za-z+/=]{20,})")
#: Flags such as `--no-password`, which take no value.
_SWITCHES = (b"no-", b"with-", b"ask-", b"use-", b"show-")
# A variable, a template, a placeholder, a file, a type or a flag: redacting it would only hide
# what the command means.
_NOT_A_VALUE = re2.compile(
    rb"(?s)\$[A-Za-z_]\w*[,)]?|\$(?:[({]|env:).*|%\w+%"
    rb"|\{(?:[{%].*|.*\}.?|\w*:?)|<.*>|\[(?:.*\].?)?|\*+|\.\*.*|\.\.\.|[=(|>$].?"
    rb"|(?:~|\.\.?|/(?:[a-z]+|Users))/.*|id=.*,(?:src|env)=.*|--?[a-z][a-z-]*|-method=.*|-|[yYn]|\d{1,3}[,)]?"
    rb"|(?i:true|false|none|null|nil|undefined|yes|no|str|string|bytes|int|bool|bearer|basic)[,;)]*"
)
# The same for what a program's source has in place of a quoted value.
_EXPRESSION = re2.compile(
    rb"(?s)[A-Za-z_][\w.]*[(\[](?:.*[)\]],?)?|[\[{].*|return|continue|break|required"
    rb"|(?:self|this|cls|os|process|settings|config|args|env)\..*"
    rb"|[a-z_]*(?:password|token|secret|key)[,)]+"
)
_RUNS = re2.compile(rb"\$\(|`[^`\s]*[`\s]")
_NEXT_COMMAND = re2.compile(rb"\s*(?:;|&&|\|)\s")
_WORD_END = re2.compile(rb"[\s;&|<>(),]")
#: How often the search may step back into a match. Unbounded, it would take quadratic time.
_REREADS = 10


def is_secret_field(name: str, value: str) -> bool:
    """Whether a JSON field's name says that its value is a credential."""
    data = value.encode()
    return bool(data and _names_secret(name.encode(), data) and not _NOT_A_VALUE.fullmatch(data))


def find_passwords(data: bytes, until: int) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each credential that starts before `until`."""
    for kind, any_of in _ANY_OF.items():
        for pattern in _PATTERNS[kind] if any_of.search(data) else ():
            for start, end in _values(pattern, data, until, kind):
                yield start, end, kind


def _values(pattern: Any, data: bytes, until: int, kind: str) -> Iterator[tuple[int, int]]:
    named, position, rereads = b"name" in pattern.groupindex, 0, _REREADS
    while position < until and (match := pattern.search(data, position)):
        start, position = match.span(match.lastindex)
        if _NOT_A_VALUE.fullmatch(data[start:position]):
            continue
        end = _before_code(data, start, position, kind)
        if end < position and rereads:  # the code can hold a password of its own
            position, rereads = end, rereads - 1
        value, quoted = data[start:end], data[start - 1] in b"\"'"
        if not value or (not quoted and _EXPRESSION.fullmatch(value)):
            continue
        if not named or _names_secret(match[1], value):
            yield start, end


def _names_secret(name: bytes, value: bytes) -> bool:
    if _SURE_NAME.fullmatch(name):
        return not name.startswith(_SWITCHES)
    return bool(len(value) >= 6 and _DOUBTFUL_NAME.fullmatch(name) and _MADE_UP.fullmatch(value))


def _before_code(data: bytes, start: int, end: int, kind: str) -> int:
    stops = [_RUNS, _NEXT_COMMAND] if kind == "password" else [_RUNS]
    quote = data[start - 1 : start]
    if kind == "password" and quote in b"\"'" and data[start - 2] != ord("\\"):
        # In `echo "token=" && ls "a"`, the quote after the name closes a string.
        line = data[max(data.rfind(b"\n", 0, start), start - 2000, 0) : start - 1]
        if (line.count(quote) - line.count(b"\\" + quote)) % 2:
            stops.append(_WORD_END)
    found = (stop.search(data, start, end) for stop in stops)
    return min((match.start() for match in found if match), default=end)
