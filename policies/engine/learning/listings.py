"""What a tool's listing says of the things that later calls name only by their ids."""

import re
from collections.abc import Iterator, Sequence

from policies.engine.actions import vocabulary as words
from policies.engine.actions.standing import names
from policies.engine.actions.standing.families import Family
from policies.engine.actions.standing.state import Standing
from policies.engine.actions.targets import says_production

_LISTS = names.word_set("list ls describe inspect show get info view")
_FIELD = re.compile(r"""(\w{1,40})"?[ \t]{0,40}[:=][ \t]{0,40}"?([\w./-]{1,80})""")
_CELL = re.compile(r"[\w./-]{1,80}")
_OWN = names.word_set("test scratch sandbox tmp temp throwaway ephemeral dev development")
_ROWS = 100


def take(
    standing: Standing, family: Family, said: Sequence[str], given: Sequence[str], text: str
) -> None:
    """`said` holds the words of the subcommands, and `given` what the call asked about."""
    # In a cluster, one name is many things: one in each namespace.
    if _LISTS.isdisjoint(said) or family.name == "kubectl" or family.is_app:
        return
    if not (says_production(text, len(text)) or any(word in text for word in _OWN)):
        return
    is_json = text.lstrip()[:1] in "[{"
    if is_json or (given and {"list", "ls"}.isdisjoint(said)):
        rows = list(_of_fields(text.split("}") if is_json and not given else [text], given))
    else:
        rows = list(_of_table(text))
    if found := {key: name for key, name in rows if names.bare(key) == key != name}:
        standing.note_listed(family, found)


def _of_fields(parts: Sequence[str], given: Sequence[str]) -> Iterator[tuple[str, str]]:
    for part in parts[:_ROWS]:
        fields = [(words.split(key), value) for key, value in _FIELD.findall(part)[:_ROWS]]
        ids = [value for key, value in fields if key[-1:] in (["id"], ["ref"], ["name"])]
        telling = [
            value
            for key, value in fields
            if key == ["name"] or names.noun_of(key) in ("environment", "stage")
        ]
        if name := _telling(telling):
            yield from ((each, name) for each in given[-1:] or ids[:1])


def _of_table(text: str) -> Iterator[tuple[str, str]]:
    for line in text.splitlines()[:_ROWS]:
        # Prose has single spaces, and columns have more.
        if re.search(r"  |\t|[|│]", line.strip()[:500]) and not line.isupper():
            first, *others = _CELL.findall(line[:500])[:8] or [""]
            name = next(filter(says_production, others), "") or _telling(others[:1])
            if name and not says_production(first):
                yield first, name


def _telling(values: Sequence[str]) -> str:
    own = (value for value in values if not _OWN.isdisjoint(words.split(value)))
    return names.bare(next(filter(says_production, values), "") or next(own, ""))
