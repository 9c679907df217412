from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from approvals.analysis.review import reviews_for
from frontend.pages.base import org_page, show, takes
from frontend.queries.lists import ReviewFilter
from frontend.queries.paging import PageForm, page_of
from policies.tenants.models import Member


@require_safe
@org_page
@takes(ReviewFilter, PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    filters = ReviewFilter(request.GET, reviews_for(member))
    page = page_of(filters.rows, request.GET)
    return show(request, member, "findings/reviews.html", page=page, filters=filters)
