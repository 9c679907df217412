import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from approvals.decision.inputs import Caller
from approvals.holds.overrides import overrides_of
from approvals.simulation.sessions import caller_under, first_call
from deploy.management.base import HookgateCommand, organization_named, read_text, team_named
from policies.engine.calls import Call
from policies.engine.paths import Place
from policies.engine.rules import (
    Profile,
    TeamSettings,
    render_trace,
)
from policies.sets.compiled import LayerData, PolicySource
from policies.sets.effective import load_org_policy


class Command(HookgateCommand):
    help = "Show what a command gets as a session's first call, and why. It is never run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("command", help="shell text, a tool's input as JSON, or - for stdin")
        parser.add_argument("--tool", default="Bash", help="such as PowerShell or Write")
        parser.add_argument("--cwd", default=str(Path.cwd()))
        parser.add_argument("--workspace", default="", help="the project root (default: --cwd)")
        parser.add_argument("--seen", action="append", default=[], help="a path already read")
        parser.add_argument("--profile", choices=[*Profile], type=str.lower)
        parser.add_argument("--policy", action="append", default=[], help="add a policy file")
        parser.add_argument("--org", help="with --team: use that team's published policy")
        parser.add_argument("--team")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, command: str, tool: str, cwd: str, **options: Any) -> None:
        text = read_text("-") if command == "-" else command
        text = text.encode(errors="replace").decode()
        call = Call(tool, _tool_input(tool, text), cwd, options["workspace"])
        place = Place.of(cwd, call.workspace)
        seen = [place.resolve(path) for path in options["seen"]]
        judgement = first_call(_caller(options), call, seen)
        if options["json"]:
            self.stdout.write(json.dumps(asdict(judgement), indent=2))
            return
        self.stdout.write(render_trace(judgement.trace))
        if judgement.once:
            self.stdout.write(f"\n{judgement.rule} stops it only once: the same call then passes.")


def _tool_input(tool: str, text: str) -> Any:
    if tool.lower() in ("bash", "powershell"):
        return {"command": text}
    try:
        return json.loads(text)
    except ValueError as error:
        raise CommandError(f"Give the input of {tool} as JSON: {error}.") from error


def _caller(options: dict[str, Any]) -> Caller:
    if not (options["org"] or options["team"]):
        layers = tuple((LayerData(name), 0, read_text(name)) for name in options["policy"])
        settings = TeamSettings(profile=Profile(options["profile"] or Profile.STANDARD))
        return caller_under(PolicySource(settings, layers))
    if not (options["org"] and options["team"]) or options["policy"] or options["profile"]:
        raise CommandError("--org and --team go together, and without --policy or --profile.")
    team = team_named(organization_named(options["org"]), options["team"])
    source = load_org_policy(team.organization_id).source_for(team.id)
    return caller_under(source, overrides_of(team))
