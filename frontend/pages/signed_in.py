from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.views.decorators.http import require_safe

from frontend.pages.base import org_page
from policies.tenants.models import Member


@require_safe
@org_page
def check(request: HttpRequest, member: Member) -> HttpResponse:
    """Tells an open page who is signed in now, with the token that its forms then need."""
    return JsonResponse({"person": member.user_id, "token": get_token(request)})
