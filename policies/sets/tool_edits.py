"""Declares tools and wrappers in a policy file's text, leaving its comments as they are."""

from typing import Any

from policies.engine.actions.reading import tool_name
from policies.engine.effects import Action
from policies.sets.yaml_edits import data_of, rewritten, rows_of, updated, value_of


def _names(value: Any) -> list[str]:
    return [tool_name(name) for name in rows_of(value) if isinstance(name, str)]


def with_wrapper(source: str, name: str) -> str:
    data = data_of(source)
    wrappers = rows_of(value_of(data, "wrappers"))
    if tool_name(name) in _names(wrappers):
        return source
    return rewritten(source, updated(data, {"wrappers": [*wrappers, name]}))


def with_action(source: str, name: str, action: Action, subcommand: str = "") -> str:
    """Give the subcommand this action in place of any other; with none, the tool's other calls."""
    data = data_of(source)
    tools = rows_of(value_of(data, "tools"))
    # An entry that names other tools too is left alone, since they would change with it.
    own = (
        at for at, tool in enumerate(tools) if _names(value_of(tool, "name")) == [tool_name(name)]
    )
    place = next(own, len(tools))
    tool = tools[place] if place < len(tools) else {"name": name}
    changes: dict[str, Any] = {} if subcommand else {"otherwise": action.value}
    for other in Action if subcommand else ():
        patterns = rows_of(value_of(tool, other.value))
        if other is action and subcommand not in patterns:
            changes[other.value] = [*patterns, subcommand]
        elif other is not action and subcommand in patterns:
            changes[other.value] = [one for one in patterns if one != subcommand] or None
    tools[place : place + 1] = [updated(tool, changes)]
    return rewritten(source, updated(data, {"tools": tools}))
