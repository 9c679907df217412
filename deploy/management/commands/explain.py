import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from approvals.clients.events import Malformed
from approvals.decision.inputs import Caller
from approvals.decision.parsing import decode
from approvals.holds.overrides import overrides_of
from approvals.simulation.sessions import caller_under, judge_in
from approvals.simulation.typed import around
from deploy.management.base import HookgateCommand, organization_named, read_text, team_named
from deploy.management.remote import URL_HELP, Exit, Failure, Remote
from policies.engine.calls import Call, prompt_call
from policies.engine.paths import is_relative
from policies.engine.rules import (
    Profile,
    TeamSettings,
    render_trace,
)
from policies.engine.rules.examples import folders
from policies.scenarios.scenario import Scenario
from policies.sets.compiled import LayerData, PolicySource
from policies.sets.effective import load_org_policy
from policies.tenants.models import Member


class Command(HookgateCommand):
    help = "Show what a command gets after any earlier steps, and why. It is never run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("command", help="shell text, a tool's input as JSON, or - for stdin")
        parser.add_argument("--tool", default="Bash", help="such as PowerShell or Write")
        parser.add_argument("--prompt", action="store_true", help="the text is a prompt")
        parser.add_argument("--cwd", default=str(Path.cwd()), help="may be relative to the project")
        parser.add_argument("--workspace", default="", help="the project root (default: --cwd)")
        parser.add_argument("--seen", action="append", default=[], help="a path already read")
        many: dict[str, Any] = {"action": "append", "default": []}
        parser.add_argument("--before", **many, metavar="COMMAND", help="an earlier command")
        parser.add_argument(
            "--steps", metavar="FILE", help="earlier steps, as a test's `before` lists them"
        )
        parser.add_argument(
            "--context",
            **many,
            metavar="KEY=VALUE",
            help="such as branch=main, kube_context=prod or remotes.origin=URL; or a JSON object",
        )
        parser.add_argument("--mark", **many, dest="marks", help="a mark that the session has")
        parser.add_argument("--usage", **many, metavar="KEY=N", help="such as input_tokens=9000")
        parser.add_argument("--person", help="the email address of who asks")
        parser.add_argument("--group", **many, dest="groups", help="one of that person's groups")
        parser.add_argument("--permission-mode")
        parser.add_argument("--model")
        parser.add_argument("--now", help="such as '2026-12-24 18:00 Europe/Berlin'")
        parser.add_argument("--profile", choices=[*Profile], type=str.lower)
        parser.add_argument("--policy", action="append", default=[], help="add a policy file")
        parser.add_argument("--org", help="with --team: use that team's published policy")
        parser.add_argument("--team")
        parser.add_argument("--url", help=f"with --org: {URL_HELP}")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, command: str, tool: str, cwd: str, **options: Any) -> None:
        text = read_text("-") if command == "-" else command
        text = text.encode(errors="replace").decode()
        workspace = options["workspace"]
        if workspace and is_relative(workspace):
            workspace = str(Path(workspace).absolute())
        cwd, workspace = folders(cwd, workspace, str(Path.cwd()))
        if options["prompt"]:
            call = prompt_call(text, cwd, workspace)
        else:
            call = Call(tool, _tool_input(tool, text), cwd, workspace)
        around_it = _around(options)
        scenario = around(call, around_it)
        if options["url"] is None:
            judgement = _judge_here(scenario, options)
        else:
            judgement = _judge_there(scenario, around_it, options)
        if options["json"]:
            self.stdout.write(json.dumps(judgement, indent=2))
            return
        self.stdout.write(render_trace(judgement["trace"]))
        if judgement["once"]:
            self.stdout.write(
                f"\n{judgement['rule']} stops it only once: the same call then passes."
            )
        for one in judgement["stopped_steps"]:
            self.stdout.write(
                f"\nStep {one['step']} would itself get {one['verdict']} by {one['rule']}."
                " It counts here as having run."
            )


def _judge_here(scenario: Scenario, options: dict[str, Any]) -> dict[str, Any]:
    scenario.call.asker = scenario.call.asker._replace(team=(options["team"] or "").lower())
    caller = _caller(options)
    if options["org"]:
        scenario = scenario.with_groups(Member.objects.filter(organization__slug=options["org"]))
    return asdict(judge_in(caller, scenario))


def _judge_there(
    scenario: Scenario, around_it: dict[str, Any], options: dict[str, Any]
) -> dict[str, Any]:
    if not options["org"] or options["policy"] or options["profile"]:
        raise Failure(Exit.USAGE, "--url needs --org, and goes without --policy or --profile.")
    call = scenario.call
    body = around_it | {
        "text": json.dumps(call.input if call.prompt else {"tool": call.tool, "input": call.input}),
        "team": (options["team"] or "").lower(),
        "client": call.client,
        "cwd": call.cwd,
        "workspace": call.workspace,
        "before": [
            {key: getattr(step, key) for key in ("tool", "input", "output", "cwd", "failed")}
            for step in scenario.before
        ],
    }
    given = {key: value for key, value in body.items() if value}
    trial = Remote(options["url"], options["org"]).ask("playground", given, expect="published")
    return dict(trial["published"])


def _around(options: dict[str, Any]) -> dict[str, Any]:
    """The session and the asker, under the names that the playground takes."""
    usage = _pairs("--usage", options["usage"])
    if not all(str(tokens).isdecimal() and len(str(tokens)) < 16 for tokens in usage.values()):
        raise CommandError("--usage takes whole numbers, as in input_tokens=9000.")
    if options["before"] and options["steps"]:
        raise CommandError("Give the earlier steps either with --before or with --steps.")
    context = _pairs("--context", options["context"])
    named = [key for key in context if key.startswith("remotes.")]
    if remotes := {key.removeprefix("remotes."): context.pop(key) for key in named}:
        context["remotes"] = remotes
    as_typed = ("seen", "marks", "person", "groups", "permission_mode", "model", "now")
    return {
        "before": read_text(options["steps"]) if options["steps"] else options["before"],
        "context": context,
        "usage": {name: int(tokens) for name, tokens in usage.items()},
        **{name: options[name] for name in as_typed},
    }


def _pairs(flag: str, values: list[str]) -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for text in values:
        key, equals, value = text.partition("=")
        if text.lstrip().startswith("{"):
            try:
                pairs |= decode(text.encode(errors="replace"))
            except Malformed as error:
                raise CommandError(f"{flag} cannot be read: {error}.") from None
        elif equals:
            pairs[key.strip()] = value.strip().encode(errors="replace").decode()
        else:
            raise CommandError(f"{flag} takes KEY=VALUE, or a JSON object.")
    return pairs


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
    policy = load_org_policy(team.organization_id)
    return caller_under(policy.source_for(team.id), overrides_of(team), policy.secret_patterns)
