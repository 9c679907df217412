"""Conditions on who is asking, and when."""

import json

import pytest

from policies.engine.calls import Asker, Call, SessionView
from policies.engine.rules import (
    Layer,
    PolicyError,
    TeamSettings,
    compile_policy,
    evaluate,
    load_policy_set,
)
from policies.engine.rules.times import read_moment
from policies.engine.verdicts import NoteKind

ANN = Asker(
    *("Ann@Example.com", ("Contractors", "on-call"), "web", "bypassPermissions", "gpt-5.5"),
    read_moment("2026-12-31T23:30:00Z"),
)


def verdict(when, asker=ANN, session=None):
    rule = {"id": "r", "effect": "ask", "match": {"command": "ls"}, "when": when}
    rule["settings"] = {"people": ["ANN@example.com"]}
    layer = Layer(load_policy_set(json.dumps({"name": "n", "rules": [rule]})))
    call = Call("Bash", {"command": "ls A"}, "/work", asker=asker)
    return evaluate(compile_policy([], [layer], TeamSettings()), call, session or SessionView())


def holds(*given, **named):
    found = verdict(*given, **named)
    assert not [note for note in found.notes if note.kind is not NoteKind.REMARK]
    return found.outcome.stops


@pytest.mark.parametrize(
    "when",
    [
        'permission_mode == "bypassPermissions" && "contractors" in person.groups',
        'team == "web" && model.startsWith("gpt-")',
        'person.email == "ann@example.com"',
        '"ANN@example.com" == person.email && "A" in command.args',
        'person.email.endsWith("@Example.COM")',
        'person.email in ["bob@example.com", "Ann@EXAMPLE.com"]',
        "person.email in settings.people",
        "has(settings.people) == has(person.email)",
        r'person.email.matches(r"^\S+@EXAMPLE\.com$")',
        'person.groups.exists(g, g == "Admins" || g == "On-Call")',
        '["Admins", "CONTRACTORS"].exists(g, g in person.groups)',
        'command.args.exists(team, team == "A")',
        "now.getHours() == 23 && now.getDayOfWeek() == 4",
        'now.getHours("Europe/Berlin") == 0 && now.getDayOfWeek("Europe/Berlin") == 5',
        "now.getFullYear( 'europe/berlin' ) == 2027 && now.getMonth('Europe/Berlin') == 0",
        'now.getMinutes("Asia/Kolkata") == 0 && now.getHours("-08:00") == 15',
        'timestamp("2026-07-01T12:00:00Z").getHours("Europe/Berlin") == 14',
        'now > timestamp("2027-01-01T00:00:00+01:00")',
        'now - timestamp("2026-12-31T00:00:00Z") > duration("23h")',
        'script != "now.getHours(x)"',
        "session.usage.total_tokens == 0",
    ],
)
def test_a_condition_holds_and_its_opposite_does_not(when):
    assert holds(when)
    assert not holds(f"!({when})")


def test_nothing_holds_of_a_person_who_is_not_known():
    assert not holds('"contractors" in person.groups || person.email != ""', Asker())


def test_token_totals():
    session = SessionView(usage={"input_tokens": 5, "cache_read_input_tokens": 7})
    assert holds("session.usage.total_tokens == 12", session=session)
    assert holds("session.usage.input_tokens > session.usage.output_tokens", session=session)


def test_a_rule_on_the_model_steps_aside_only_if_the_lost_state_held_it():
    away = SessionView(available=False)
    assert holds('model != "opus"', session=away)
    [note] = verdict('model != "opus"', ANN._replace(model=""), away).notes
    assert note.kind is NoteKind.STEPPED_ASIDE


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ('now.getHours("Europe/Berlln") > 1', "Did you mean `Europe/Berlin`"),
        ('now.getHours("Berlin") > 1', "Did you mean `Europe/Berlin`"),
        ('now.getHours("../../etc/passwd") > 1', "unknown time zone"),
        ('now.getHours("localtime") > 1', "unknown time zone"),
        ('now.getHours("") > 1', "unknown time zone"),
        ("now.getHours(team) > 1", "takes a zone in quotes"),
        ('now > timestamp("2026-12-24")', "is not a timestamp"),
        ('now >= "2026-12-24"', "Compare it with `timestamp"),
        ('now - now > duration("1d")', "is not a duration"),
        ('"a" in person.group', "Did you mean `groups`"),
        ("session.usage.tokens > 1", "`session.usage` has no `tokens`"),
    ],
)
def test_a_mistake_is_found_when_the_set_loads(when, message):
    with pytest.raises(PolicyError, match=message):
        verdict(when)
