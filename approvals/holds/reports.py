"""Reports of a wrong block, which can end as a test that keeps it from coming back."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from approvals.holds.common import AlreadyDecided, clean_text, was_stopped
from approvals.holds.exceptions import rules_named
from approvals.holds.models import Report
from approvals.holds.notifications import announcements
from audit.changes import record_change
from audit.models import Record
from policies.engine.rules import PolicyError
from policies.packs.checks import CHECKS
from policies.scenarios.scenario import Scenario
from policies.sets import publishing
from policies.sets.attaching import scenario_for_a_test
from policies.sets.rule_edits import with_test
from policies.tenants.access import require, require_unfrozen, team_of
from policies.tenants.models import Member, Role


@transaction.atomic
def report_wrong_block(record: Record, comment: str = "", *, actor: Member) -> Report:
    team = team_of(record.team_id, actor)
    if team is None or not was_stopped(record):
        raise ValidationError("No rule stopped this call.")
    require_reporter(record, actor)
    report, new = actor.organization.reports.get_or_create(
        record_id=record.id,
        defaults={
            "team": team,
            "reporter": actor.user,
            "rule": record.rule,
            "comment": clean_text(comment, actor),
        },
    )
    if not new:
        raise AlreadyDecided("This call has been reported already.")
    announcements.announce_report(report)
    _record(report, actor, "filed", comment=report.comment)
    return report


def require_reporter(record: Record, member: Member) -> None:
    if record.person_id != member.user_id:
        require(member, Role.REVIEWER, team_of(record.team_id, member))


def may_confirm(report: Report, member: Member) -> None:
    """Raise unless this reviewer may say that the block was wrong."""
    if member.user_id == report.reporter_id and not member.holds(Role.ADMIN, report.team):
        raise PermissionDenied("Someone else has to confirm your own report.")
    require_unfrozen(member)


@transaction.atomic
def settle(report: Report, confirmed: bool, note: str = "", *, actor: Member) -> None:
    require(actor, Role.REVIEWER, report.team)
    if confirmed:
        may_confirm(report, actor)
    state = Report.State.CONFIRMED if confirmed else Report.State.DISMISSED
    still_open = Report.objects.filter(pk=report.pk, state=Report.State.OPEN)
    settled = still_open.update(state=state, reviewer=actor.user, note=clean_text(note, actor))
    report.refresh_from_db()
    if not settled:
        raise AlreadyDecided(f"This report is already {report.state}.")
    _record(report, actor, state, note=report.note)


def _scenario_of(report: Report) -> tuple[Record, Scenario]:
    if report.rule in CHECKS:
        raise ValidationError(
            f"{report.rule} is decided in code, so it takes no tests."
            " An admin can tune it or switch it off."
        )
    if not rules_named(report.team, report.rule):
        raise ValidationError(f"{report.team} has no rule {report.rule!r} that takes tests.")
    record = Record.objects.filter(org_id=report.organization_id, id=report.record_id).first()
    if record is None or (scenario := scenario_for_a_test(record)) is None:
        raise ValidationError("The whole call is not kept, so it cannot become a test.")
    return record, scenario


def why_no_test(report: Report) -> str:
    """Why the call cannot be saved as a test. Empty if it can."""
    try:
        _scenario_of(report)
    except ValidationError as error:
        return error.messages[0]
    return ""


def _set_for(report: Report, record: Record) -> tuple[str, bool]:
    """The name of the set that takes its test, and whether the rule is that set's own."""
    source = record.content["why"]["source"]
    if source == "builtin":
        return f"{report.team.slug}-wrong-blocks", False
    return source.rpartition("@")[0], True


def require_saver(report: Report, actor: Member) -> None:
    """For a report whose call can be written as a test."""
    name, _ = _set_for(report, _scenario_of(report)[0])
    if stored := publishing.find_set(report.organization.policy_sets.all(), name):
        publishing.require_editor(stored, actor)


@transaction.atomic
def save_as_test(report: Report, *, actor: Member) -> None:
    """Put the call in a draft as one that must pass, so publishing it needs the rule fixed.

    A built-in rule cannot be edited, so its test goes in a set of the team's, beside the `tune`
    that will fix it.
    """
    require(actor, Role.ADMIN, report.team)
    organization = report.organization
    organization.announce_change()
    report.refresh_from_db()
    if report.saved_in:
        raise AlreadyDecided(f"It is already a test in {report.saved_in}.")
    if report.state != Report.State.CONFIRMED:
        raise ValidationError("Confirm the report first.")
    record, scenario = _scenario_of(report)
    name, own_rule = _set_for(report, record)
    stored = publishing.find_set(organization.policy_sets.all(), name)
    draft = stored.draft if stored else f"name: {name}\n"
    draft = with_test(draft, report.rule if own_rule else None, scenario.as_test("pass"))
    try:
        saved = publishing.save_draft(organization, draft, actor=actor)
    except PolicyError as error:
        raise ValidationError(f"The call cannot be written as a test. {error}") from error
    if stored is None:
        publishing.set_keeper(saved, report.team, True)
    report.saved_in = name
    report.save(update_fields=["saved_in"])
    _record(report, actor, "saved", policy_set=name)


def _record(report: Report, actor: Member, event: str, **facts: object) -> None:
    facts |= {"report": report.id, "decision": report.record_id}
    record_change(
        report.organization_id, actor, f"report.{event}", str(report), team=report.team, after=facts
    )
