import json
import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.db import transaction

from approvals.simulation.replay import advance
from deploy.management import plans
from deploy.management.base import HookgateCommand, organization_named, read_text, team_named
from deploy.management.remote import URL_HELP, Exit, Failure, Remote
from policies.ecc import report
from policies.ecc.hooks import read_hooks
from policies.ecc.plan import plan_for
from policies.engine.rules import PolicyError, Problem, check_policy_set
from policies.engine.rules.model import RULES_VERSION
from policies.engine.rules.schema import policy_schema
from policies.models import StoredSet, Version
from policies.packs import builtin_sets
from policies.replay import runs
from policies.replay.models import Replay
from policies.replay.report import totals_of
from policies.sets import publishing
from policies.sets.applying import Placement, apply_and_assign, standing
from policies.sets.compiled import parsed
from policies.sets.effective import known_sets
from policies.sets.planning import plan_file
from policies.sets.vetting import vet, warnings_of
from policies.teams.switches import set_switches
from policies.tenants.models import Organization
from policies.tenants.trail import secret_patterns_of

#: A plan as the API gives it, and how to get the latest totals of its replay.
Planned = tuple[dict[str, Any], Callable[[], dict[str, Any]]]


class Command(HookgateCommand):
    help = "Test, plan, publish, assign and export policy sets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        def action(name: str, does: str, *, named: bool = True) -> ArgumentParser:
            added: ArgumentParser = actions.add_parser(name, help=does, description=does)
            if named:
                added.add_argument("name", nargs="?", help="the set; optional if there is one")
            added.add_argument("--org", required=name != "test")
            return added

        test = action("test", "Check policy files and run their tests.", named=False)
        test.add_argument("files", nargs="+", metavar="FILE")
        test.add_argument("--baseline", action=BooleanOptionalAction, help="check it as a baseline")
        action("list", "List the sets and where they apply.", named=False)

        apply = action("apply", "Publish a policy file, and assign it.", named=False)
        apply.add_argument("--note", default="", help="why it changed")
        apply.add_argument("--draft", action="store_true", help="only save it as the draft")
        plan = action("plan", "Show what `apply` would change, and replay it.", named=False)
        plan.add_argument("--days", type=int, default=runs.USUAL_DAYS, help="of calls to replay")
        plan.add_argument("--wait", type=int, default=600, metavar="SECONDS", help="for the replay")
        plan.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
        for reading in (apply, plan):
            reading.add_argument("file", metavar="FILE", help="- is standard input")
            reading.add_argument("--url", help=URL_HELP)
            reading.add_argument(
                "--replace-draft", action="store_true", help="drop what people saved in the draft"
            )
        actions.add_parser("schema", help="Print the JSON Schema of a policy file.")
        publish = action("publish", "Publish a set's draft.")
        publish.add_argument("--note", default="", help="why it changed")
        for assigning in (apply, plan, action("assign", "Assign a published set.")):
            assigning.add_argument("--team", action="append", default=[], help="can be repeated")
            assigning.add_argument("--workspace", default="", metavar="GLOB", help="only there")
            assigning.add_argument(
                "--repo", default="", metavar="GLOB", help="only there, and where it is unknown"
            )
            assigning.add_argument("--dry-run", action="store_true", help="record, do not enforce")
            assigning.add_argument(
                "--baseline", action=BooleanOptionalAction, help="for every team; can lock rules"
            )
        action("unassign", "Take a set from a team.").add_argument("--team", required=True)

        export = action("export", "Print a set as it was written.")
        export.add_argument("--team", help="look among this team's sets")
        export.add_argument("--at", metavar="VERSION", help="a number, or draft")
        action("history", "List a set's versions.")
        diff = action("diff", "Show what changed (default: in the latest version).")
        diff.add_argument("--from", dest="old", metavar="VERSION")
        diff.add_argument("--to", dest="new", metavar="VERSION", help="a number, or draft")
        rollback = action("rollback", "Publish an earlier version again.")
        rollback.add_argument("--to", required=True, metavar="VERSION")
        rollback.add_argument("--note", default="")

        does = (
            "Set a team to match ECC's hooks and this shell's ECC_HOOK_PROFILE,"
            " ECC_DISABLED_HOOKS, ECC_DRY_RUN and ECC_GATEGUARD."
        )
        ecc = action("import-ecc", does, named=False)
        ecc.add_argument("file", metavar="FILE", help="ECC's hooks.json; - is standard input")
        ecc.add_argument("--team", required=True)
        ecc.add_argument("--preview", action="store_true", help="only say what it would do")

    def handle(self, *args: Any, **given: Any) -> None:
        options = Namespace(**given)
        # An empty --url, as from a variable that CI did not set, must not mean this machine.
        here = given.get("url") is None and (options.action != "test" or options.org)
        organization = organization_named(options.org) if here and "org" in given else None
        getattr(self, f"do_{options.action.replace('-', '_')}")(organization, options)

    def do_test(self, organization: Organization | None, options: Namespace) -> None:
        published = known_sets(organization) if organization else builtin_sets()
        accepted = organization.accepted_rules if organization else RULES_VERSION
        refused = []
        for name in options.files:
            try:
                policy_set = parsed(read_text(name))
                others = [
                    one for one in published if one.name.casefold() != policy_set.name.casefold()
                ]
                check_policy_set(policy_set, others, accepted, secret_patterns_of(organization))
                vetted = vet(policy_set, organization, options.baseline)
                if vetted.problems:
                    raise PolicyError(vetted.problems)
            except PolicyError as error:
                refused.append(f"{name} was refused.\n{error}")
            else:
                tests = sum(len(rule.tests) for rule in policy_set.rules)
                found = "can be published, with warnings" if vetted.warnings else "is sound"
                self.stdout.write(
                    f"{name} {found}. Rules: {len(policy_set.rules)}. Tests: {tests}."
                )
                self._warn(name, vetted.warnings)
        if refused:
            raise CommandError("\n".join(refused))

    def do_list(self, organization: Organization, options: Namespace) -> None:
        for stored in organization.policy_sets.select_related("current"):
            self.stdout.write(standing(stored))

    def do_apply(self, organization: Organization | None, options: Namespace) -> None:
        given = {"source": read_text(options.file), "replace_draft": options.replace_draft}
        given |= {"note": options.note, "draft": options.draft}
        if organization:
            placement = _placement(organization, options)
            applied = asdict(
                apply_and_assign(organization, placement=placement, **given, actor=None)
            )
        else:
            remote, body = Remote(options.url, options.org), given | _terms(options)
            try:
                applied = remote.ask("policy-sets/apply", body, expect="standing")
            except Failure as error:
                if error.returncode != Exit.UNAVAILABLE:
                    raise
                again = "It is safe to apply the file again, whether or not this took effect."
                raise Failure(Exit.UNAVAILABLE, f"{error} {again}") from None
        self.stdout.write(f"{applied['standing']}\n{applied['remark']}".strip())
        self._warn(applied["name"], applied["warnings"])

    def do_plan(self, organization: Organization | None, options: Namespace) -> None:
        given = {"source": read_text(options.file), "replace_draft": options.replace_draft}
        if organization:
            plan, look = _plan_here(organization, given, options)
        else:
            plan, look = _plan_there(Remote(options.url, options.org), given, options)
        if plan["replay"]:
            plan["replay"] = plans.follow(plan["replay"], look, options.wait)
        self.stdout.write(json.dumps(plan, indent=2) if options.json else plans.markdown(plan))
        if plan["replay"] and plan["replay"]["state"] != Replay.State.DONE:
            advice = "Check `hookgate status` on the server, or give fewer --days or more --wait."
            raise Failure(Exit.UNAVAILABLE, f"The replay did not finish. {advice}")

    def do_schema(self, organization: None, options: Namespace) -> None:
        self.stdout.write(json.dumps(policy_schema(), indent=2))

    def _report(self, stored: StoredSet) -> None:
        self.stdout.write(standing(stored))
        self._warn(stored.name, warnings_of(stored))

    def _warn(self, name: str, warnings: Iterable[Problem | str]) -> None:
        for warning in warnings:
            self.stderr.write(f"Warning: {name}, {warning}")

    def do_publish(self, organization: Organization, options: Namespace) -> None:
        stored = _set(organization, options)
        publishing.publish(stored, options.note, actor=None)
        self._report(stored)

    def do_assign(self, organization: Organization, options: Namespace) -> None:
        if not options.team and options.baseline is None:
            raise CommandError("Give --team, --baseline or --no-baseline.")
        stored = _set(organization, options)
        with transaction.atomic():
            _placement(organization, options).assign(stored, None)
        self._report(stored)

    def do_unassign(self, organization: Organization, options: Namespace) -> None:
        stored = _set(organization, options)
        publishing.unassign(stored, team_named(organization, options.team), actor=None)
        self.stdout.write(standing(stored))

    def do_export(self, organization: Organization, options: Namespace) -> None:
        stored = _set(organization, options, team=options.team)
        source = stored.draft if options.at == "draft" else _version(stored, options.at).source
        self.stdout.write(source, ending="")

    def do_history(self, organization: Organization, options: Namespace) -> None:
        for version in _set(organization, options).versions.reverse():
            when = f"{version.published_at:%Y-%m-%d %H:%M} UTC"
            self.stdout.write(f"{version}  {when}  {version.author}  {version.note}".rstrip())

    def do_diff(self, organization: Organization, options: Namespace) -> None:
        stored = _set(organization, options)
        new = stored if options.new == "draft" else _version(stored, options.new)
        if options.old:
            old: Version | None = _version(stored, options.old)
        elif isinstance(new, Version):
            old = stored.versions.filter(number=new.number - 1).first()
        else:
            old = stored.current
        self.stdout.write(publishing.diff(old, new) or "They are the same.")

    def do_rollback(self, organization: Organization, options: Namespace) -> None:
        version = _version(_set(organization, options), options.to)
        publishing.roll_back(version, options.note, actor=None)
        self._report(_set(organization, options))

    def do_import_ecc(self, organization: Organization, options: Namespace) -> None:
        team = team_named(organization, options.team)
        try:
            hooks = read_hooks(read_text(options.file))
        except ValidationError as error:
            raise CommandError(f"{options.file} was refused. {error.message}") from error
        plan = plan_for(team, hooks, os.environ)
        before = {name: getattr(team, name) for name in plan.switches}
        with transaction.atomic():
            set_switches(team, plan.switches, actor=None)
            lines = list(report.lines(plan, team, before))
            transaction.set_rollback(options.preview)
        done = "Nothing was changed." if options.preview else f"The team {team} is set to match."
        self.stdout.write("\n".join([*lines, "", done]))


