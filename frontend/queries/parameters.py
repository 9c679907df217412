"""The parameters in an address. One that is ignored would make a list say more than was asked."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils import timezone

_SHOWN = 50
_FLAGS = dict.fromkeys(("1", "true", "on", "yes"), True)
_FLAGS |= dict.fromkeys(("0", "false", "off", "no"), False)


def names_in(sources: Iterable[Any]) -> list[str]:
    """Each source is a name, or the class of a form, a filter set or a serializer."""
    names: list[str] = []
    for source in sources:
        if isinstance(source, str):
            names.append(source)
        else:
            declared = getattr(source, "base_fields", None) or getattr(source, "base_filters", None)
            names.extend(declared or source().fields)
    return list(dict.fromkeys(names))


def refuse_unknown(query: QueryDict, known: Collection[str], unlisted: Collection[str]) -> None:
    """Refuse a name that the route does not read, and a second value, which it would drop."""
    offered = f"This address takes {', '.join(known) or 'none'}."
    for name, values in query.lists():
        if name not in known and name not in unlisted:
            shown = ascii(name[:_SHOWN])[1:-1]
            raise ValidationError({shown: f"There is no such parameter. {offered}"})
        if len(set(values)) > 1:
            raise ValidationError({name: "Give it only once."})


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    return form.cleaned_data


def in_url(moment: datetime) -> str:
    """A time as `since` and `until` take it, with nothing lost, whatever the reader's zone."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


class FlagField(forms.Field):
    """Django's own fields take a word that they do not know for a yes, or for no answer."""

    def to_python(self, value: Any) -> bool | None:
        if value in self.empty_values:
            return None
        if (flag := _FLAGS.get(str(value).strip().lower())) is None:
            raise ValidationError("Enter true or false.")
        return flag


class FlagBox(forms.CheckboxInput):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        given = data.get(name, "false")
        return _FLAGS.get(given.lower(), given)


class UtcDateTimeField(forms.DateTimeField):
    """A time with no offset is in the current zone: the person's on a page, and UTC in the API."""

    widget = forms.DateTimeInput({"type": "datetime-local", "step": "any"})

    def to_python(self, value: Any) -> datetime | None:
        # In a URL that nobody encoded, the plus of an offset arrives as a space.
        if isinstance(value, str) and "T" in value:
            value = value.strip().replace(" ", "+")
        moment = super().to_python(value)
        if moment and not 1970 <= moment.year <= 9000:
            raise ValidationError("Enter a time between the years 1970 and 9000.")
        return moment and moment.astimezone(UTC)

    def prepare_value(self, value: Any) -> Any:
        """A browser drops a time in any other form, and the next search would go without it."""
        try:
            moment = self.to_python(value)
        except ValidationError:
            return value
        return moment and timezone.localtime(moment).replace(tzinfo=None).isoformat()[:23]
