"""What loads and passes its tests, and still cannot work.

The loader leaves these alone, since a set that was published with one has to keep loading.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from policies.engine.calls import Call, SessionView
from policies.engine.effects import Action, Target, ToolKind
from policies.engine.reading import read_effects
from policies.engine.rules import condition_terms
from policies.engine.rules.conditions import Condition, value_of
from policies.engine.rules.letter_case import STRING
from policies.engine.rules.matching import Scene, Term
from policies.engine.rules.model import PolicySet, Rule
from policies.engine.rules.path_patterns import KnownNames
from policies.engine.rules.problems import BadPattern, Problem, suggestion

#: What `recent` and `count()` know.
COUNTED = ("denied", "failed", "sent", *ToolKind)
_CHOICES = {"kind": tuple(ToolKind), "action": tuple(Action), "target": tuple(Target)}
#: Their fields come from the call.
_OPEN = ("input", "command.flags", "command.env")
_EVENT = re.compile(
    r"(?:pre|post)(?:tooluse(?:failure)?|compact)|userpromptsubmit(?:ted)?|beforesubmitprompt"
    r"|(?:session|subagent)(?:start|end|stop)|permission(?:request|denied)"
    r"|(?:before|after)(?:tool|agent|shellexecution|mcpexecution|readfile|fileedit)"
)
#: These events could be a tool's name too.
_LIKELY_EVENTS = ("stop", "notification")
#: An agent's own permission pattern, such as `Bash(git push:*)`.
_PERMISSION = re.compile(r"(?:bash|read|edit|write|webfetch)\([^|()]*[ :/*.][^|()]*\)")
_JOINT = re.compile(rf"{STRING.pattern}|(&&|\|\|)")


@dataclass(frozen=True, slots=True)
class Flaw(Problem):
    #: No later change elsewhere can make it work. Otherwise it is only a warning.
    fatal: bool = False


def terms_of(policy_set: PolicySet) -> Iterator[Term]:
    """The names that its rules and tunings go by."""
    clauses = [clause for rule in policy_set.rules for clause in (*rule.match, *rule.unless)]
    clauses += [clause for tuning in policy_set.tunings for clause in tuning.unless]
    for clause in dict.fromkeys(clauses):
        yield from clause.terms
    for rule in policy_set.rules:
        if rule.when:
            for key, text in _terms_in(rule.when.source):
                yield Term(key, text, rule.when_line)


@lru_cache(maxsize=8192)
def _terms_in(source: str) -> list[tuple[str, str]]:
    found = [("marks", mark) for mark in condition_terms.marks_named(source)]
    found += [("recent", kind) for kind in condition_terms.counted(source)]
    for name in {"tool", "team", "person.groups", *_CHOICES} - condition_terms.loop_names(source):
        found += [(name, text) for text in condition_terms.compared_with(name, source) if text]
    return found


def flaws_in(policy_set: PolicySet) -> Iterator[Flaw]:
    """Those that the set alone shows."""
    for term in terms_of(policy_set):
        yield from _term_flaws(term)
    for rule in policy_set.rules:
        if rule.when and (why := _why_it_fails(rule.when.source, _settings_of(rule))):
            yield Flaw(rule.when_line, f"`when` of `{rule.id}` cannot work: {why}", fatal=True)


def _term_flaws(term: Term) -> Iterator[Flaw]:
    key, text, line = term
    if key == "recent" and text not in COUNTED:
        yield Flaw(line, f"Nothing is counted as `{text}`.{suggestion(text, COUNTED)}", fatal=True)
    elif key in _CHOICES and text not in _CHOICES[key]:
        yield Flaw(line, f"`{key}` is never `{text}`.{suggestion(text, _CHOICES[key])}", fatal=True)
    elif key == "tool" and _PERMISSION.fullmatch(text.lower()):
        advice = "Use `command`, `reads`, `writes` or `host` for what is in the brackets."
        yield Flaw(line, f"No tool has the name `{text}`. {advice}", fatal=True)
    elif key == "tool":
        for name in map(str.strip, text.split("|")):
            if (sure := _EVENT.fullmatch(name.lower())) or name.lower() in _LIKELY_EVENTS:
                message = f"`{name}` is a hook event, not a tool, so `tool` never matches it."
                yield Flaw(line, message, fatal=bool(sure))


def _settings_of(rule: Rule) -> tuple[tuple[str, Any], ...]:
    return tuple((name, next(iter(values.values()))) for name, values in rule.settings.items())


@lru_cache(maxsize=8192)
def _why_it_fails(source: str, settings: tuple[tuple[str, Any], ...]) -> str:
    """A variable has the same type in every call, so one made-up call shows a wrong use of it."""
    given, shadowed = dict(settings), condition_terms.loop_names(source)
    for owner, *names in condition_terms.fields_named(source):
        if owner not in shadowed and (why := _missing_field(owner, names, given)):
            return why
    for part in _parts(source):
        code = STRING.sub('""', part)
        # A loop can be costly, and `input` has other types in other calls.
        if condition_terms.loop_names(code) or {"input", *shadowed} & {*re.findall(r"\w+", code)}:
            continue
        scene = _scene()
        try:
            Condition(part).bind(scene, given)(scene.call)
        except (TypeError, RuntimeError) as error:
            if "neither true nor false" in str(error):
                return f"`{part}` gives neither true nor false."
            if str(error).startswith(("No such overload", "Undefined variable or function")):
                return f"`{part}` mixes values of different types, such as text and a number."
        except (BadPattern, LookupError, ArithmeticError, ValueError):
            continue  # it is half of something, or depends on the call
    return ""


def _missing_field(owner: str, names: list[str], settings: Mapping[str, Any]) -> str:
    value = settings if owner == "settings" else value_of(owner, _scene())
    for name in names:
        if value is None or owner in _OPEN:
            break
        fields = value if isinstance(value, Mapping) else {}
        if name not in fields:
            return f"`{owner}` has no `{name}`.{suggestion(name, fields)}"
        owner, value = f"{owner}.{name}", fields[name]
    return ""


def _parts(source: str) -> list[str]:
    """What `&&` and `||` join, since either would hide a fault behind a part that decides."""
    if "?" in STRING.sub("", source):
        return [source]
    cuts = [found.span() for found in _JOINT.finditer(source) if found[1]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(source)]
    parts = []
    for start, end in zip(starts, ends, strict=True):
        code = STRING.sub("", part := source[start:end].strip())
        unclosed = code.count("(") - code.count(")")
        parts.append("(" * -unclosed + part + ")" * unclosed)
    return parts


@cache
def _names() -> KnownNames:
    return KnownNames(())


def _scene() -> Scene:
    call = Call("Other", {}, "/home/dev/project", "/home/dev/project")
    return Scene(call, read_effects(call), SessionView(), _names(), lambda _: False)
