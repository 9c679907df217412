"""The page that lists every built-in rule."""

from collections.abc import Iterator, Sequence

from policies.engine.rules import PolicySet, Profile, Rule
from policies.engine.rules.model import Example

_INTRODUCTION = """\
# Built-in rules

Generated from `policies/packs/*.yaml` by `python -m policies.packs > docs/rules.md`. The examples
are the rules' own tests: "passes" means that this rule lets the call through. To change a rule or
add one, see [Policy files](policies.md).

## What reading a command cannot see

Hookgate reads the text of a call and never the developer's disk. It does not see:

- what a script or a task runs, where a link leads, or which branch, cluster or account is the
  current one, until [the session shows it](history.md);
- the shell's aliases, or which files a glob such as `*.json` matches;
- paths and commands that a program computes while it runs.

It guards against mistakes. An agent that sets out to get past it needs a sandbox as well.
"""


def render_reference(sets: Sequence[PolicySet]) -> str:
    lines = [_INTRODUCTION, "## All rules", "", "| Rule | Verdict | Profiles |", "|---|---|---|"]
    for rule in (rule for pack in sets for rule in pack.rules):
        profiles = ", ".join(profile for profile in Profile if profile in rule.profiles)
        link = f"[`{rule.id}`](#{rule.id.replace('.', '')})"
        lines.append(f"| {link} | {rule.effect} | {profiles} |")
    for pack in sets:
        lines += ["", f"## {pack.name.capitalize()}", "", pack.description]
        for rule in pack.rules:
            lines += _section(rule)
    return "\n".join(lines) + "\n"


def _section(rule: Rule) -> Iterator[str]:
    yield from ("", f"### {rule.id}", "", f"{rule.reason} {rule.instead}".strip())
    facts = [f"- Also known as `{alias}`" for alias in rule.aliases]
    if rule.since > 1:
        facts.append(f"- New in version {rule.since} of the rules")
    for name, values in rule.settings.items():
        # Each value is shown once, at the first profile that has it.
        firsts = {repr(value): profile for profile, value in reversed(list(values.items()))}
        shown = [
            f"`{value}`" + (f" from {profile}" if len(firsts) > 1 else "")
            for value, profile in reversed(firsts.items())
        ]
        facts.append(f"- Setting `{name}`: {', '.join(shown)}")
    for label, passes in (("Matches", False), ("Passes", True)):
        tests = [test for test in rule.tests if (test.expect == "pass") is passes]
        if examples := [example for test in tests if (example := _example(test))]:
            facts.append(f"- {label}: {', '.join(examples)}")
    if facts:
        yield from ("", *facts)


def _example(test: Example) -> str:
    """The test as an example; empty if it needs context, is long, or holds a made-up token."""
    command = test.call.input.get("command", "") if isinstance(test.call.input, dict) else ""
    plain = not (test.seen or test.marks or test.recent or test.profile or test.before)
    return f"`{command}`" if plain and 0 < len(command) < 80 and "AKIA" not in command else ""
