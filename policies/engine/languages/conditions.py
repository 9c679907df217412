"""Tests in a script file, worked out from constants and the script's arguments."""

import operator
from collections.abc import Sequence

from msgspec.structs import replace

from policies.engine.effects import UNKNOWN
from policies.engine.languages.values import OPAQUE, Value, derived, names_in

TRUE = Value(("1",), name="flag", exact=True)
FALSE = Value(("0",), name="flag", exact=True)
MOST_MODULES = 8
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def text(value: str) -> Value:
    return Value((value,), exact=UNKNOWN not in value)


def number(value: int) -> Value:
    return Value((str(value),), name="flag", exact=True)


def flag(holds: bool | None) -> Value:
    return OPAQUE if holds is None else TRUE if holds else FALSE


def arguments(words: Sequence[str] | None) -> Value:
    if words is None:
        return OPAQUE
    return Value(tuple(words), is_list=True, exact=not any(UNKNOWN in word for word in words))


def truth(value: Value) -> bool | None:
    if not value.exact:
        return None
    if value.is_list:
        return bool(value.texts)
    return value.text != "0" if value.name == "flag" else bool(value.text)


def negated(value: Value) -> Value:
    holds = truth(value)
    return flag(None if holds is None else not holds)


def integer(value: Value) -> int | None:
    digits = value.text.removeprefix("-")
    return int(value.text) if value.exact and digits.isdecimal() and len(digits) < 10 else None


def compared(left: Value, sign: str, right: Value) -> Value:
    if not (left.exact and right.exact):
        return OPAQUE
    if sign == "in":
        return flag(left.text in (right.texts if right.is_list else right.text))
    if sign in ("==", "!="):
        return flag((left.texts == right.texts) == (sign == "=="))
    first, second = integer(left), integer(right)
    if first is None or second is None or sign not in _ORDERS:
        return OPAQUE
    return flag(_ORDERS[sign](first, second))


def item(items: Value, index: Value) -> Value | None:
    """An element of a list, if both are known. One past its end is false."""
    at = integer(index)
    if at is None or not items.is_list or not (items.exact or 0 <= at < len(items.texts)):
        return None
    if not -len(items.texts) <= at < len(items.texts):
        return FALSE
    return replace(items, texts=(items.texts[at],), is_list=False)


def one_of(choices: Sequence[Value]) -> Value:
    """A value that is one of these. It is taken for the last one known, with the names of all."""
    if len(choices) == 1:
        return choices[0]
    known = [
        each for each in choices if each.name != "flag" and (each.name or each.text.strip(UNKNOWN))
    ]
    held = derived(choices)
    chosen = known[-1] if known else OPAQUE
    names = names_in(choices)
    return replace(chosen, files=held.files, responses=held.responses, names=names, exact=False)


def joined(left: Value, either: bool, right: Value) -> Value:
    """`left or right`, or `left and right`, where `left` does not settle it."""
    if truth(left) is not None:
        return right
    if truth(right) is either and right.name == "flag":
        return right
    return one_of([left, right])


def option(words: Sequence[str], names: Sequence[str]) -> Value | None:
    """What follows one of these flags among a script's arguments; None if none is there."""
    for at, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in names:
            return text(value if equals else "".join(words[at + 1 : at + 2]))
    return None


def most_calls(args: Sequence[Value]) -> int:
    """How often one function is read. A helper such as `run("git push")` gets more turns."""
    return 64 if any(arg.name != "flag" and arg.text.strip(UNKNOWN) for arg in args) else 8
