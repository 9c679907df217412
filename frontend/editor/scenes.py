"""What a test says besides its call, as form fields: earlier steps, the context and who asks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from frontend.editor.values import lines_of, listed, text_of, under
from policies.sets.yaml_edits import Plain, keyword, rows_of, updated, value_of

#: By their path in a test: a label and an example.
FACTS = {
    "context.branch": ("Branch", "main"),
    "context.remotes.origin": ("Remote origin", "git@github.com:acme/shop.git"),
    "context.repository_root": ("Repository root", "/home/dev/project"),
    "context.kube_context": ("Kubernetes context", "prod-eu"),
    "context.aws_profile": ("AWS profile", "production"),
    "context.gcp_project": ("GCP project", "shop-prod"),
    "context.terraform_workspace": ("Terraform workspace", "prod"),
    "person": ("Person", "dev@example.com"),
    "groups": ("Groups", "contractors, one to a line"),
    "team": ("Team", "web"),
    "permission_mode": ("Permission mode", "bypassPermissions"),
    "model": ("Model", "gpt-5.5"),
    "now": ("Time", "2026-12-24 18:00 Europe/Berlin"),
    "marks": ("Marks", "secret-read, one to a line"),
    "usage.input_tokens": ("Input tokens", "500000"),
    "usage.output_tokens": ("Output tokens", "20000"),
}
_LISTS = ("groups", "marks")
STEP_KINDS = {
    "shell": "Earlier ran",
    "powershell": "Ran in PowerShell",
    "Write": "Earlier wrote",
    "Read": "Earlier read",
}
#: Where each kind of step keeps its command or path, and the text that goes with that.
_STEP_PATHS = {
    "shell": {"text": "shell", "output": "output"},
    "powershell": {"text": "powershell", "output": "output"},
    "Write": {"text": "input.file_path", "output": "input.content"},
    "Read": {"text": "input.file_path", "output": "output"},
}
_CALL_KEYS = ("shell", "command", "powershell", "tool", "input", "output")
_SHOWN_KEYS = {*_CALL_KEYS, "expect", "cwd", "before", *(path.split(".")[0] for path in FACTS)}


@dataclass
class Fact:
    name: str
    value: str
    label: str
    example: str


@dataclass
class Step:
    name: str
    kind: str = "shell"
    text: str = ""
    output: str = ""
    #: The name of a tool that the form has no fields for.
    in_yaml: str = ""

    @property
    def values(self) -> dict[str, str]:
        return {} if self.in_yaml else {"kind": self.kind, "text": self.text, "output": self.output}


class Scene:
    def __init__(self, name: str, test: Any, opened: Collection[str] = ()) -> None:
        """`opened` names fields to show although the test has no value for them."""
        self.name = name
        self.facts: list[Fact] = []
        self.addable: dict[str, str] = {}
        for path, (label, example) in FACTS.items():
            value = lines_of(_get(test, path))
            if value or (value == "" and f"{name}.{path}" in opened):
                self.facts.append(Fact(f"{name}.{path}", value, label, example))
            elif value == "":
                self.addable[path] = label
        rows = rows_of(value_of(test, "before"))
        self.steps = [_step(f"{name}.before.{at}", row) for at, row in enumerate(rows)]
        self.next_step = f"{name}.before.{len(rows)}"
        if f"{self.next_step}.text" in opened:
            self.steps.append(Step(self.next_step))
        keys = map(keyword, test) if isinstance(test, dict) else ()
        self.in_yaml = [key for key in keys if key not in _SHOWN_KEYS]

    @property
    def values(self) -> dict[str, str]:
        return {fact.name: fact.value for fact in self.facts} | {
            f"{step.name}.{key}": text for step in self.steps for key, text in step.values.items()
        }


def with_scene(test: dict[str, Any], edited: Mapping[str, str]) -> dict[str, Any]:
    """The test with what was typed in its fields, which `edited` has by their paths."""
    for path in filter(edited.__contains__, FACTS):
        text = edited[path]
        test = _put(test, path, listed(text) if path in _LISTS else Plain(text))
    old = rows_of(value_of(test, "before"))
    shown: list[Any] = [*old, {}]
    rows = (_with_step(row, under(f"before.{at}.", edited)) for at, row in enumerate(shown))
    steps = [row for row in rows if row]
    return test if steps == old else _put(test, "before", steps)


def _step(name: str, row: Any) -> Step:
    row = _as_mapping(row)
    kind = text_of(value_of(row, "tool")) or (
        "powershell" if value_of(row, "powershell") else "shell"
    )
    if kind not in STEP_KINDS or (value_of(row, "tool") and kind in _CALL_KEYS):
        return Step(name, in_yaml=kind)
    paths = _paths(kind, row)
    return Step(name, kind, text_of(_get(row, paths["text"])), text_of(_get(row, paths["output"])))


def _with_step(row: Any, edited: Mapping[str, str]) -> Any:
    shown = _step("", row)
    if not edited or shown.in_yaml:
        return row
    now = shown.values | dict(edited)
    kind = now["kind"] if now["kind"] in STEP_KINDS else shown.kind
    if not (now["text"] or now["output"]):
        return None
    step = _as_mapping(row)
    if kind != shown.kind:
        tool = None if kind in _CALL_KEYS else kind
        step, edited = updated(step, dict.fromkeys(_CALL_KEYS) | {"tool": tool}), now
    for field, path in _paths(kind, step).items():
        if field in edited:
            step = _put(step, path, edited[field])
    was_mapping = row and isinstance(row, dict)
    return step["shell"] if list(step) == ["shell"] and not was_mapping else step


def _as_mapping(row: Any) -> dict[str, Any]:
    return row if isinstance(row, dict) else {"shell": row}


def _paths(kind: str, row: Any) -> dict[str, str]:
    spelt_command = kind == "shell" and value_of(row, "command")
    return _STEP_PATHS[kind] | ({"text": "command"} if spelt_command else {})


def _get(mapping: Any, path: str) -> Any:
    return reduce(value_of, path.split("."), mapping)


def _put(mapping: Any, path: str, value: Any) -> dict[str, Any]:
    """A copy with the value at that path. An empty one goes, with the mappings that it empties."""
    key, _, rest = path.partition(".")
    if rest:
        value = _put(value_of(mapping, key), rest, value)
    return updated(mapping if isinstance(mapping, dict) else {}, {key: value or None})
