"""Sessions that have written some scripts."""

import re
from functools import cache

from policies.engine.rules import Layer, TeamSettings, compile_policy, load_policy_set
from tests.bench.accuracy import standard_policy
from tests.support.sessions import PROJECT, Played


@cache
def _policy(rules):
    if not rules:
        return standard_policy()
    return compile_policy([], [Layer(load_policy_set(rules))], TeamSettings())


def session(files, rules=""):
    played = Played(_policy(rules))
    for path, text in files.items():
        played.wrote(f"{PROJECT}/{path}", text)
    return played


def stopped_at(played, command):
    """The place that the denial names; None if the call passes."""
    verdict = played.ask(command)
    if not verdict.outcome.stops:
        return None
    place = re.search(r"\(([^()]*)\)\Z", verdict.lead.matched)
    return place[1] if place else verdict.lead.matched
