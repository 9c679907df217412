"""The editor's unsaved state, which lives in its page: a set's text, and a form for one rule.

The form is always applied to `base`, the text that it was drawn from. So a field that is emptied
and typed again leaves no trace in the YAML. Digests of what was last sent tell which side has been
typed in since, which holds without JavaScript too.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from frontend.editor.rule_form import RuleForm
from frontend.pages.base import version_of
from policies.engine.rules import PolicyError
from policies.sets.rule_edits import free_id, id_of, place_of, rules_in, with_rule
from policies.sets.yaml_edits import tidy, updated

PREFIX, NEW_ID = "rule.", "new-rule"


class _State(forms.Form):
    place = forms.IntegerField(min_value=0)
    revision = forms.IntegerField(min_value=0)


@dataclass
class EditorState:
    text: str
    revision: int
    #: The index of the rule in the form. An index past the end means a new rule.
    place: int = 0
    base: str = ""
    form_digest: str = ""
    #: Whether the page's form, its YAML and its list of rules have to be replaced.
    new_form: bool = True
    new_text: bool = True
    new_ids: bool = True
    opened: list[str] = field(default_factory=list)
    focus: str = ""
    #: Why what was typed in the form is not in the text.
    refusals: list[str] = field(default_factory=list)
    form: RuleForm | None = None
    #: Ids that other sets have, which a new rule is not given.
    taken: Collection[str] = ()

    @classmethod
    def posted(cls, post: QueryDict, taken: Collection[str] = ()) -> "EditorState":
        if not (state := _State(post)).is_valid():
            raise ValidationError("The editor's page is incomplete. Open it again.")
        sent = tidy(post.get("source", ""))
        editor = cls(sent, base=tidy(post.get("base", "")), taken=taken, **state.cleaned_data)
        editor.form_digest = post.get("form_digest", "")
        editor.new_form = version_of(sent) != post.get("text_digest")
        action, _, target = post.get("do", "").partition(":")
        typed = {
            name.removeprefix(PREFIX): tidy("\n".join(values)).strip()
            for name, values in post.lists()
            if name.startswith(PREFIX)
        }
        if action == "drop-test":
            typed.pop(f"{target}.expect", None)
        ids = editor.ids
        try:
            editor._apply(typed)
            editor._act(action, target, typed)
        except (PolicyError, ValidationError) as error:
            unread = ["The form's changes cannot be made until the YAML can be read."]
            editor.refusals = error.messages if isinstance(error, ValidationError) else unread
        editor.new_text, editor.new_ids = editor.text != sent, editor.ids != ids
        return editor

    def _apply(self, typed: dict[str, str]) -> None:
        rule, rules = self._rule_in(self.base), _rules(self.text) or []
        is_new = self.place >= len(_rules(self.base) or ())
        edited = bool(typed) and _digest(typed) != self.form_digest
        if self.new_form:  # the YAML has been typed in, and the rule may have moved or gone
            places = [place_of(rules, one) for one in (typed.get("id"), id_of(rule)) if one]
            found = [at for at in places if at < len(rules)]
            if found or edited:
                self.place, is_new = [*found, len(rules)][0], not found
        if not edited:
            return
        source = self.text if self.new_form else self.base
        if changes := RuleForm(rule).changes(typed):
            whole = updated(rule, changes) if is_new and isinstance(rule, dict) else changes
            source = with_rule(source, self.place, whole)
        self.text = source
        self.form_digest = _digest(typed)

    def _act(self, action: str, target: str, typed: dict[str, str]) -> None:
        self.new_form |= bool(action)
        if action == "open" and target.isdecimal():
            self.place = int(target[:9])
        elif action == "new":
            self.place, self.focus = len(rules_in(self.text)), "id"
        elif action == "remove":
            self.text, self.place = with_rule(self.text, self.place, None), max(self.place - 1, 0)
        elif action == "add":
            self.opened = [target, *(name for name, text in typed.items() if not text)]
            self.focus = target

    def _rule_in(self, source: str) -> Any:
        rules = _rules(source) or []
        if self.place < len(rules):
            return rules[self.place]
        return {"id": free_id(rules, NEW_ID, self.taken), "effect": "deny"}

    def draw(self) -> None:
        """Make the form show the text."""
        self.base, self.form, self.form_digest = self.text, None, ""
        if (rules := _rules(self.text)) is not None:
            self.place = min(self.place, len(rules))
            self.form = RuleForm(self._rule_in(self.text), self.opened)
            self.form_digest = _digest(self.form.values)
            if self.focus == "test":
                self.focus = f"{self.form.tests[-1].name}.shell"

    @property
    def text_digest(self) -> str:
        return version_of(self.text)

    @property
    def ids(self) -> list[str]:
        return [id_of(rule) for rule in _rules(self.text) or ()]

    @property
    def rule_id(self) -> str:
        return "".join(self.ids[self.place : self.place + 1])

    def open(self, rule_id: str) -> None:
        """Show that rule in the form, or the first rule if there is no such id."""
        self.place = next((at for at, one in enumerate(self.ids) if one == rule_id), 0)


def _digest(values: dict[str, str]) -> str:
    return version_of(sorted(pair for pair in values.items() if pair[1]))


def _rules(source: str) -> list[Any] | None:
    try:
        return rules_in(source)
    except PolicyError:
        return None
