"""The JSON Schema of a policy file, for editors. Its keys and choices are the loader's own."""

from collections.abc import Iterable
from typing import Any

from policies.engine.calls import TOKEN_TOTALS
from policies.engine.effects import Action, Basis, How, Target, Trouble
from policies.engine.history import CONTEXT_KEYS
from policies.engine.paths import Zone
from policies.engine.rules import clauses, examples, loader
from policies.engine.rules.model import Profile
from policies.engine.verdicts import Outcome

Schema = dict[str, Any]

#: The loader reads `8080` or `no` as text where it wants text, but an editor's YAML does not.
_SCALAR = ["string", "number", "boolean"]
_TEXT: Schema = {"type": _SCALAR}
_NUMBER: Schema = {"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"}
_FLAG: Schema = {"enum": [True, False, "true", "false", "yes", "no", "on", "off"]}


def _choice(choices: Iterable[str]) -> Schema:
    return {"enum": list(map(str, choices))}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _optional(one: Schema) -> Schema:
    return {"anyOf": [one, {"type": "null"}]}


def _rows(one: Schema) -> Schema:
    """A lone value is a list of one, and a blank row is passed over."""
    return {"anyOf": [one, {"type": "array", "items": _optional(one)}]}


def _mapping(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


_TEXTS = _rows(_TEXT)


def _object(
    keys: Iterable[str], usual: Schema = _TEXTS, required: Iterable[str] = (), /, **shapes: Schema
) -> Schema:
    """A key that `shapes` does not name takes the `usual` shape."""
    needed = list(required)
    properties = {str(key): shapes.get(key, usual) for key in keys}
    return {
        "type": "object",
        "properties": {
            key: shape if key in needed else _optional(shape) for key, shape in properties.items()
        },
        "additionalProperties": False,
        **({"required": needed} if needed else {}),
    }


def _clause() -> Schema:
    flags = (
        *("remote", "background", "captured", "generated", "recursive", "filtered", "existing"),
        *("sends", "executed", "unbounded", "second_sign", "credential"),
        *("own_branch", "own_checkout", "own_remote", "others_work", "committed"),
    )
    choices: dict[str, Iterable[str]] = {
        "event": clauses.EVENTS,
        "language": clauses.LANGUAGES,
        "how": How,
        "zone": Zone,
        "unreadable": Trouble,
        "action": Action,
        "target": Target,
        "basis": Basis,
    }
    window = ("at_least", "within")
    return _object(
        clauses.KEYS,
        **dict.fromkeys(flags, _FLAG),
        **{key: _rows(_choice(words)) for key, words in choices.items()},
        mcp=_rows({"anyOf": [_TEXT, _object(("server", "tool"))]}),
        package=_rows({"anyOf": [_TEXT, _object(clauses.PACKAGE_FIELDS)]}),
        arguments=_mapping(_TEXTS),
        env=_mapping(_TEXTS),
        recent=_mapping(_object(window, _NUMBER, window)),
    ) | {"minProperties": 1}


def _test() -> Schema:
    step = _object(examples.STEP_KEYS, _TEXT, input={}, failed=_FLAG)
    return _object(
        examples.TEST_KEYS,
        _TEXT,
        ["expect"],
        **dict.fromkeys(("shell", "powershell", "prompt", "seen", "marks", "groups"), _TEXTS),
        input={},
        now={},  # some YAML readers make a date of it
        expect=_choice([*Outcome, "stop", "mark"]),
        profile=_choice(Profile),
        recent=_mapping(_rows(_NUMBER)),
        before=_rows({"anyOf": [_TEXT, step]}),
        context=_object(CONTEXT_KEYS, _TEXT, remotes=_mapping(_TEXT)),
        usage=_object(TOKEN_TOTALS, _NUMBER),
    )


def _rule() -> Schema:
    return _object(
        (*loader.RULE_KEYS, *loader.BUILTIN_KEYS),
        _TEXTS,
        ["id"],
        **dict.fromkeys(("id", "reason", "instead", "when", "mark"), _TEXT),
        **dict.fromkeys(("locked", "self_approval"), _FLAG),
        **dict.fromkeys(("match", "unless"), _rows(_ref("clause"))),
        **dict.fromkeys(loader.BUILTIN_KEYS, _TEXT | {"description": "Built-in rules only."}),
        effect=_choice(Outcome),
        profiles=_rows(_choice(Profile)),
        settings=_ref("settings"),
        tests=_rows(_ref("test")),
        approvals={"enum": [1, 2, "1", "2"]},
        escalate_after=_NUMBER,
    )


def _tool() -> Schema:
    call = _object(examples.CALL_KEYS, _TEXT, input={})
    return _object(
        loader.TOOL_KEYS,
        _TEXTS,
        ["name"],
        otherwise=_choice([*Action, "guess"]),
        target=_choice([*Target, loader.NEVER_LOCAL]),
        tests=_object([*Action, *Target], _rows({"anyOf": [_TEXT, call]})),
    )


def policy_schema() -> Schema:
    unless = _rows(_ref("clause"))
    tuning = _object(
        loader.TUNING_KEYS,
        effect=_choice(loader.TUNED_EFFECTS),
        settings=_ref("settings"),
        unless=unless,
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Hookgate policy set",
        "description": "Keys and their shapes. `hookgate policy test` checks the rest.",
        **_object(
            loader.SET_KEYS,
            _TEXTS,
            ["name"],
            name=_TEXT,
            description=_TEXT,
            rules=_rows(_ref("rule")),
            unless=unless,
            tune=_mapping(tuning),
            tests=_rows(_ref("test")),
            environments=_object((Target.PRODUCTION, Target.LOCAL)),
            tools=_rows(_ref("tool")),
        ),
        "definitions": {
            "rule": _rule(),
            "clause": _clause(),
            "test": _test(),
            "tool": _tool(),
            "settings": _mapping({"anyOf": [_TEXTS, _object(Profile)]}),
        },
    }