def _placement(organization: Organization, options: Namespace) -> Placement:
    teams = [team_named(organization, slug) for slug in options.team]
    return Placement(teams, options.workspace, options.repo, options.dry_run, options.baseline)


def _terms(options: Namespace) -> dict[str, Any]:
    """A placement as the API takes it."""
    return {
        "teams": options.team,
        "workspace_glob": options.workspace,
        "repo_glob": options.repo,
        "dry_run": options.dry_run,
        "baseline": options.baseline,
    }


def _plan_here(organization: Organization, given: dict[str, Any], options: Namespace) -> Planned:
    plan = plan_file(organization, placement=_placement(organization, options), **given, actor=None)
    replay = runs.start_planned(organization, plan, options.days, actor=None)

    def look() -> dict[str, Any]:
        assert replay
        advance(replay.id)
        replay.refresh_from_db()
        return totals_of(replay)

    shown = {"before": plan.before, "applied": asdict(plan.applied), "diff": plan.diff}
    return {**shown, "replay": replay and totals_of(replay)}, look


def _plan_there(remote: Remote, given: dict[str, Any], options: Namespace) -> Planned:
    body = given | _terms(options) | {"days": options.days}
    plan = remote.ask("policy-sets/plan", body, expect="diff")
    return plan, lambda: remote.ask(f"plan-replays/{plan['replay']['id']}", expect="state")


def _set(organization: Organization, options: Namespace, team: str | None = None) -> StoredSet:
    sets = organization.policy_sets.all()
    if team:
        sets = sets.filter(assignments__team=team_named(organization, team)).distinct()
    found = [one for one in sets if not options.name or one.name.lower() == options.name.lower()]
    if len(found) != 1:
        known = ", ".join(one.name for one in sets) or "none"
        problem = f"There is no set {options.name!r}" if options.name else "Name a set"
        raise CommandError(f"{problem}. The sets are: {known}.")
    return found[0]


def _version(stored: StoredSet, number: str | None) -> Version:
    """The set's version with this number, or its current version if none is given."""
    versions = {str(version.number): version for version in stored.versions.all()}
    if found := versions.get(number) if number else stored.current:
        return found
    known = ", ".join(versions) or "none"
    raise CommandError(f"{stored} has no version {number or 'yet'}. Its versions are: {known}.")
