"""Gives a command's arguments to its parameters, as PowerShell does."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from policies.engine.languages.values import NOTHING, Value, derived, listed


class Argument(NamedTuple):
    #: One of value, block, parameter, comma or splat.
    kind: str
    value: Value


@dataclass(slots=True)
class Bound:
    """A command with its arguments. `name` is empty for a native program."""

    name: str
    text: str
    piped: Value | None
    #: The words as a native program would get them.
    words: Value
    #: The parameters by their full names. Positional ones are here as well as in `args`.
    parameters: dict[str, Value] = field(default_factory=dict)
    args: list[Value] = field(default_factory=list)

    def get(self, *names: str) -> Value:
        return next((self.parameters[name] for name in names if name in self.parameters), NOTHING)

    def on(self, name: str) -> bool:
        return name in self.parameters and self.parameters[name].text not in ("false", "0")

    @property
    def paths(self) -> Value:
        given = self.get("path", "literalpath", "filepath")
        return slashed(given if given.texts else self.piped or NOTHING)


class _Signature(NamedTuple):
    positional: list[str]
    valued: list[str]
    switches: list[str]


_FILTERS = "literalpath filter include exclude"
_WEB = (
    "uri | method body infile outfile headers contenttype form timeoutsec useragent credential"
    " proxy websession | usebasicparsing skipcertificatecheck usedefaultcredentials passthru"
)
_CONTENT = f"path value | {_FILTERS} encoding | force nonewline passthru"
# Each cmdlet's aliases, then: positional parameters | others with a value | switches.
_CMDLETS = {
    "remove-item rm ri del erase rd rmdir": f"path | {_FILTERS} | recurse force",
    "get-childitem gci ls dir": (
        f"path filter | {_FILTERS} depth attributes | recurse force file directory hidden name"
    ),
    "get-item gi": f"path | {_FILTERS} | force",
    "resolve-path rvpa": "path | literalpath | relative",
    "convert-path cvpa": "path | literalpath |",
    "get-content gc cat type": f"path | {_FILTERS} totalcount tail head encoding | raw wait force",
    "import-csv ipcsv": "path | literalpath delimiter header encoding |",
    "format-hex fhx": "path | literalpath |",
    "select-string sls": (
        f"pattern path | {_FILTERS} context encoding"
        " | simplematch casesensitive quiet list notmatch allmatches raw"
    ),
    "set-content sc": _CONTENT,
    "add-content ac": _CONTENT,
    "clear-content clc": f"path | {_FILTERS} | force",
    "out-file": "filepath encoding | path literalpath inputobject | append force nonewline",
    "tee-object tee": "filepath | path literalpath inputobject variable | append",
    "export-csv epcsv": "path | literalpath inputobject encoding | append force notypeinformation",
    "new-item ni": "path | name itemtype type value target | force",
    "mkdir md": "path | name | force",
    "set-item si": "path value | literalpath | force",
    "copy-item cp copy cpi": f"path destination | {_FILTERS} tosession | recurse force passthru",
    "move-item mv move mi": f"path destination | {_FILTERS} | force passthru",
    "rename-item ren rni": "path newname | literalpath | force passthru",
    "compress-archive": "path destinationpath | literalpath compressionlevel | force update",
    "expand-archive": "path destinationpath | literalpath | force",
    "set-acl": "path aclobject | literalpath |",
    "set-location cd sl chdir": "path | literalpath | passthru",
    "push-location pushd": "path | literalpath | passthru",
    "pop-location popd": "| |",
    "get-location pwd gl": "| |",
    "join-path": "path childpath | additionalchildpath | resolve",
    "split-path": "path | literalpath | parent leaf",
    "invoke-webrequest iwr curl wget": _WEB,
    "invoke-restmethod irm": _WEB,
    "start-bitstransfer": "source destination | transfertype |",
    "send-mailmessage": "to subject body | smtpserver attachments from | usessl",
    "invoke-expression iex": "command | |",
    "invoke-command icm": "scriptblock | computername argumentlist session |",
    "start-process start saps": (
        "filepath argumentlist | args workingdirectory verb windowstyle | wait nonewwindow passthru"
    ),
    "invoke-sqlcmd": "query | serverinstance database inputfile | trustservercertificate",
    "new-object": "typename argumentlist | comobject property |",
    "set-variable sv set": "name value | scope | force",
    "write-output echo write": "inputobject | | noenumerate",
    "foreach-object foreach %": "process | parallel begin end |",
    "where-object where ?": "| |",
    "select-object select": "property | expandproperty first last skip | unique",
    "sort-object sort": "property | | descending unique",
    "stop-process kill spps": "id | name | force passthru",
    "get-process ps gps": "name | id |",
    "stop-service spsv": "name | displayname | force",
    "stop-computer": "computername | | force",
    "restart-computer": "computername | | force wait",
    "format-volume": "driveletter | filesystem newfilesystemlabel | force full",
    "clear-disk": "number | | removedata removeoem",
    "set-executionpolicy": "executionpolicy scope | | force",
    "set-itemproperty sp": "path name value | literalpath type | force",
    "remove-itemproperty rp": "path name | literalpath | force",
    "format-table ft": "property | | autosize wrap",
    "format-list fl": "property | |",
}
_COMMON = _Signature(
    [], ["erroraction", "warningaction", "outvariable"], ["whatif", "confirm", "verbose"]
)
_SHORT = {"ea": "erroraction", "wi": "whatif", "lp": "literalpath", "pspath": "literalpath"}
_SHORT |= {"useb": "usebasicparsing", "cf": "confirm", "f": "force"}
_SIGNATURES = {
    names.split()[0]: _Signature(*(part.split() for part in row.split("|")))
    for names, row in _CMDLETS.items()
}
_ALIASES = {alias: names.split()[0] for names in _CMDLETS for alias in names.split()}
_VERBS = (
    "add backup block clear close compare connect convert convertfrom convertto copy disable"
    " disconnect dismount enable enter export find format get grant import initialize install"
    " invoke measure mount move new out publish read receive register remove rename reset resize"
    " resolve restart restore revoke save select send set show start stop suspend test unblock"
    " uninstall unpublish unregister update wait write"
)
_CMDLET = re.compile(rf"(?:{'|'.join(_VERBS.split())})-[a-z0-9]+")
_POSIX_FLAG = re.compile(r"--\w.*|-[A-Za-z]|-[fsSLkoOqvi]{2,}-?")
# Models often write another shell's flags here. They still show what was meant.
_FOREIGN_RECURSE = re.compile(r"-(?:rf|fr|rfv|rvf)|--recursive|/s", re.I)
_FOREIGN_SWITCH = re.compile(r"/[qfy]|--force|--", re.I)


def slashed(paths: Value) -> Value:
    """The paths with forward slashes. PowerShell takes either slash on every system."""
    return replace(paths, texts=tuple(path.replace("\\", "/") for path in paths.texts))


def full_name(arguments: list[Argument]) -> str:
    """The cmdlet that a command names, or nothing for a native program."""
    written = arguments[0].value.text.lower()
    if written.startswith("microsoft.powershell."):
        written = written.rpartition("\\")[2]
    rest = [argument.value.text for argument in arguments[1:]]
    # These are aliases in Windows PowerShell and real programs in PowerShell 7.
    if written in ("curl", "wget") and any(_POSIX_FLAG.fullmatch(word) for word in rest):
        return ""
    if written == "sc" and rest[:1] in (["delete"], ["stop"], ["start"], ["query"], ["config"]):
        return ""
    return _ALIASES.get(written) or (written if _CMDLET.fullmatch(written) else "")


def bind(name: str, arguments: list[Argument], piped: Value | None, text: str) -> Bound:
    bound = Bound(name, text, piped, _native_words(arguments))
    if not name:
        return bound
    signature = _SIGNATURES.get(name, _COMMON)
    waiting = ""
    for kind, value in _gather_lists(arguments[1:]):
        if name == "remove-item" and not waiting and _FOREIGN_RECURSE.fullmatch(value.text):
            bound.parameters["recurse"] = NOTHING
        elif name == "remove-item" and not waiting and _FOREIGN_SWITCH.fullmatch(value.text):
            continue
        elif kind == "parameter":
            parameter = _parameter(value.text[1:].rstrip(":").lower(), signature)
            switch = parameter in signature.switches + _COMMON.switches or parameter == "force"
            waiting = parameter if value.text.endswith(":") or not switch else ""
            bound.parameters[parameter] = NOTHING
        elif kind == "splat":
            bound.parameters.update(value.fields)
        elif waiting:
            bound.parameters[waiting], waiting = value, ""
        else:
            bound.args.append(value)
    free = [parameter for parameter in signature.positional if parameter not in bound.parameters]
    if "literalpath" in bound.parameters or "path" in bound.parameters:
        free = [parameter for parameter in free if parameter not in ("path", "filepath")]
    if piped and name in ("copy-item", "move-item", "rename-item") and len(bound.args) < 2:
        free = [parameter for parameter in free if parameter != "path"]
    bound.parameters.update(zip(free, bound.args, strict=False))
    if len(bound.args) > 1 and free in (["path"], ["inputobject"]):
        bound.parameters[free[0]] = listed(bound.args)
    return bound


def _parameter(written: str, signature: _Signature) -> str:
    names = [*signature.positional, *signature.switches, *signature.valued]
    names += _COMMON.switches + _COMMON.valued
    if written in names:
        return written
    return _SHORT.get(written) or next(
        (name for name in names if name.startswith(written)), written
    )


def _gather_lists(arguments: list[Argument]) -> list[Argument]:
    groups: list[list[Argument]] = []
    previous = ""
    for argument in arguments:
        if previous == "comma" and groups:
            groups[-1].append(argument)
        elif argument.kind != "comma":
            groups.append([argument])
        previous = argument.kind
    return [
        group[0] if len(group) == 1 else Argument("value", listed([item.value for item in group]))
        for group in groups
    ]


def _native_words(arguments: list[Argument]) -> Value:
    words: list[list[str]] = []
    joins = False
    for kind, value in arguments:
        texts = ("{}",) if kind == "block" else value.texts
        if (joins or kind == "comma") and words and texts:
            words[-1].append(texts[0])
            texts = texts[1:]
        words += [[text] for text in texts if text != "--%"]
        joins = kind == "comma" or (kind == "parameter" and value.text.endswith(":"))
    return derived([value for _, value in arguments], tuple("".join(word) for word in words))
