"""What the rule key `contains` finds. The engine is given `detect`, since it may not import it."""

from collections.abc import Callable, Collection, Iterator

from audit.redaction import certainty
from audit.redaction.certainty import AROUND
from audit.redaction.personal import find_personal
from audit.redaction.secrets import Found, find_own, find_shapes, may_hold_secret, own_patterns
from audit.redaction.surroundings import find_passwords


def detect(
    data: bytes, kinds: Collection[str], patterns: tuple[str, ...], pay: Callable[[], object]
) -> Iterator[Found]:
    """`patterns` are the organization's own. `pay` is called for each candidate, and may raise."""
    if "secret" in kinds or "custom" in kinds:
        for found in find_own(data, own_patterns(patterns)):
            pay()
            yield found
    if "secret" in kinds and may_hold_secret(data):
        yield from _secrets(data, pay)
    yield from find_personal(data, kinds, pay)


def _secrets(data: bytes, pay: Callable[[], object]) -> Iterator[Found]:
    for start, end, kind in find_shapes(data):
        pay()
        if certainty.may_be_real_shape(kind, data[start:end], data[max(start - AROUND, 0) : start]):
            yield Found(start, end, kind)
    for start, end, kind in find_passwords(data, len(data)):
        pay()
        value, before = data[start:end], data[max(start - AROUND, 0) : start]
        real = certainty.is_real_password(value, before, data[end : end + AROUND])
        if real and not any(find_shapes(value)):
            yield Found(start, end, kind)
