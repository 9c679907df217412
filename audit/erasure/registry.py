"""What an erasure does to each table.

An app declares its tables in its `personal_data.py`, and a test fails for a table that is left out:

    covers(Vote, "approval__organization_id", person=blank_their_notes)
    exempt(Tick, why="It holds a queue's name and a time.")
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import CharField, JSONField, Model, QuerySet, TextField

from audit.erasure.subjects import Subject

#: Is given the subject and all of the organization's rows. It can be run twice.
Step = Callable[[Subject, "QuerySet[Any]"], object]


@dataclass(frozen=True)
class Table:
    model: type[Model]
    org: str
    person: Step | None
    record: Step | None
    related: Callable[[Subject, "QuerySet[Any]"], Iterable[object]] | None

    def rows(self, subject: Subject) -> QuerySet[Any]:
        rows = self.model._base_manager.all()
        return rows.filter(**{self.org: subject.org_id}) if self.org else rows

    def erase(self, subject: Subject) -> None:
        rows = self.rows(subject)
        if step := self.record if subject.record_id else self.person:
            step(subject, rows)
        if subject.person_id and self.org:
            self._hand_over(subject, rows)
            self._replace_mentions(subject, rows)

    def _hand_over(self, subject: Subject, rows: QuerySet[Any]) -> None:
        for field in self.model._meta.concrete_fields:
            to = field.related_model
            is_user = isinstance(to, type) and to._meta.label == settings.AUTH_USER_MODEL
            if is_user or field.name == "person_id":
                theirs = rows.filter(**{field.attname: subject.person_id})
                theirs.update(**{field.attname: subject.id})

    def _replace_mentions(self, subject: Subject, rows: QuerySet[Any]) -> None:
        fields = [
            field
            for field in self.model._meta.concrete_fields
            if isinstance(field, CharField | TextField | JSONField) and not field.primary_key
        ]
        for field in fields:
            name = field.name
            if isinstance(field, TextField):  # in one statement, as many rows can hold just it
                rows.filter(**{name: subject.address}).update(**{name: subject.pseudonym})
            for pk in list(rows.filter(subject.maybe_in(name)).values_list("pk", flat=True)):
                row = self.model._base_manager.filter(pk=pk)
                for old in row.select_for_update().values_list(name, flat=True):
                    if (new := subject.without(old)) != old:
                        row.update(**{name: new[: field.max_length] if field.max_length else new})


TABLES: dict[str, Table] = {}
EXEMPT: dict[str, str] = {}
#: For what is kept outside the database. Each is called after the tables, in no transaction.
ELSEWHERE: list[Callable[[Subject], object]] = []


def covers(
    model: type[Model],
    org: str,
    *,
    person: Step | None = None,
    record: Step | None = None,
    related: Callable[[Subject, "QuerySet[Any]"], Iterable[object]] | None = None,
) -> None:
    """Have erasures visit a table. `org` is the lookup from a row to its organization's id.

    For a person, the `person` step runs first. Then each foreign key to their account, and a
    `person_id`, moves to their stand-in, and their address becomes the pseudonym in every text and
    JSON column. With no `org` only the step runs, and it must find the tenant's rows itself.

    For one record's text only the `record` step runs. `related` gives the ids of the rows that
    were made from that record.
    """
    TABLES[model._meta.label] = Table(model, org, person, record, related)


def exempt(*models: type[Model], why: str) -> None:
    EXEMPT.update({model._meta.label: why for model in models})


def delete_theirs(column: str = "person_id") -> Step:
    return lambda subject, rows: rows.filter(**{column: subject.person_id}).delete()


def made_from_it(subject: Subject, rows: QuerySet[Any]) -> list[Any]:
    return list(rows.filter(record_id=subject.record_id).values_list("id", flat=True))
