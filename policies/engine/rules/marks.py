"""The marks that every session gets from what its calls did, whichever rules are on."""

from functools import lru_cache

from policies.engine.calls import Call, SessionView
from policies.engine.effects import Access, Effects, HostEffect, ToolKind
from policies.engine.rules.evaluation import judge
from policies.engine.rules.model import PolicySet, TeamSettings
from policies.engine.rules.policy import Policy, compile_policy


def outside_hosts(effects: Effects) -> list[HostEffect]:
    local = ("localhost", "::1", "127.0.0.1", "0.0.0.0")
    return [at for at in effects.hosts if not (at.host in local or at.host.endswith(".localhost"))]


def brings_untrusted_text(effects: Effects) -> bool:
    if effects.kind is ToolKind.MCP or (effects.kind is ToolKind.FETCH and not effects.hosts):
        return True
    return any(not (at.command and at.command.program == "git") for at in outside_hosts(effects))


def reads_credentials(call: Call, effects: Effects, builtin: tuple[PolicySet, ...]) -> bool:
    """Whether the call reads a file that the built-in secrets rules list, even if they are off."""
    if not any(effect.access is Access.READ for effect in effects.paths):
        return False
    hits = judge(_secrets_policy(builtin), call, effects, SessionView()).hits
    return any(hit.rule in ("secrets.read", "secrets.upload") for hit in hits)


@lru_cache(maxsize=4)
def _secrets_policy(builtin: tuple[PolicySet, ...]) -> Policy:
    return compile_policy([pack for pack in builtin if pack.name == "secrets"], [], TeamSettings())
