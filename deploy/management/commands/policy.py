import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.db import transaction

from deploy.management.base import HookgateCommand, organization_named, read_text, team_named
from policies.ecc import report
from policies.ecc.hooks import read_hooks
from policies.ecc.plan import plan_for
from policies.engine.rules import PolicyError, Problem, check_policy_set
from policies.engine.rules.model import RULES_VERSION
from policies.models import StoredSet, Version
from policies.packs import builtin_sets
from policies.sets import publishing
from policies.sets.applying import apply_file
from policies.sets.compiled import parsed
from policies.sets.effective import known_sets
from policies.sets.vetting import vet, warnings_of
from policies.teams.switches import set_switches
from policies.tenants.models import Organization
from policies.tenants.trail import secret_patterns_of


class Command(HookgateCommand):
    help = "Test, publish, assign and export policy sets."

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
        apply.add_argument("file", metavar="FILE", help="- is standard input")
        apply.add_argument("--note", default="", help="why it changed")
        apply.add_argument("--draft", action="store_true", help="only save it as the draft")
        apply.add_argument(
            "--replace-draft", action="store_true", help="drop what people have saved in the draft"
        )
        publish = action("publish", "Publish a set's draft.")
        publish.add_argument("--note", default="", help="why it changed")
        for assigning in (apply, action("assign", "Assign a published set.")):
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
        organization = organization_named(options.org) if options.org else None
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
            self.stdout.write(_standing(stored))

    def do_apply(self, organization: Organization, options: Namespace) -> None:
        source = read_text(options.file)
        if options.draft and (options.team or options.baseline is not None):
            raise CommandError("A draft applies to nobody: leave out --team and --baseline.")
        with transaction.atomic():
            stored, remark = apply_file(
                organization,
                source,
                options.note,
                publish=not options.draft,
                replace_draft=options.replace_draft,
                baseline=options.baseline,
            )
            if not options.draft:
                _assign(stored, options)
        self.stdout.write(f"{_standing(stored)}\n{remark}".strip())
        if options.draft:
            vetted = vet(parsed(source), organization)
            self._warn(stored.name, vetted.problems + vetted.warnings)
        else:
            self._warn(stored.name, warnings_of(stored))

    def _report(self, stored: StoredSet) -> None:
        self.stdout.write(_standing(stored))
        self._warn(stored.name, warnings_of(stored))

    def _warn(self, name: str, warnings: Iterable[Problem]) -> None:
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
            _assign(stored, options)
        self._report(stored)

    def do_unassign(self, organization: Organization, options: Namespace) -> None:
        stored = _set(organization, options)
        publishing.unassign(stored, team_named(organization, options.team), actor=None)
        self.stdout.write(_standing(stored))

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


def _assign(stored: StoredSet, options: Namespace) -> None:
    if options.baseline is not None:
        publishing.set_baseline(stored, options.baseline, actor=None)
    if (options.workspace or options.repo or options.dry_run) and not options.team:
        raise CommandError(
            "--workspace, --repo and --dry-run describe an assignment: give --team too."
        )
    for slug in options.team:
        publishing.assign(
            stored,
            team_named(stored.organization, slug),
            workspace_glob=options.workspace,
            repo_glob=options.repo,
            dry_run=options.dry_run,
            actor=None,
        )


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


def _standing(stored: StoredSet) -> str:
    places = ["every team, as a baseline"] if stored.baseline else []
    for one in stored.assignments.select_related("team").order_by("team__slug"):
        where = f" in {one.where}" if one.where else ""
        places.append(f"{one.team}{where}{' (dry run)' if one.dry_run else ''}")
    if stored.current is None:
        return f"{stored} is a draft, and has never been published."
    draft = " Its draft has unpublished changes." if stored.draft != stored.current.source else ""
    return f"{stored.current} applies to {'; '.join(places) or 'no team yet'}.{draft}"
