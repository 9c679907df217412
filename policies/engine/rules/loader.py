"""Loads a policy file into a `PolicySet`, or reports every problem with it."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from policies.engine.actions import tool_name
from policies.engine.effects import Action, Target
from policies.engine.programs.syntax import program_name
from policies.engine.rules.catalogue import Tool, ToolTest
from policies.engine.rules.clauses import read_clauses, read_words
from policies.engine.rules.command_patterns import read_forms
from policies.engine.rules.conditions import Condition
from policies.engine.rules.dependencies import SECRET_READ, UNTRUSTED_TEXT
from policies.engine.rules.document import Node, at_most, given, read_document, rows_of
from policies.engine.rules.examples import read_call, read_examples, scalar
from policies.engine.rules.index import index_of
from policies.engine.rules.matching import Clause
from policies.engine.rules.model import (
    RULES_VERSION,
    PolicySet,
    Profile,
    Reference,
    Rule,
    Settings,
    Tuning,
)
from policies.engine.rules.patterns import Words, has_glob
from policies.engine.rules.problems import BadPattern, PolicyError, Problem, collecting, suggestion
from policies.engine.verdicts import Outcome

MAX_RULES = 5000
#: The most of each that one set may declare. A tool's patterns count once for each of its names.
MAX_TOOLS = 500
MAX_TOOL_PATTERNS = 5000
MAX_ENVIRONMENTS = 500
MAX_WRAPPERS = 100
MAX_MARKS = 100
#: In minutes. A request expires an hour later.
MAX_ESCALATE_AFTER = 180
_MOST_PROBLEMS = 50

_T = TypeVar("_T")
_ID = re.compile(r"[a-z0-9][a-z0-9._:-]*")
#: It has no dot, so that it cannot pass for the mark of a finding, which is a built-in rule's id.
_MARK = re.compile(r"[a-z0-9][a-z0-9_-]*")
SET_KEYS = (
    *("name", "description", "rules", "unless", "lock", "tune", "tests"),
    *("environments", "tools", "wrappers"),
)
BUILTIN_KEYS = ("check", "since", "fallback")
TOOL_KEYS = ("name", *Action, "otherwise", "target", "dry_run", "text", "tests")
_TOOL_NAME = re.compile(r"[\w*?@][\w*?@.+:-]*")
NEVER_LOCAL = "always-unknown"
_EMAIL = re.compile(r"[^\s@,:<>*]+@[^\s@,:<>*]+")
_ROLES = ("role:reviewer", "role:admin", "role:owner")
_REVIEW_KEYS = ("approvers", "approvals", "self_approval", "escalate_after", "escalate_to")
RULE_KEYS = (
    *("id", "effect", "reason", "instead", "profiles", "aliases", "locked", "settings"),
    *("match", "unless", "when", "tests", "mark", *_REVIEW_KEYS),
)
TUNING_KEYS = ("effect", "settings", "unless")
_EFFECTS = [outcome for outcome in Outcome if outcome is not Outcome.PASS]
TUNED_EFFECTS = [outcome for outcome in _EFFECTS if outcome is not Outcome.ALLOW]


def load_policy_set(source: str, *, builtin: bool = False) -> PolicySet:
    """Only a `builtin` set may declare rules that the service implements in code."""
    fields = given(read_document(source).fields(SET_KEYS, required=("name",)))
    problems: list[Problem] = []

    def each(nodes: list[Node], read: Callable[[Node], _T]) -> list[_T]:
        results = []
        for node in nodes:
            if len(problems) < _MOST_PROBLEMS:
                with collecting(problems):
                    results.append(read(node))
        return results

    rows = rows_of(fields, "rules")
    if len(rows) > MAX_RULES:
        raise rows[MAX_RULES].refuse(f"A set may hold {MAX_RULES:,} rules at most.")
    shared_unless = _unless(fields)
    rules = each(rows, lambda row: _rule(row, shared_unless, builtin))
    problems += _repeated_ids(rules)
    tuned = list(fields["tune"].entries().values()) if "tune" in fields else []
    tools = each(at_most(rows_of(fields, "tools"), MAX_TOOLS), _tool)
    if sum(len(tool.names) * (1 + len(tool.patterns)) for tool in tools) > MAX_TOOL_PATTERNS:
        raise fields["tools"].refuse(f"`tools` may hold {MAX_TOOL_PATTERNS:,} patterns at most.")
    environments = each([fields["environments"]] if "environments" in fields else [], _environments)
    policy_set = PolicySet(
        name="".join(each([fields["name"]], lambda node: node.text(100))),
        description=fields["description"].text() if "description" in fields else "",
        rules=tuple(rules),
        locks=tuple(each(rows_of(fields, "lock"), lambda row: Reference(row.text(), row.line))),
        tunings=tuple(each(tuned, _tuning)),
        tests=tuple(
            test for tests in each(rows_of(fields, "tests"), read_examples) for test in tests
        ),
        builtin=builtin,
        tools=tuple(tools),
        environments=environments[0] if environments else {},
        wrappers=tuple(each(at_most(rows_of(fields, "wrappers"), MAX_WRAPPERS), _wrapper)),
    )
    if problems:
        raise PolicyError(problems)
    if len(policy_set.marks) > MAX_MARKS:
        raise fields["rules"].refuse(f"A set's rules may set {MAX_MARKS} different marks at most.")
    if not builtin:
        try:
            index_of((policy_set,))
        except BadPattern as error:
            raise fields["rules"].refuse(f"Split this set: {error}") from None
    return policy_set


def load_catalogue(source: str) -> tuple[Tool, ...]:
    """Reads a file of the built-in catalogue. Its patterns are left to its tests to check."""
    rows = read_document(source).fields(("tools",), required=("tools",))["tools"].rows()
    return tuple(_tool(row, checked=False) for row in rows)


def _environments(node: Node) -> dict[Target, Words]:
    fields = given(node.fields((Target.PRODUCTION, Target.LOCAL)))
    for globs in fields.values():
        at_most(globs.rows(), MAX_ENVIRONMENTS)
    return {Target(key): read_words(globs) for key, globs in fields.items()}


def _tool_name(node: Node) -> str:
    name = tool_name(node.text(200))
    if not _TOOL_NAME.fullmatch(name):
        raise node.refuse(f"`{name}` is not a tool's name. Give it with no folder or arguments.")
    return name if name.startswith("mcp__") else program_name(name)


def _wrapper(node: Node) -> str:
    if has_glob(name := _tool_name(node)):
        raise node.refuse(f"`{name}` is a glob, and `wrappers` takes whole names.")
    return name


def _tool(node: Node, checked: bool = True) -> Tool:
    fields = given(node.fields(TOOL_KEYS, required=("name",)))
    names = tuple(map(_tool_name, fields["name"].some()))
    rows = [
        (Action(key), row) for key in fields if key in list(Action) for row in fields[key].rows()
    ]
    for _, row in rows if checked else ():
        row.compiled(lambda text: read_forms(f"{names[0]} {text}"))
    otherwise = fields["otherwise"].choice([*Action, "guess"]) if "otherwise" in fields else "guess"
    target = fields["target"].choice([*Target, NEVER_LOCAL]) if "target" in fields else ""
    tests = fields["tests"].fields([*Action, *Target]) if "tests" in fields else {}
    return Tool(
        names=names,
        patterns=tuple((action, row.text()) for action, row in rows),
        otherwise=None if otherwise == "guess" else Action(otherwise),
        target=Target(target) if target in list(Target) else None,
        never_local=target == NEVER_LOCAL,
        dry_run=tuple(row.text(100) for row in rows_of(fields, "dry_run")),
        text=tuple(row.text(100) for row in rows_of(fields, "text")),
        tests=tuple(
            ToolTest(row.line, read_call(row), Action(key) if key in list(Action) else Target(key))
            for key, calls in tests.items()
            for row in calls.rows()
        ),
    )


def _unless(fields: dict[str, Node], generous: bool = False) -> tuple[Clause, ...]:
    return read_clauses(fields["unless"], generous=generous) if "unless" in fields else ()


def _repeated_ids(rules: list[Rule]) -> list[Problem]:
    first: dict[str, Rule] = {}
    return [
        Problem(rule.line, f"The id `{rule.id}` is already used on line {first[rule.id].line}.")
        for rule in rules
        if first.setdefault(rule.id, rule) is not rule
    ]


def _id(node: Node) -> str:
    text = node.text(100).lower()
    if not _ID.fullmatch(text):
        raise node.refuse(f"`{text}` cannot be an id. Use letters, digits, `.`, `-`, `_` and `:`.")
    return text


def _rule(node: Node, shared_unless: tuple[Clause, ...], builtin: bool) -> Rule:
    fields = given(node.fields((*RULE_KEYS, *BUILTIN_KEYS), required=("id",)))
    check = "check" in fields and fields["check"].boolean()
    if check and not builtin:
        raise fields["check"].refuse("Only built-in rules can have `check`. Use `match`.")
    if not builtin and (extra := fields.keys() & {"since", "fallback"}):
        raise fields[min(extra)].refuse(f"Only built-in rules can have `{min(extra)}`.")
    versions = [str(version + 1) for version in range(RULES_VERSION)]
    if check and (extra := fields.keys() & {"match", "when", "tests"}):
        raise node.refuse(f"A rule with `check` cannot have `{min(extra)}`.")
    mark = _mark(fields["mark"]) if "mark" in fields else ""
    for key in () if check else ("match",) if mark else ("effect", "match"):
        if key not in fields:
            raise node.refuse(f"The rule `{_id(fields['id'])}` has no `{key}`.")
    effect = Outcome.PASS
    if "effect" in fields:
        if not (check or mark) and fields["effect"].text().lower() == Outcome.PASS:
            raise fields["effect"].refuse("`effect` cannot be `pass` in a rule with no `mark`.")
        effect = Outcome(fields["effect"].choice(list(Outcome) if check or mark else _EFFECTS))
    profiles = {Profile(row.choice(list(Profile))) for row in rows_of(fields, "profiles")}
    if Profile.STANDARD in profiles and effect is not Outcome.ALLOW:
        profiles.add(Profile.STRICT)  # strict is never the weaker one
    stops = effect is not Outcome.ALLOW
    default_reason = f"The team's policy {'has a rule about' if stops else 'allows'} this call."
    if mark and effect is Outcome.PASS:
        default_reason = f"The team's policy marks the session `{mark}`."
    return Rule(
        id=_id(fields["id"]),
        line=node.line,
        effect=effect,
        reason=fields["reason"].text() if "reason" in fields else default_reason,
        instead=fields["instead"].text() if "instead" in fields else "",
        profiles=frozenset(profiles or Profile),
        aliases=tuple(map(_id, rows_of(fields, "aliases"))),
        locked="locked" in fields and fields["locked"].boolean(),
        check=check,
        settings=_settings(fields),
        match=() if check else read_clauses(fields["match"], generous=stops),
        unless=_unless(fields, generous=not stops) + shared_unless,
        when=fields["when"].compiled(Condition) if "when" in fields else None,
        tests=tuple(test for row in rows_of(fields, "tests") for test in read_examples(row)),
        since=int(fields["since"].choice(versions)) if "since" in fields else 1,
        fallback="fallback" in fields and fields["fallback"].boolean(),
        mark=mark,
        when_line=fields["when"].line if "when" in fields else 0,
        **_review_terms(fields, effect),
    )


def _mark(node: Node) -> str:
    text = node.text(50).lower()
    if text in (SECRET_READ, UNTRUSTED_TEXT):
        raise node.refuse(f"`{text}` is a built-in mark, which no rule can set. Choose another.")
    if not _MARK.fullmatch(text):
        raise node.refuse(f"`{text}` cannot be a mark. Use letters, digits, `-` and `_`.")
    return text


def _review_terms(fields: dict[str, Node], effect: Outcome) -> dict[str, Any]:
    for key in _REVIEW_KEYS:
        if key in fields and effect is not Outcome.REVIEW:
            raise fields[key].refuse(f"`{key}` needs `effect: review`, and this is `{effect}`.")
    approvers = tuple(dict.fromkeys(map(_approver, rows_of(fields, "approvers"))))
    approvals = int(fields["approvals"].choice(("1", "2"))) if "approvals" in fields else 1
    own = "self_approval" in fields and fields["self_approval"].boolean()
    later = tuple(dict.fromkeys(map(_approver, rows_of(fields, "escalate_to"))))
    one_person = len(approvers) == 1 and _EMAIL.fullmatch(approvers[0])
    if one_person and approvals == 2 and not own:
        raise fields["approvals"].refuse("Two people must approve, but `approvers` names one.")
    return {
        "approvers": approvers,
        "approvals": approvals,
        "self_approval": own,
        "escalate_after": _minutes(fields["escalate_after"]) if "escalate_after" in fields else 0,
        "escalate_to": later,
    }


def _minutes(node: Node) -> int:
    text = node.text(20)
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= MAX_ESCALATE_AFTER):
        raise node.refuse(f"Give a whole number of minutes, from 1 to {MAX_ESCALATE_AFTER}.")
    return int(text)


def _approver(node: Node) -> str:
    if isinstance(node.value, dict) and list(node.value) == ["role"]:
        raise node.refuse("Write a role with no space, as in `role:admin`.")
    if isinstance(node.value, dict) and list(node.value) == ["group"]:
        raise node.refuse("Write a group with no space, as in `group:on-call`.")
    text = node.text(254).lower()
    if text.startswith("group:"):
        if not (name := text.removeprefix("group:").strip()) or not name.isprintable():
            raise node.refuse("Name the group on one line, as in `group:on-call`.")
        return f"group:{name}"
    if text not in _ROLES and not _EMAIL.fullmatch(text):
        hint = f"{suggestion(text, _ROLES)} Write a group as in `group:on-call`."
        raise node.refuse(f"`{text}` is not an email address or a role.{hint}")
    return text


def _tuning(node: Node) -> Tuning:
    fields = given(node.fields(TUNING_KEYS))
    return Tuning(
        target=Reference(node.key, node.key_line),
        effect=Outcome(fields["effect"].choice(TUNED_EFFECTS)) if "effect" in fields else None,
        settings=_settings(fields),
        unless=_unless(fields),
    )


def _settings(fields: dict[str, Node]) -> Settings:
    """Read `settings`. A value given for one profile also holds for the stricter ones."""
    settings = {}
    for name, node in fields["settings"].entries().items() if "settings" in fields else ():
        written = node.fields(list(Profile)) if isinstance(node.value, dict) else {"minimal": node}
        values: dict[Profile, Any] = {}
        latest = None
        for profile in Profile:
            if latest := written.get(profile, latest):
                is_list = isinstance(latest.value, list)
                values[profile] = (
                    tuple(row.text() for row in latest.rows()) if is_list else scalar(latest.text())
                )
        if not values:
            raise node.refuse(f"The setting `{name}` has no value.")
        settings[name.lower()] = values
    return settings
