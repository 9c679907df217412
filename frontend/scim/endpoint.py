"""The one view under `/scim/v2/{org}`."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from frontend.auth.scope import checks_scope
from frontend.submissions.middleware import repeatable


@repeatable
@checks_scope
@csrf_exempt
def endpoint(request: HttpRequest, org: str, path: str = "") -> HttpResponse:
    # The library takes a third of a second to load, which most processes need not spend.
    from frontend.scim.requests import answer

    return answer(request, org, path)
