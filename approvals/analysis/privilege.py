"""`analysis.privilege`: sudo, and changes of owner or mode outside the workspace."""

from collections.abc import Iterator

from approvals.analysis.tally import Stored
from audit.findings import finding_for
from audit.models import Finding
from policies.engine.effects import How
from policies.engine.paths import Zone
from policies.engine.rules import ActiveRule

_ELEVATORS = frozenset({"sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runas", "gsudo"})
_CHANGERS = frozenset({"chmod", "chown", "chgrp", "chattr", "setfacl", "icacls", "takeown"})


def find(stored: Stored, rule: ActiveRule) -> Iterator[Finding]:
    if not stored.ran:
        return
    record, effects = stored.record, stored.effects
    seen: dict[str, str] = {}
    for command in effects.commands:
        if command.program in _ELEVATORS:
            started = (
                one.program for one in effects.commands if one.via[-1:] == (command.program,)
            )
            program = next(started, "a command")[:100]
            seen[f"{command.program} {program}"] = f"The agent ran {program} with {command.program}"
    for effect in effects.paths:
        if effect.how is How.METADATA and effect.command and effect.command.program in _CHANGERS:
            path, program = effect.path[:200], effect.command.program
            if effects.place.zone(effect.path) in (Zone.ROOT, Zone.HOME, Zone.OUTSIDE):
                seen[path] = f"The agent ran {program} on {path}, outside the workspace"
    for about, title in list(seen.items())[:10]:
        yield finding_for(record, rule.id, Finding.Severity.MEDIUM, title, about=about)
