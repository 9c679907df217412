"""Reads a page's forms, and sends them as a browser would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser


@dataclass
class Form:
    action: str
    #: What it would send untouched.
    fields: dict = field(default_factory=dict)
    #: The names of the fields that a person can edit.
    editable: set = field(default_factory=set)
    #: Each button's attributes, with its `text` and whether it is `in_confirmation`.
    buttons: list = field(default_factory=list)
    #: Each name and value that an option, a box or a radio button offers.
    choices: list = field(default_factory=list)

    def send(self, browser, button=None, **changes):
        """Press the button with this text. None or False leaves a field out."""
        data = dict(self.fields)
        pressed = next(one for one in self.buttons if button in (None, one["text"]))
        if "name" in pressed:
            data[pressed["name"]] = pressed.get("value", "")
        data |= {name.replace("__", "-"): value for name, value in changes.items()}
        sent = {name: value for name, value in data.items() if value not in (None, False)}
        return browser.post(self.action, sent)


class _Reader(HTMLParser):
    def __init__(self, url):
        super().__init__()
        self.url, self.forms = url, []
        self.form = self.select = self.textarea = self.button = None
        self.in_confirmation = False

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "form" and given.get("method") == "post":
            self.forms.append(form := Form(given.get("action") or self.url))
            self.form = form
        if self.form is None:
            return
        if tag in ("input", "select", "textarea") and name and kind != "hidden":
            self.form.editable.add(name)
        if (tag == "option" or kind in ("checkbox", "radio")) and "disabled" not in given:
            self.form.choices.append((name or self.select, given.get("value", "on")))
        if tag == "input" and name and (kind not in ("checkbox", "radio") or "checked" in given):
            self.form.fields[name] = given.get("value", "on" if kind == "checkbox" else "")
        elif tag == "select":
            self.select = name
        elif tag == "option" and self.select:
            if "selected" in given or self.select not in self.form.fields:
                self.form.fields[self.select] = given["value"]
        elif tag == "textarea":
            self.textarea, self.form.fields[name] = name, ""
        elif tag == "dialog":
            self.in_confirmation = True
        elif tag == "button" and kind != "button":
            self.button = given | {"text": "", "in_confirmation": self.in_confirmation}
            self.form.buttons.append(self.button)

    def handle_data(self, text):
        if self.textarea:
            self.form.fields[self.textarea] += text.removeprefix("\n").replace("\n", "\r\n")
        elif self.button:
            self.button["text"] = f"{self.button['text']} {text}".strip()

    def handle_endtag(self, tag):
        if tag in ("form", "select", "textarea", "button"):
            setattr(self, tag, None)
        elif tag == "dialog":
            self.in_confirmation = False


def forms_in(answer):
    reader = _Reader(answer.request["PATH_INFO"])
    reader.feed(answer.text)
    return reader.forms


def form_with(answer, name):
    """The first form that has a field of this name, or a button with this text."""
    return next(
        form
        for form in forms_in(answer)
        if name in {*form.fields, *form.editable, *(one["text"] for one in form.buttons)}
    )
