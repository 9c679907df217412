"""The OpenAPI schema. Every operation is filed under its resource, and lists its errors."""

import threading
from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.renderers import OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from frontend.api.authentication import scope_of

ERRORS = {
    "400": "The request is not valid. `fields` says what was wrong with each field.",
    "401": "The token is missing, unknown, revoked or expired, or is not an API token.",
    "403": "The caller's role, or a service account's scopes, do not allow this.",
    "404": "There is no such route or object, or it is another organization's.",
    "409": "It was decided or changed by someone else first.",
    "default": "Any other failure, such as a body that is too large or a database that is away.",
}
_ERROR = {
    "type": "object",
    "required": ["error", "detail"],
    "properties": {
        "error": {"type": "string", "description": "A code, such as invalid or not_found."},
        "detail": {"type": "string", "description": "A sentence for a person."},
        "fields": {
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": "string"}},
        },
    },
}
_VERBS = {"GET": "Read", "POST": "Add to", "PUT": "Set", "PATCH": "Change", "DELETE": "Remove"}
_generating = threading.Lock()


class ByResource(AutoSchema):
    def get_tags(self) -> list[str]:
        return [self.path.removeprefix("/api/v1/").removeprefix("orgs/{org}/").split("/")[0]]

    def get_operation_id(self) -> str:
        return super().get_operation_id().replace(".", "")

    def get_description(self) -> str:  # type: ignore[override]
        scope = scope_of(self.view, self.method)
        return self._purpose() + (f" A service account needs the scope {scope}." if scope else "")

    def _purpose(self) -> str:
        """Only the view's own words: a base class's are for those who subclass it."""
        handler = getattr(self.view, self.method.lower())
        if own := handler.__doc__ or type(self.view).__doc__:
            return " ".join(own.split())
        *_, last = (part for part in self.path.split("/") if "{" not in part)
        name = last.replace("-", " ")
        if self.method == "POST" and not hasattr(self.view, "list"):
            return f"{name.capitalize()}."
        verb = "List" if self.method == "GET" and hasattr(self.view, "list") else None
        what = f"one of the {name}" if self.path.endswith("}") else f"the {name}"
        return f"{verb or _VERBS[self.method]} {what}."


def add_errors(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    result["components"]["schemas"]["Error"] = _ERROR
    for operations in result["paths"].values():
        for method, operation in operations.items():
            for status, meaning in ERRORS.items():
                if (method, status) != ("get", "409"):
                    operation["responses"].setdefault(
                        status, {"description": meaning, "content": content}
                    )
    return result


@cache
def current_schema() -> dict[str, Any]:
    """Anyone may ask for it, and it takes a second to make."""
    with _generating:  # the views' inspectors keep state
        return dict(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


class Schema(APIView):
    authentication_classes, permission_classes = (), ()
    renderer_classes = (OpenApiJsonRenderer2, OpenApiYamlRenderer)

    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(current_schema())
