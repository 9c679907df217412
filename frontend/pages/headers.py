from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

#: Agents' text is hostile, so even a slip in escaping must not run or load anything.
POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
View = Callable[[HttpRequest], HttpResponse]


def protective_headers(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        # No address holds a NUL, and PostgreSQL fails on a query that does.
        if "\0" in request.path:
            response = HttpResponse("Not found", status=404, content_type="text/plain")
        else:
            response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware
