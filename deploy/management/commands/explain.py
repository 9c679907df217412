import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from deploy.management.base import HookgateCommand, organization_named, read_text, team_named
from policies.effective import parsed, policy_of
from policies.engine.calls import Call, SessionView
from policies.engine.paths import Place
from policies.engine.rules import (
    Layer,
    Policy,
    Profile,
    TeamSettings,
    compile_policy,
    evaluate,
    render_trace,
    trace,
)
from policies.packs import builtin_sets


class Command(HookgateCommand):
    help = "Show the verdict on a command and its trace. The command is never run."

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
        verdict = evaluate(_policy(options), call, SessionView(seen=seen))
        if options["json"]:
            rule = verdict.lead.rule if verdict.lead else ""
            shown = {"verdict": verdict.outcome, "rule": rule, "trace": trace(verdict)}
            self.stdout.write(json.dumps(shown, indent=2))
        else:
            self.stdout.write(render_trace(trace(verdict)))


def _tool_input(tool: str, text: str) -> Any:
    if tool.lower() in ("bash", "powershell"):
        return {"command": text}
    try:
        return json.loads(text)
    except ValueError as error:
        raise CommandError(f"Give the input of {tool} as JSON: {error}.") from error


def _policy(options: dict[str, Any]) -> Policy:
    if not (options["org"] or options["team"]):
        layers = [Layer(parsed(read_text(name))) for name in options["policy"]]
        settings = TeamSettings(profile=Profile(options["profile"] or Profile.STANDARD))
        return compile_policy(builtin_sets(), layers, settings)
    if not (options["org"] and options["team"]) or options["policy"] or options["profile"]:
        raise CommandError("--org and --team go together, and without --policy or --profile.")
    return policy_of(team_named(organization_named(options["org"]), options["team"]))
