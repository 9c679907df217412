from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from approvals.analysis.review import reviews_for
from frontend.pages.base import org_page, show
from frontend.queries.filters import ReviewFilter
from frontend.queries.paging import page_of
from policies.tenants.models import Member


@require_safe
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    reviews = reviews_for(member)
    filters = ReviewFilter(request.GET, reviews)
    page = page_of(filters.qs if filters.is_valid() else reviews.none(), request.GET)
    return show(request, member, "findings/reviews.html", page=page, form=filters.form)
