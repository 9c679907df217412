from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.urls import is_valid_path
from django.utils.encoding import escape_uri_path, iri_to_uri

from frontend.pages.headers import View


def without_trailing_slash(get_response: View) -> View:
    """No route ends in a slash, but people type one. SCIM takes either, with no redirect."""

    def middleware(request: HttpRequest) -> HttpResponse:
        path = request.path.rstrip("/")
        if path == request.path or path.startswith("/scim/") or not is_valid_path(path):
            return get_response(request)
        query = iri_to_uri(request.META.get("QUERY_STRING", ""))
        address = escape_uri_path(path) + (query and f"?{query}")
        # After a 301 a client would send a GET in place of its POST.
        status = 301 if request.method in ("GET", "HEAD") else 308
        return HttpResponsePermanentRedirect(address, status=status)

    return middleware
