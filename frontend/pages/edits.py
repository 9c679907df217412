"""Keeps a page that was left open from undoing what others have changed since.

Beside each value, a form sends back the one that it showed, as `initial-NAME`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, QueryDict

from approvals.holds.common import AlreadyDecided
from policies.tenants.models import Member


class Lines(forms.CharField):
    """A list, one item to a line. Two people's additions and removals are both kept."""

    def items(self, text: str) -> list[str]:
        return list(filter(None, map(str.strip, text.splitlines())))

    def clean(self, value: str) -> list[str]:
        return self.items(super().clean(value))


class EditForm(forms.Form):
    """Edits stored values, which are its initial ones.

    A field that the person left alone takes the value stored now. One that they and someone else
    changed in different ways is refused once, with both values; saving again then replaces it.
    """

    #: The fields whose stored value the person would change, and those that others have changed.
    edited: list[str]
    moved: list[str]
    conflicted = False

    def __getitem__(self, name: str) -> forms.BoundField:
        bound = super().__getitem__(name)
        bound.field.show_hidden_initial = _is_stored(bound.field)
        return bound

    @property
    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.edited}

    def full_clean(self) -> None:
        conflicts = self._catch_up() if self.is_bound else {}
        super().full_clean()
        for name, problem in conflicts.items():
            self.refuse(None if self[name].is_hidden else name, problem)

    def refuse(self, name: str | None, problem: str) -> None:
        self.conflicted = True
        self.add_error(name, problem)

    def _catch_up(self) -> dict[str, str]:
        """Make the data what it would be had the page been opened now. Returns the conflicts."""
        sent, data = self.data, QueryDict(mutable=True)
        data.update(sent)
        self.data, self.edited, self.moved, conflicts = data, [], [], {}
        for bound in self:
            field, name = bound.field, bound.name
            if not _is_stored(field):
                continue
            now = _text(field, field.prepare_value(bound.initial))
            shown = _text(field, sent.get(bound.html_initial_name, now))
            # A browser leaves out a box that is not ticked. A script leaves out what is to stay.
            unticked = isinstance(field, forms.BooleanField) and bound.html_initial_name in sent
            typed = _text(field, sent.get(name)) if name in sent or unticked else shown
            if now != shown:
                self.moved.append(name)
                if typed == shown:
                    typed = now
                elif isinstance(field, Lines):
                    typed = "\n".join(_merged(*map(field.items, (shown, now, typed))))
                elif typed != now:
                    conflicts[name] = _conflict(bound, shown, now, typed)
            if typed != now:
                self.edited.append(name)
            data[name], data[bound.html_initial_name] = typed, now
        return conflicts


def _is_stored(field: forms.Field) -> bool:
    """Whether it shows a stored value. A secret is never shown, and a confirmation not stored."""
    return not isinstance(field.widget, forms.PasswordInput) and not isinstance(field, Confirmation)


class Confirmation(forms.BooleanField):
    """A box to tick before a change that cannot be undone."""


def _text(field: forms.Field, value: Any) -> str:
    """One spelling for a value, whether it was stored or sent."""
    if isinstance(field, forms.BooleanField):
        return str(field.to_python(value))
    text = "" if value is None else str(value)
    return "\n".join(field.items(text) if isinstance(field, Lines) else text.strip().splitlines())


def _merged(shown: list[str], now: list[str], typed: list[str]) -> list[str]:
    removed, known = set(shown) - set(typed), {*shown, *now}
    return [one for one in now if one not in removed] + [one for one in typed if one not in known]


def _conflict(bound: forms.BoundField, *values: str) -> str:
    labels = {str(value): label for value, label in getattr(bound.field, "choices", ())}
    shown, now, typed = (
        f"“{labels.get(one, one)}”" if one or one in labels else "empty" for one in values
    )
    return (
        f"Nothing was saved. After you opened this page, someone changed {bound.label} from"
        f" {shown} to {now}. Yours is {typed}: save again to replace theirs."
    )


@contextmanager
def editing(request: HttpRequest, member: Member) -> Iterator[None]:
    """In a POST, keep others' changes from coming between reading stored values and saving."""
    if request.method != "POST":
        yield
        return
    with transaction.atomic():
        member.organization.lock()
        yield


def require_unchanged(request: HttpRequest, name: str, what: str, now: str, wanted: str) -> None:
    """The same care for a button that sets one value."""
    shown = request.POST.get(f"initial-{name}", now)
    if now not in (shown, wanted):
        shown, now, wanted = (one.replace("_", " ") for one in (shown, now, wanted))
        raise AlreadyDecided(
            f"Nothing was changed. After you opened the page, {what} went from “{shown}” to"
            f" “{now}”. To make it “{wanted}”, open the page again."
        )
