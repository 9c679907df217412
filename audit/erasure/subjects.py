"""Whom or what an erasure is about, and how a mention of them is found."""

import re
from functools import cached_property, reduce
from operator import or_
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Q

from audit.models import Erasure
from audit.redaction.redactor import fingerprint
from audit.support.encryption import unseal

#: In place of erased text. Read as a glob, it matches only itself.
ERASED = "(erased)"
#: As typed, as in a URL, and as notifications write it.
_AT_SIGNS = ("@", "%40", "\uff20")
# Another person's address can end or start with this one. An escape before it is no part of it.
_STARTS = r"(?:(?<![a-z0-9])(?<![a-z0-9][._+-])|(?<=\\[nrt])|(?<=%[0-9a-f]{2}))"
_ENDS = r"(?![a-z0-9]|[.-][a-z0-9])"


class Subject(msgspec.Struct, frozen=True, dict=True):
    org_id: UUID
    #: The erasure's id. For a person it is also the id of the account that stands in for them.
    id: UUID
    #: Set if a person is erased.
    person_id: UUID | None = None
    address: str = ""
    #: Set if one record's text is erased, with that record's person and session.
    record_id: UUID | None = None
    owner_id: UUID | None = None
    session: str = ""
    #: The ids of that record and of the requests made from it. A change that names one quotes it.
    related: tuple[str, ...] = ()
    #: The addresses that the person's account had before it was renamed.
    former: tuple[str, ...] = ()

    @property
    def pseudonym(self) -> str:
        return pseudonym_of(self.id)

    @cached_property
    def _spellings(self) -> list[str]:
        return [
            f"{one}{at}{domain}"
            for name, _, domain in self._parts
            for one in dict.fromkeys([name, name.replace("+", "%2b")])
            for at in _AT_SIGNS
        ]

    @property
    def _parts(self) -> list[tuple[str, str, str]]:
        return [one.rpartition("@") for one in (self.address, *self.former) if "@" in one]

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        either = "|".join(map(re.escape, self._spellings))
        return re.compile(f"{_STARTS}(?:{either}){_ENDS}", re.IGNORECASE)

    def maybe_in(self, *columns: str) -> Q:
        """A filter for the rows worth reading. It lets through more than `without` finds."""
        # SQLite holds a JSON column with every character outside ASCII escaped.
        needles = [name.rpartition("+")[2] for name, _, _ in self._parts]
        needles = [f"{one}{at}" for one in needles for at in (*_AT_SIGNS, "\\uff20")]
        tests = (Q(**{f"{name}__icontains": one}) for name in columns for one in needles)
        return reduce(or_, tests, Q(pk__in=[]))

    def without(self, value: Any) -> Any:
        """Text or JSON data, with the pseudonym wherever the address was."""
        if isinstance(value, str):
            lower = value.lower()
            if any(one in lower for one in self._spellings):
                return self._mention.sub(self.pseudonym, value)
        elif isinstance(value, dict):
            return {self.without(key): self.without(item) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            return type(value)(map(self.without, value))
        return value


def pseudonym_of(erasure_id: UUID) -> str:
    """It is an address, so that a policy which named the person stays valid."""
    return f"erased-{erasure_id.hex[-12:]}@erased.invalid"


def address_key(org_id: UUID, address: str) -> str:
    return fingerprint(str(org_id), f"erased {address.lower()}".encode())


def subject_of(erasure: Erasure) -> Subject:
    """Only a running erasure still knows it."""
    return msgspec.json.decode(unseal(erasure.sealed_subject), type=Subject)
