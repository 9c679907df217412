"""Policy files: loading and checking them, and judging a call by them."""

from policies.engine.rules.checking import check_policy_set, unknown_rule_ids
from policies.engine.rules.evaluation import effects_under, evaluate, judge
from policies.engine.rules.exemptions import check_exemption
from policies.engine.rules.loader import load_catalogue, load_policy_set
from policies.engine.rules.metering import Meter
from policies.engine.rules.model import RULES_VERSION, Layer, PolicySet, Profile, Rule, TeamSettings
from policies.engine.rules.playing import play
from policies.engine.rules.policy import (
    ActiveRule,
    Policy,
    RuleState,
    check_workspace_glob,
    compile_policy,
)
from policies.engine.rules.problems import PolicyError, Problem
from policies.engine.rules.remembering import remember
from policies.engine.rules.tracing import render_trace, trace

__all__ = [
    "RULES_VERSION",
    "ActiveRule",
    "Layer",
    "Meter",
    "Policy",
    "PolicyError",
    "PolicySet",
    "Problem",
    "Profile",
    "Rule",
    "RuleState",
    "TeamSettings",
    "check_exemption",
    "check_policy_set",
    "check_workspace_glob",
    "compile_policy",
    "effects_under",
    "evaluate",
    "judge",
    "load_catalogue",
    "load_policy_set",
    "play",
    "remember",
    "render_trace",
    "trace",
    "unknown_rule_ids",
]
