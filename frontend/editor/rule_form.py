"""One rule as form fields, and typed fields as changes to that rule.

Only a field that differs from what was shown changes anything, so whatever the form cannot show
stays as it was written. Values are checked by the policy loader, as the YAML's are.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from frontend.editor.scenes import STEP_KINDS, Scene, with_scene
from frontend.editor.values import lines_of, listed, shaped, text_of, under
from policies.engine.rules import Profile
from policies.sets.yaml_edits import Plain, keyword, rows_of, updated, value_of

EFFECTS = {
    "deny": "Deny: block the call",
    "review": "Review: hold for approval",
    "ask": "Ask: developer confirms",
    "warn": "Warn: tell the model",
    "allow": "Allow: skip the prompt",
    "pass": "Pass: only mark the session",
}
#: The conditions that can be added: a label, an example, and help text.
CONDITIONS = {
    "command": ("Runs a command", "terraform apply", "However it is wrapped or ordered."),
    "action": (
        "Does an action",
        "destroy",
        "Of destroy, expose, grant, reveal, send, weaken, change and read.",
    ),
    "target": ("Acts on a target", "production", "Of production, local and unknown."),
    "branch": ("Is on a branch", "main", "For git push, the one pushed to. A glob."),
    "repo": ("Is in a repository", "github.com/acme/*", "For git push, the one pushed to."),
    "folder": ("Works in a folder", "infra/staging/**", "In the project, after any cd or -C."),
    "package": ("Installs a package", "left-pad", "Its name, or a glob."),
    "writes": ("Writes a file", "infra/**", "By any tool or command."),
    "reads": ("Reads a file", "*.pem", "By any tool or command."),
    "deletes": ("Deletes a file", "migrations/**", "A move deletes its source."),
    "content": ("Writes text", "(?i)do not ship", "A regular expression."),
    "contains": (
        "Sends sensitive data",
        "card",
        "Of secret, custom (your own patterns), card, ssn, iban and email.",
    ),
    "event": ("Is a call or a prompt", "prompt", "Of tool and prompt. Without it, only tools."),
    "host": ("Reaches a host", "*.example.com", "A name alone, with no scheme or port."),
    "mcp": ("Calls an MCP tool", "github/delete_*", "A server, or server/tool."),
    "tool": ("Uses a tool", "fetch", "A tool's name, or a kind such as shell, edit or fetch."),
    "statement": ("Sends a database statement", "drop table", "Its verb."),
    "flags": ("Has a flag", "--force", "In its long spelling."),
    "args": ("Has an argument", "prod*", "A glob."),
    "marks": ("Is in a marked session", "secret-read", "Or untrusted-text, or a rule's mark."),
    "cwd": ("Starts in a folder", "**/prod/**", "Before any cd, unlike “Works in a folder”."),
    "client": ("Comes from an agent", "claude", "As named in its hook's address."),
}
SIDES = ("match", "unless")
CAUGHT, LEFT = "caught", "pass"
_TEXTS = (
    *("id", "effect", "mark", "reason", "instead"),
    *("when", "locked", "approvals", "self_approval", "escalate_after"),
)
_LISTS = ("profiles", "approvers", "escalate_to")
_REVIEW_ONLY = ("approvers", "approvals", "self_approval", "escalate_after", "escalate_to")
_SWITCHES = ("locked", "self_approval")
_OTHER_CALLS = ("powershell", "tool", "prompt")
_STOPS = ("deny", "review", "ask")


@dataclass
class Condition:
    name: str
    value: str
    label: str
    example: str = ""
    help: str = ""


@dataclass
class Clause:
    name: str
    conditions: list[Condition] = field(default_factory=list)
    #: The keys whose values are too nested for a field, and are edited in the YAML.
    in_yaml: list[str] = field(default_factory=list)
    addable: dict[str, str] = field(default_factory=dict)


@dataclass
class Test:
    name: str
    number: int
    scene: Scene
    shell: str = ""
    cwd: str = ""
    expect: str = CAUGHT
    #: The test's call as YAML, when it is not a single shell command.
    in_yaml: str = ""


class RuleForm:
    step_kinds = STEP_KINDS

    def __init__(self, rule: Any, opened: Collection[str] = ()) -> None:
        """`opened` names conditions to show although the rule does not have them."""
        self.rule: dict[str, Any] = rule if isinstance(rule, dict) else {}
        self.values = {name: text_of(value_of(rule, name)) for name in _TEXTS}
        self.values |= {name: lines_of(value_of(rule, name)) or "" for name in _LISTS}
        for name in ("effect", "profiles"):
            self.values[name] = self.values[name].lower()
        for name in _SWITCHES:
            self.values[name] = "true" * (self.values[name].lower() in ("true", "yes", "on"))
        self.values["approvals"] = "2" * (self.values["approvals"] == "2")
        named = self.values["profiles"].split("\n")
        self.profiles = {one.value: one in named for one in Profile}
        self.values["profiles"] = "\n".join(one for one in Profile if one in named)
        if self.values["mark"] and not self.values["effect"]:
            self.values["effect"] = "pass"
        effect = self.values["effect"]
        self.effects = EFFECTS if effect in EFFECTS else {effect: effect or "Choose…", **EFFECTS}

        self.clauses = {side: self._clauses(side, opened) for side in SIDES}
        tests: list[Any] = [*rows_of(value_of(rule, "tests")), {}]
        self.tests = [_test(at, test, opened) for at, test in enumerate(tests)]
        for clause in (clause for side in SIDES for clause in self.clauses[side]):
            self.values |= {one.name: one.value for one in clause.conditions}
        for test in self.tests:
            shown = ("expect", "cwd") if test.in_yaml else ("expect", "cwd", "shell")
            self.values |= {f"{test.name}.{key}": getattr(test, key) for key in shown}
            self.values |= test.scene.values

    def _clauses(self, side: str, opened: Collection[str]) -> list[Clause]:
        rows = rows_of(value_of(self.rule, side)) or [{}]
        if any(name.startswith(f"{side}.{len(rows)}.") for name in opened):
            rows.append({})
        clauses = []
        for at, row in enumerate(rows):
            clause = Clause(f"{side}.{at}")
            given = {keyword(key): row[key] for key in row} if isinstance(row, dict) else {}
            given |= {
                k: None for k in CONDITIONS if f"{clause.name}.{k}" in opened and k not in given
            }
            if side == "match" and not given:
                given["command"] = None
            for key, value in given.items():
                if (text := lines_of(value)) is None:
                    clause.in_yaml.append(key)
                else:
                    about = CONDITIONS.get(key, (key,))
                    clause.conditions.append(Condition(f"{clause.name}.{key}", text, *about))
            clause.addable = {k: about[0] for k, about in CONDITIONS.items() if k not in given}
            clauses.append(clause)
        return clauses

    def changes(self, typed: Mapping[str, str]) -> dict[str, Any]:
        """The rule's keys that differ, with None for one that is to go."""
        edited = {
            name: typed.get(name, "")
            for name in (*self.values, *typed)
            if typed.get(name, "") != self.values.get(name, "")
        }
        changes: dict[str, Any] = {n: Plain(edited[n]) or None for n in _TEXTS if n in edited}
        changes |= {name: listed(edited[name]) or None for name in _LISTS if name in edited}
        # Any other effect hides these fields, so what they hold could not be put right.
        if typed.get("effect", "review") != "review":
            changes |= dict.fromkeys(_REVIEW_ONLY)
        changes |= {side: self._side(side, edited) for side in SIDES}
        changes["tests"] = self._tests(typed, edited)
        return {name: new for name, new in changes.items() if new != value_of(self.rule, name)}

    def _side(self, side: str, edited: Mapping[str, str]) -> Any:
        old = value_of(self.rule, side)
        if not any(name.startswith(f"{side}.") for name in edited):
            return old
        clauses = []
        rows: list[Any] = [*(rows_of(old) or [{}]), {}]
        for at, row in enumerate(rows):
            changes = {}
            for key, text in under(f"{side}.{at}.", edited).items():
                changes[key] = shaped(listed(text), like=value_of(row, key))
            if clause := updated(row if isinstance(row, dict) else {}, changes):
                clauses.append(clause)
        return shaped(clauses, like=old)

    def _tests(self, typed: Mapping[str, str], edited: Mapping[str, str]) -> Any:
        old, effect = value_of(self.rule, "tests"), typed.get("effect", "")
        tests = []
        rows: list[Any] = [*rows_of(old), {}]
        for shown, test in zip(self.tests, rows, strict=True):
            now, changes = under(f"{shown.name}.", typed), under(f"{shown.name}.", edited)
            if "expect" not in now:
                continue
            staged = with_scene(test, changes) if isinstance(test, dict) else test
            # A scene that still lacks its command is kept, and the check asks for the command.
            if not (shown.in_yaml or now.get("shell") or Scene(shown.name, staged).values):
                continue
            given: dict[str, str | None]
            given = {key: changes[key] or None for key in ("shell", "cwd") if key in changes}
            # A test that the rule catches a call follows the rule's effect.
            outdated = "expect" in changes or "effect" in edited or not test
            in_general = {"stop": effect in _STOPS, "mark": bool(typed.get("mark"))}
            still_true = in_general.get(text_of(value_of(test, "expect")))
            if now["expect"] == LEFT and "expect" in changes:
                given["expect"] = LEFT
            elif now["expect"] == CAUGHT and outdated and not still_true:
                given["expect"] = "mark" if effect == "pass" else effect
            is_mapping = isinstance(test, dict)
            tests.append(with_scene(updated(test, given), changes) if is_mapping else test)
        return old if tests == rows_of(old) else tests or None


def _test(at: int, test: Any, opened: Collection[str]) -> Test:
    name = f"test.{at}"
    shown = Test(name, at + 1, Scene(name, test, opened), cwd=text_of(value_of(test, "cwd")))
    shown.expect = LEFT if text_of(value_of(test, "expect")).lower() == LEFT else CAUGHT
    shell = value_of(test, "shell")
    calls = rows_of(
        shell or next(filter(None, (value_of(test, key) for key in _OTHER_CALLS)), None)
    )
    if isinstance(shell, str):
        shown.shell = text_of(shell)
    elif not isinstance(test, dict) or calls:
        shown.in_yaml = "\n".join(map(text_of, calls)).strip() or "No call"
    return shown
