from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from frontend.pages.base import errors_shown_on, org_page, show, status_of
from frontend.pages.edits import editing
from frontend.pages.group_rows import GroupRows, RowsForm
from policies.tenants.directory.summary import summary_for
from policies.tenants.mappings import set_directory_mappings
from policies.tenants.models import Member


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def edit(request: HttpRequest, member: Member) -> HttpResponse:
    with editing(request, member):
        summary = summary_for(member)
        rows = GroupRows(request, member, summary.mappings)
        form = RowsForm(rows.data, initial=rows.initial)
        with errors_shown_on(form):
            if rows.valid_with(form):
                set_directory_mappings(rows.wanted, actor=member)
                messages.success(request, "Saved.")
                return redirect("directory", member.organization.slug)
    return show(
        request,
        member,
        "people/directory.html",
        status=200 if rows.data is None else max(400, status_of(form)),
        form=form,
        groups=rows.forms,
        summary=summary,
    )
