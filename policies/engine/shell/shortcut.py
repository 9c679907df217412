"""Most commands need no grammar: literal words, joined by `|`, `&&`, `;` and line breaks."""

import re

from policies.engine.shell.nodes import Literals

_BARE = r"(?>[\w./:=,@%*+-]++|~(?![+-]))++"
_QUOTED = r"""'[^'\0]*+'|"(?>[^"\\$`\0]++|\\[^"\\$`\n\0])*+\""""
#: Keywords, and the commands that the interpreter looks for in the parsed script.
_RESERVED = (
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|coproc|time"
    r"|declare|typeset|local|export|readonly|read|exit)\b"
)
_COMMAND = rf"(?!{_RESERVED})(?:[\w./-]++|:)(?> ++(?:{_BARE}|{_QUOTED}))*+"
_PIPELINE = rf"{_COMMAND}(?> *+\| *+{_COMMAND})*+"
_STATEMENT = rf"{_PIPELINE}(?> *+&& *+{_PIPELINE})*+(?= *+(?:[;\n]|\Z))"
#: These match whole statements, and the literal start of an `&&` chain that goes on otherwise.
STATEMENTS = re.compile(rf"{_STATEMENT}(?> *+[;\n][ \t\n]*+{_STATEMENT})*+")
LINKS = re.compile(rf"{_PIPELINE}(?= *+&&)(?> *+&& *+{_PIPELINE}(?= *+&&))*+")
_TOKEN = re.compile(rf"{_QUOTED}|[^ \t\n|&;]+|&&|[|;\n]")


def split_literals(text: str) -> Literals:
    """Split text that `STATEMENTS` or `LINKS` matches into pipelines of words."""
    words: list[str] = []
    pipelines = [[words]]
    for token in _TOKEN.findall(text):
        if token[0] not in "'\"|&;\n":
            words.append(token)
        elif token == "|":
            pipelines[-1].append(words := [])
        elif token[0] in "'\"":
            words.append(token[1:-1])
        elif words:
            pipelines.append([words := []])
    return Literals(pipelines)
