"""What a condition's text names: fields, and the words that it compares its variables with."""

import re

from policies.engine.rules.letter_case import STRING

LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|filter)\s*\(\s*(\w+)")
_TEXT = r"""(?:"[^"\\]*"|'[^'\\]*')"""
_MARKS = r"session\s*\.\s*marks"
_ONE_MARK = re.compile(
    rf"({_TEXT})\s*in\s+{_MARKS}\b(?!\s*[.+])"
    rf"|{_MARKS}\s*\.\s*exists\s*\(\s*(\w+)\s*,\s*\2\s*==\s*({_TEXT})\s*\)"
)
_ANY_MARK = re.compile(r"(?<![\w.])session\b(?!\s*\.\s*usage\b)")
_FIELDS = re.compile(r"(?<![\w.])([A-Za-z_]\w*)((?:\s*\.\s*[A-Za-z_]\w*\b(?!\s*\())+)")
_INDEXED = re.compile(rf"""{STRING.pattern}|(?<=\w)\[\s*["']([A-Za-z_]\w*)["']\s*\]""")


def loop_names(source: str) -> set[str]:
    return set(LOOP.findall(STRING.sub('""', source)))


def marks_named(source: str) -> list[str]:
    return [(found[1] or found[3])[1:-1] for found in _ONE_MARK.finditer(source)]


def marks_read(source: str) -> tuple[str, ...]:
    """Globs for the marks that the answer may depend on: all, unless it plainly names some."""
    if _ANY_MARK.search(STRING.sub('""', _ONE_MARK.sub("", source))):
        return ("*",)
    return tuple(mark for mark in marks_named(source) if re.fullmatch(r"[\w.-]+", mark))


def fields_named(source: str) -> list[list[str]]:
    """Each chain such as `a.b["c"]`, as its names."""
    code = _INDEXED.sub(lambda found: f".{found[1]}" if found[1] else '""', source)
    return ["".join(found[0].split()).split(".") for found in _FIELDS.finditer(code)]


def compared_with(name: str, source: str) -> list[str]:
    """The texts that a variable is tested for being, or for holding."""
    variable = rf"(?<![\w.]){re.escape(name)}\b(?!\s*[.\[(])"
    pattern = (
        rf"{variable}\s*(?:[=!]=\s*({_TEXT})(?!\s*[+.])|in\s*\[([^\]]*)\])"
        rf"|({_TEXT})\s*(?:[=!]=|in)\s*{variable}|{STRING.pattern}"
    )
    texts = " ".join("".join(groups) for groups in re.findall(pattern, source))
    return [text[1:-1] for text in re.findall(_TEXT, texts)]


def counted(source: str) -> list[str]:
    found = re.findall(rf"\bcount\s*\(\s*({_TEXT})\s*,|{STRING.pattern}", source)
    return [text[1:-1] for text in found if text]
