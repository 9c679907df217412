"""Tokens of the loosely read languages: enough to tell code from strings and comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Token(NamedTuple):
    #: One of name, text (taken as it is), template (with holes), words, shell, sign or end.
    kind: str
    text: str


_COMMON = r"""(?P<end>[;\n])|(?P<name>[$@]?\w[\w$]*+)|(?P<sign>=>|->|::|[=!<>+.|&]=+|=~|\?\.|\S)"""
_QUOTES = r"""|(?P<quote>['"`])|"""
_SCANNERS = {
    "go": re.compile(
        r"(?P<skip>//[^\n]*+|/\*.*?(?:\*/|\Z))|(?P<arrow>, (?:_|err) :?=|:=)" + _QUOTES + _COMMON,
        re.S,
    ),
    "node": re.compile(
        r"(?P<skip>//[^\n]*+|/\*.*?(?:\*/|\Z)|\A#![^\n]*+)|(?P<joint>&&|\|\||\?\?)|(?P<tag>\$(?=`))"
        + _QUOTES
        + _COMMON,
        re.S,
    ),
    "python": re.compile(
        r"""(?P<skip>\#[^\n]*+)|[rRbBuUfF]{0,2}(?P<quote>'''|\"\"\"|['"])|""" + _COMMON
    ),
    "perl": re.compile(
        r"(?P<skip>\$[#'\"`/]|\#[^\n]*+)|(?P<quoter>qq|qw|qx|qr|q|m|s|tr|y)(?P<opener>[^\w\s,;=)])"
        + _QUOTES
        + _COMMON
    ),
    "php": re.compile(
        r"(?P<skip><\?php|(?://|\#)[^\n]*+|/\*.*?(?:\*/|\Z)|\\)" + _QUOTES + _COMMON, re.S
    ),
    "r": re.compile(r"""(?P<skip>\#[^\n]*+)|(?P<arrow><<?-)|(?P<quote>['"])|""" + _COMMON),
    "ruby": re.compile(
        r"(?P<skip>\$['\"`/]|\#[^\n]*+)|(?P<quoter>%[qQwWxr]?)(?P<opener>[(\[{|!/])"
        + _QUOTES
        + _COMMON
    ),
}
_QUOTERS = {"qq": "template", "%Q": "template", "%": "template", "qx": "shell", "%x": "shell"}
_QUOTERS |= {"qw": "words", "%w": "words", "%W": "words"}
_KINDS = {"joint": "sign", "tag": "name"}
_PAIRS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_PATTERN = re.compile(r"/(?>\[(?>[^\]\\\n]|\\.){1,80}+\]|[^/\\\n]|\\.){1,200}+/")
_BEFORE_PATTERN = {"if", "unless", "and", "or", "not", "split", "grep", "return", "when", "while"}
_ESCAPE = re.compile(r"\\(.)", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), text)


def tokenize(language: str, text: str) -> Iterator[tuple[Token, int]]:
    """Each token, with where it starts."""
    scanner, position, last = _SCANNERS[language], 0, Token("end", "")
    while found := scanner.search(text, position):
        kind, position = found.lastgroup or "", found.end()
        if kind == "skip":
            continue
        if kind == "quote":
            quote = found["quote"]
            body, position = _quoted(text, position, quote)
            if language == "go":
                last = Token("text", body)
            elif quote == "`":
                last = Token("template" if language == "node" else "shell", body)
            elif language in ("node", "python", "r"):
                last = Token("text", unescape(body))
            else:
                last = Token("template" if quote == '"' else "text", body)
        elif kind == "arrow":
            last = Token("sign", "=")
        elif kind == "opener":
            body, position = _quoted(text, position, found["opener"])
            if found["quoter"] in ("s", "tr", "y") and found["opener"] not in _PAIRS:
                _, position = _quoted(text, position, found["opener"])
            last = Token(_QUOTERS.get(found["quoter"], "text"), body)
        elif (
            found[0] == "/"
            and (last.text in _BEFORE_PATTERN or last.kind in ("sign", "end"))
            and last.text not in (")", "]")
            and (pattern := _PATTERN.match(text, found.start()))
        ):
            last, position = Token("text", pattern[0]), pattern.end()
        else:
            last = Token(_KINDS.get(kind, kind), found[0])
        yield last, found.start()


def _quoted(text: str, start: int, opener: str) -> tuple[str, int]:
    """The text up to the closing mark, and where the code goes on."""
    closer, level = _PAIRS.get(opener, opener), 0
    marks = re.compile(rf"\\.|{re.escape(closer)}|{re.escape(opener)}", re.S)
    for mark in marks.finditer(text, start):
        if mark[0] == closer and not level:
            return text[start : mark.start()], mark.end()
        level += (mark[0] == opener) - (mark[0] == closer)
    return text[start:], len(text)
