"""Most commands need no grammar: literal words, joined by nothing but `|`, `&&` and `;`."""

import re

_BARE = r"(?:[\w./:=,@%*+-]|~(?![+-]))++"
_QUOTED = r"""'[^'\0]*+'|"(?:[^"\\$`\0]|\\[^"\\$`\n\0])*+\""""
_RESERVED = (
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|coproc|time"
    r"|declare|typeset|local|export|readonly)\b"
)
_COMMAND = rf"(?!{_RESERVED})[\w./-]++(?: ++(?:{_BARE}|{_QUOTED}))*+"
_LITERAL = re.compile(rf"{_COMMAND}(?: *+(?:\||&&|;) *+{_COMMAND})*+")
_TOKEN = re.compile(rf"{_QUOTED}|[^ |&;]+|&&|[|;]")


def literal_pipelines(text: str) -> list[list[list[str]]] | None:
    """Each pipeline's commands' words; None if the text takes more than splitting."""
    if not _LITERAL.fullmatch(text):
        return None
    words: list[str] = []
    pipelines = [[words]]
    for token in _TOKEN.findall(text):
        if token == "|":
            pipelines[-1].append(words := [])
        elif token in ("&&", ";"):
            pipelines.append([words := []])
        else:
            words.append(token[1:-1] if token[0] in "'\"" else token)
    return pipelines
