"""Publishing a draft, and the versions that came of it."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from frontend.pages.base import org_page, post_data, takes
from frontend.pages.policies import show_set
from policies.engine.rules import PolicyError
from policies.models import StoredSet
from policies.replay.report import report_on
from policies.replay.runs import replays_for
from policies.sets import drafts, publishing
from policies.sets.publishing import NOTE_LIMIT, Stale, require_editor, sets_for
from policies.sets.vetting import warnings_of
from policies.tenants.access import teams_run_by
from policies.tenants.models import Member, Role


class RevisionForm(forms.Form):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    note = forms.CharField(
        required=False, max_length=NOTE_LIMIT, help_text="Why it changes. Kept with the version."
    )

    def refuse(self, error: Exception, revision: int) -> int:
        """Show the error, move the form to `revision`, and return the HTTP status."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["revision"] = revision
        if isinstance(error, Stale):
            self.add_error(None, f"{error} Nothing was done. This page shows it as it is now.")
            return 409
        self.add_error(None, f"It cannot be published. {error}")
        return 400


class PublishForm(RevisionForm):
    teams: forms.Field = forms.ModelMultipleChoiceField(
        None,
        required=False,
        to_field_name="slug",
        widget=forms.CheckboxSelectMultiple,
        label="Assign it to",
        help_text="No team follows this set yet.",
    )
    dry_run = forms.BooleanField(
        required=False, help_text="For those teams, record what it would stop, and stop nothing."
    )
    baseline = forms.BooleanField(
        required=False,
        label="Make it a baseline",
        help_text="It then applies to every team, present and future, and its locks count.",
    )


def _in_dry_run(stored: StoredSet) -> list[str]:
    if stored.baseline:
        teams = stored.organization.teams.filter(dry_run=True)
        return list(teams.values_list("slug", flat=True))
    trying = stored.assignments.filter(Q(dry_run=True) | Q(team__dry_run=True))
    return sorted(set(trying.values_list("team__slug", flat=True)))


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def publish(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    require_editor(stored, member)
    form = PublishForm(post_data(request), initial={"revision": stored.revision})
    form.fields["teams"].queryset = teams_run_by(member)  # type: ignore[attr-defined]
    if not form.is_bound and (stored.baseline or stored.assignments.all()):
        del form.fields["teams"], form.fields["dry_run"]
    may_be_baseline = member.holds(Role.ADMIN) and not stored.baseline
    if not (form.is_bound or may_be_baseline):
        del form.fields["baseline"]
    status = None
    if form.is_valid():
        try:
            version = publishing.publish_to(stored, **form.cleaned_data, actor=member)
        except (Stale, PolicyError) as error:
            status = form.refuse(error, stored.revision)
        except ValidationError as error:
            form.add_error(None, error.messages)
            stored = sets_for(member).get(id=id)
        else:
            bound = stored.baseline or stored.assignments.exists()
            then = "Agents follow it within a second." if bound else "No team follows it yet."
            messages.success(request, f"Published {version}. {then}")
            if trying := ", ".join(_in_dry_run(stored)):
                messages.warning(request, f"It is in dry run for {trying}.")
            route = "policy-versions" if bound else "policy-teams"
            return redirect(route, member.organization.slug, id)
    replays = replays_for(member).filter(policy_set=stored, source=stored.draft, state="done")
    replay = replays.order_by("id").last()
    checked = drafts.check(stored.draft, actor=member)
    only_as_baseline = (
        may_be_baseline
        and checked.problems
        and not drafts.check(stored.draft, baseline=True, actor=member).problems
    )
    return show_set(
        request,
        member,
        stored,
        "policies/publish.html",
        status=status,
        form=form,
        diff=publishing.diff(stored.current, stored),
        checked=checked,
        only_as_baseline=only_as_baseline,
        replay=replay,
        report=replay and report_on(replay),
    )


@require_POST
@org_page
def discard(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    require_editor(stored, member)
    if not (form := RevisionForm(request.POST)).is_valid():
        raise ValidationError("The page is incomplete. Open it again.")
    try:
        drafts.discard_draft(stored, revision=form.cleaned_data["revision"], actor=member)
    except Stale as error:
        messages.error(request, f"{error} Nothing was discarded.")
        return redirect("policy-publish", member.organization.slug, id)
    messages.success(request, f"The draft of {stored} is discarded.")
    return redirect("policies", member.organization.slug)


@require_safe
@org_page
def listing(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    versions = stored.versions.reverse().defer("source")
    return show_set(
        request,
        member,
        stored,
        "policies/versions.html",
        versions=versions,
        warnings=warnings_of(stored),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes("from")
def detail(request: HttpRequest, member: Member, id: UUID, number: int) -> HttpResponse:
    """Show a version. A POST rolls the set back to it."""
    stored = get_object_or_404(sets_for(member), id=id)
    version = get_object_or_404(stored.versions, number=number)
    form = RevisionForm(post_data(request), initial={"revision": stored.revision})
    if form.is_bound:
        require_editor(stored, member)
    status = None
    if form.is_valid():
        try:
            restored = publishing.roll_back(version, **form.cleaned_data, actor=member)
        except (Stale, PolicyError) as error:
            status = form.refuse(error, stored.revision)
        else:
            kept = " Your unpublished draft is kept." * stored.unpublished
            messages.success(request, f"Rolled back: {restored} has version {number}'s text.{kept}")
            return redirect("policy-versions", member.organization.slug, id)
    numbers = [str(one) for one in stored.versions.values_list("number", flat=True)]
    wanted = request.GET.get("from", str(number - 1))
    if wanted not in (*numbers, "0", ""):
        raise ValidationError({"from": "There is no such version."})
    old = stored.versions.get(number=wanted) if wanted in numbers else None
    return show_set(
        request,
        member,
        stored,
        "policies/version.html",
        status=status,
        version=version,
        form=form,
        old=old,
        others=[one for one in numbers if one != str(number)],
        diff=publishing.diff(old, version),
        undoing=publishing.diff(stored.current, version),
    )
