"""One shape for every error: `error` is a code, `detail` a sentence, `fields` what was wrong."""

from typing import Any

from django.core.exceptions import ValidationError as DjangoValidationError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from approvals.holds.steps import AlreadyDecided

_NOT_FOUND = {"error": "not_found", "detail": "Not found."}


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, DjangoValidationError | ValidationError):
        fields = {name: _messages(found) for name, found in as_serializer_error(error).items()}
        detail = " ".join(
            text if name == "non_field_errors" else f"{name}: {text}"
            for name, texts in fields.items()
            for text in texts
        )
        return Response({"error": "invalid", "detail": detail, "fields": fields}, status=400)
    if isinstance(error, RecursionError):
        error = ParseError("The body is nested too deeply.")
    if isinstance(error, AlreadyDecided):
        return Response({"error": "conflict", "detail": str(error)}, status=409)
    response = exception_handler(error, context)
    if response is not None:
        text = response.data["detail"]
        missing = response.status_code == 404
        response.data = _NOT_FOUND if missing else {"error": text.code, "detail": text}
    return response


def _messages(found: Any) -> list[str]:
    if isinstance(found, dict | list):
        items = found.values() if isinstance(found, dict) else found
        return [text for item in items for text in _messages(item)]
    return [str(found)]


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    return JsonResponse(_NOT_FOUND, status=404)
