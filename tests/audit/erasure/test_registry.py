import pytest
from django.apps import apps
from django.db import models

from audit.erasure.registry import EXEMPT, TABLES
from audit.erasure.subjects import Subject
from audit.ingest.entries import new_id
from policies.tenants.models import User

TEXT = (models.CharField, models.TextField, models.JSONField, models.BinaryField)


def could_hold_a_person(field):
    is_text = isinstance(field, (*TEXT, models.GenericIPAddressField)) and not field.choices
    return is_text or field.related_model is User or field.name in ("person_id", "user_id")


def test_erasure_knows_every_table_that_could_hold_a_person():
    labels = {
        model._meta.label
        for model in apps.get_models(include_auto_created=True)
        if any(map(could_hold_a_person, model._meta.concrete_fields))
    }
    missing = sorted(labels - TABLES.keys() - EXEMPT.keys())
    assert not missing, "Add each to its app's personal_data.py: see audit/erasure/registry.py."
    assert not TABLES.keys() & EXEMPT.keys()


@pytest.mark.django_db
def test_every_tables_steps_run():
    person = Subject(new_id(), new_id(), new_id(), "ann@example.com")
    record = Subject(new_id(), new_id(), record_id=new_id(), related=(str(new_id()),))
    for table in TABLES.values():
        for subject in (person, record):
            table.erase(subject)
        assert not (table.org and table.rows(person).exists())


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Mail Ann@Example.COM.", "Mail X."),
        ("<ann@example.com>,ann@example.com", "<X>,X"),
        ("?to=ann%40example.com&cc=%20ann%40example.com", "?to=X&cc=%20X"),
        (r'{"to":"\nann@example.com"}', r'{"to":"\nX"}'),
        ("ann\uff20example.com", "X"),
        *((other, other) for other in ("joann@example.com", "mary.ann@example.com")),
        *((other, other) for other in ("ann@example.com.au", "ann@example.community")),
    ],
)
def test_an_address_is_found_in_any_spelling_but_not_inside_another(text, left):
    subject = Subject(new_id(), new_id(), new_id(), "ann@example.com")
    assert subject.without({text: [text, 1]}) == {
        (now := left.replace("X", subject.pseudonym)): [now, 1]
    }
