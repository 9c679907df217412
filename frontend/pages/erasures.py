from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from audit.models import Erasure, Record
from frontend.pages.base import org_page, show, takes
from frontend.pages.people import PageNumber
from frontend.queries.paging import PAGE_SIZE, PageForm, page_of
from frontend.queries.parameters import cleaned
from policies.tenants import erasure
from policies.tenants.access import records_for
from policies.tenants.models import Member


@require_safe
@org_page
@takes(PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    page = page_of(erasure.erasures_for(member), request.GET)
    events = records_for(member).filter(kind=Record.Kind.CHANGE, event__in=Erasure.EVENTS)
    changes = {one.seq: one for one in events.filter(seq__in=[one.through for one in page.rows])}
    return show(
        request,
        member,
        "people/erasures.html",
        page=page,
        rows=[(one, changes.get(one.through)) for one in page.rows],
        out_of_reach=erasure.OUT_OF_REACH,
        runs_a_team=True,
    )


@require_safe
@org_page
@takes(PageNumber)
def former(request: HttpRequest, member: Member) -> HttpResponse:
    pages = Paginator(erasure.former_people(member).order_by("email"), PAGE_SIZE)
    page = pages.get_page(cleaned(PageNumber(request.GET))["page"])
    return show(request, member, "people/former.html", page=page, runs_a_team=True)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def person(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    if request.method == "POST":
        return _carried_out(request, member, erasure.order_for_person(id, actor=member))
    user = erasure.person_named(id, member)
    return show(
        request,
        member,
        "people/erase.html",
        person=user,
        is_member=member.organization.members.filter(user=user).exists(),
        earlier=erasure.earlier_erasure(user, member),
        why_not=erasure.why_not(user, member),
        out_of_reach=erasure.OUT_OF_REACH,
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def record(request: HttpRequest, member: Member, id: UUID, kind: str) -> HttpResponse:
    if request.method == "POST":
        return _carried_out(request, member, erasure.order_for_record(id, kind, actor=member))
    found = erasure.record_named(id, kind, member)
    return show(
        request,
        member,
        "trail/erase.html",
        record=found,
        earlier=erasure.erasures_for(member).filter(record_id=id).first(),
        why_not=erasure.why_not(found, member),
        out_of_reach=erasure.OUT_OF_REACH,
    )


def _carried_out(request: HttpRequest, member: Member, ordered: Erasure) -> HttpResponse:
    if erasure.carry_out(ordered).finished_at:
        messages.success(request, "The erasure is done.")
    else:
        messages.info(request, "The erasure has begun. This page says when it is done.")
    return redirect("erasures", member.organization.slug)
