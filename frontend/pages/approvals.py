from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_safe

from approvals.holds import allowances, reviews
from approvals.holds.access import approvals_for, may_stop
from approvals.holds.exceptions import Suspensions
from approvals.holds.models import Approval
from approvals.holds.statistics import PERIOD, figures_by_rule
from frontend.pages.base import org_page, show, takes, unchanged, version_of
from frontend.queries import downloads
from frontend.queries.lists import ApprovalFilter
from frontend.queries.paging import PageForm, page_of
from frontend.queries.parameters import in_url
from policies.tenants.access import decisions_for
from policies.tenants.models import Member, Role

LAST_STEPS = 8
INBOX_LIMIT = 100


class DecisionForm(forms.Form):
    #: The action is `reject`, `withdraw`, `allow`, or the minutes to approve for (0 for once).
    action = forms.RegexField(r"^(reject|withdraw|allow|[0-9]{1,4})\Z")
    note = forms.CharField(required=False)
    #: What `allow` allows for the session.
    rule = forms.CharField(required=False, max_length=200)
    minutes = forms.IntegerField(required=False, min_value=1, max_value=allowances.MINUTES_LIMIT)


@require_safe
@org_page
@takes(ApprovalFilter, PageForm)
def inbox(request: HttpRequest, member: Member) -> HttpResponse:
    filters = ApprovalFilter(request.GET, approvals_for(member).defer("body"))
    approvals = filters.rows
    pending = approvals.filter(state=Approval.State.PENDING)
    only_pending = filters.chosen.get("state") == Approval.State.PENDING
    page = page_of(pending, request.GET) if only_pending else None
    waiting = page.rows if page else list(pending.order_by("-id")[:INBOX_LIMIT])
    count = pending.count()
    # The second count changes when a decided request is used or withdrawn.
    version = version_of(count, approvals.filter(live=True).count(), *map(_standing, waiting))
    if unchanged(request, version):
        return HttpResponse(status=204)
    page = page or page_of(approvals.exclude(state=Approval.State.PENDING), request.GET)
    return show(
        request,
        member,
        "approvals/list.html",
        waiting=waiting,
        count=count,
        page=page,
        only_pending=only_pending,
        filters=filters,
        version=version,
    )


@require_GET
@org_page
@takes(ApprovalFilter)
def export(request: HttpRequest, member: Member) -> Any:
    filters = ApprovalFilter(request.GET, approvals_for(member))
    return downloads.table(request, member, "approvals", filters)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    approval = get_object_or_404(approvals_for(member), id=id)
    if request.method == "POST":
        form = DecisionForm(request.POST)
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        action, note = form.cleaned_data["action"], form.cleaned_data["note"]
        if action == "reject":
            reviews.reject(approval, note, actor=member)
        elif action == "withdraw":
            reviews.withdraw(approval, actor=member)
        elif action == "allow":
            minutes = form.cleaned_data["minutes"] or allowances.DEFAULT_MINUTES
            terms = note, minutes, form.cleaned_data["rule"]
            if not allowances.allow(approval, *terms, actor=member, in_browser=True):
                text = "You approved this call. Allowing the rule takes two people who choose that."
                messages.info(request, text)
        else:
            reviews.approve(approval, note, int(action), actor=member, in_browser=True)
        return redirect(request.path)

    version = version_of(_standing(approval))
    if unchanged(request, version):
        return HttpResponse(status=204)
    try:
        reviews.may_approve(approval, member, in_browser=True)
        voted = any(vote.voter_id == member.user_id for vote in approval.votes.all())
        why_not = "You have approved it. It needs another person too." if voted else ""
    except PermissionDenied as refusal:
        why_not = str(refusal)
    can_allow = approval.standing == Approval.State.PENDING and not why_not
    suspensions = Suspensions()
    steps = decisions_for(member).filter(
        session=approval.session,
        person_id=approval.person_id,
        id__lt=approval.id,
        event__in=("PreToolUse", "UserPromptSubmit"),
    )
    return show(
        request,
        member,
        "approvals/detail.html",
        approval=approval,
        version=version,
        why_not=why_not,
        reviews=member.holds(Role.REVIEWER, approval.team),
        reads=member.user_id == approval.person_id or member.holds(Role.AUDITOR, approval.team),
        may_stop=may_stop(approval, member),
        allowable=allowances.allowable(approval, member) if can_allow else [],
        allowances=[(one, suspensions.of(one)) for one in approval.allowances.all()],
        unmet=reviews.unmet(approval),
        steps=list(steps.order_by("-id")[:LAST_STEPS])[::-1] if approval.session else [],
    )


@require_safe
@org_page
@takes("team")
def figures(request: HttpRequest, member: Member) -> HttpResponse:
    filters = ApprovalFilter(request.GET, approvals_for(member))
    since = (timezone.now() - PERIOD).replace(second=0, microsecond=0)
    return show(
        request,
        member,
        "approvals/by_rule.html",
        rules=figures_by_rule(filters.rows, since),
        filters=filters,
        since=in_url(since),
    )


def _standing(approval: Approval) -> tuple[object, ...]:
    votes = len(approval.votes.all())
    return (
        approval.id,
        approval.standing,
        approval.is_open,
        approval.uses,
        approval.agent_waiting,
        approval.escalated_at,
        votes,
    )
