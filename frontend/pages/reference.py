"""The API's reference, drawn from its schema here: the usual viewers need inline styles."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from frontend.api.schema import ERRORS, current_schema
from frontend.pages.base import org_page, show
from policies.tenants.models import Member

Node = dict[str, Any]
DEEPEST = 4


class Field(NamedTuple):
    name: str
    type: str
    required: bool
    about: str


class Operation(NamedTuple):
    id: str
    method: str
    path: str
    about: str
    query: list[Field]
    body: list[Field]
    #: Each status of success, with the fields of its answer.
    answers: list[tuple[str, list[Field]]]

    @property
    def tone(self) -> str:
        return {"get": "info", "post": "success", "delete": "danger"}.get(self.method, "warning")


@require_safe
def public(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html", _context())


@require_safe
@org_page
def in_organization(request: HttpRequest, member: Member) -> HttpResponse:
    return show(request, member, "api/reference.html", **_context())


def _context() -> dict[str, Any]:
    groups = defaultdict(list)
    for path, operations in current_schema()["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append(_operation(path, method, operation))
    return {
        "groups": sorted(groups.items()),
        "errors": ERRORS.items(),
        "url": settings.HOOKGATE_URL,
    }


def _operation(path: str, method: str, operation: Node) -> Operation:
    query = [
        Field(one["name"], _type(one["schema"]), "required" in one, one.get("description", ""))
        for one in operation.get("parameters", ())
        if one["in"] == "query"
    ]
    return Operation(
        operation["operationId"],
        method,
        path.removeprefix("/api/v1/orgs/{org}/"),
        operation.get("description", ""),
        query,
        _content(operation.get("requestBody", {})),
        [(code, _content(one)) for code, one in operation["responses"].items() if code < "300"],
    )


def _content(message: Node) -> list[Field]:
    return [
        field for form in message.get("content", {}).values() for field in _fields(form["schema"])
    ]


def _resolved(node: Node) -> Node:
    if "$ref" in node:
        return dict(current_schema()["components"]["schemas"][node["$ref"].rpartition("/")[2]])
    return _resolved(node["allOf"][0]) | node if "allOf" in node else node


def _fields(node: Node, prefix: str = "") -> Iterator[Field]:
    node = _resolved(node)
    if "items" in node:
        yield from _fields(node["items"], f"{prefix}[]")
    for name, inner in node.get("properties", {}).items():
        path, required = f"{prefix}.{name}".lstrip("."), name in node.get("required", ())
        yield Field(path, _type(inner), required, inner.get("description", ""))
        if path.count(".") < DEEPEST:
            yield from _fields(inner, path)


def _type(node: Node) -> str:
    node = _resolved(node)
    if "enum" in node:
        text = " | ".join(str(one) or '""' for one in node["enum"] if one is not None)
    elif "items" in node:
        text = f"list of {_type(node['items'])}"
    else:
        text = node.get("format") or node.get("type", "any")
    text += " or null" if node.get("nullable") else ""
    default = str(node.get("default", "")).lower()
    return f"{text}, default {default}" if default else text
