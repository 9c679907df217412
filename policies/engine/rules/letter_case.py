"""Makes a condition's comparisons with `person` hold whatever their letter case.

Conditions get the address and the groups in lower case, so what they are compared with is lowered.
"""

import re
from collections.abc import Collection

STRING = re.compile(r"""[rR]"[^"]*"|[rR]'[^']*'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_TERM = re.compile(rf"(?:{STRING.pattern}|[^&|?:])+")
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_GROUP = re.compile(r"\bperson\s*\.\s*groups\s*\.\s*\w+\s*\(\s*(\w+)\s*,")
_COMPARED = re.compile(
    rf"(\bmatches\s*\(\s*)?({STRING.pattern})|\bhas\s*\([\w\s.]*\)|(\bsettings\s*\.\s*\w+)"
)
_UNESCAPED = re.compile(r"\\.|([^\\]+)")


def ignoring_case(source: str, variables: Collection[str]) -> str:
    """Only a term that is about nothing but the person changes: `path == "A"` stays as it is."""
    personal = {"person", *_GROUP.findall(STRING.sub('""', source))}

    def changed(term: re.Match[str]) -> str:
        names = set(_NAME.findall(STRING.sub('""', term[0])))
        if names.isdisjoint(personal) or (names - personal).intersection(variables):
            return term[0]
        return _COMPARED.sub(_lowered, term[0])

    return _TERM.sub(changed, source)


def _lowered(found: re.Match[str]) -> str:
    matches, text, setting = found.groups()
    if text is None:
        return f"inLowerCase({setting})" if setting else found[0]
    if matches:
        start = 2 if text[0] in "rR" else 1
        return f"{matches}{text[:start]}(?i){text[start:]}"
    return _UNESCAPED.sub(lambda part: part[0].lower() if part[1] else part[0], text)


def in_lower_case(value: object) -> object:
    if isinstance(value, list):
        return list(map(in_lower_case, value))
    return value.lower() if isinstance(value, str) else value
